#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>
#include <thread>

#include "base/fd.h"

// Whatever fails here throws Failure, which ends one request.
namespace sbx::git {

// How long to wait: until the client hangs up, or the deadline passes.
struct Patience {
  using Clock = std::chrono::steady_clock;

  int client = -1;
  std::optional<Clock::time_point> deadline;

  // Takes poll's events.
  void wait_for(int descriptor, short events) const;
};

struct Pipe {
  Pipe();
  Fd from, to;
};

// It reads no further than it is asked to, so what is left can be copied on as it is.
class Stream {
 public:
  Stream() = default;
  explicit Stream(Fd descriptor, Patience patience = {}) : descriptor_(std::move(descriptor)), patience_(patience) {}

  [[nodiscard]] size_t read_some(std::span<char> buffer) const;  // 0 at the end
  [[nodiscard]] std::string read_up_to(size_t count) const;      // less only at the end
  [[nodiscard]] std::string read_exactly(size_t count) const;
  [[nodiscard]] std::string read_to_end(size_t limit) const;
  [[nodiscard]] std::optional<std::string> read_line() const;  // without its end; nothing at the end
  void write(std::string_view bytes) const;
  void copy_to(const Stream& sink) const;

  void lift_deadline() { patience_.deadline.reset(); }
  void close() { descriptor_.reset(); }
  [[nodiscard]] int get() const { return descriptor_.get(); }

 private:
  Fd descriptor_;
  Patience patience_;
};

// Does `work` on a thread that nobody waits for: it may be reading from a client that never ends its input.
// It must own what it uses. If it fails, the streams that it owns are closed, which the other side notices.
template <class Work>
void in_background(Work work) {
  std::thread([work = std::move(work)]() mutable {
    try {
      work();
    } catch (const std::exception&) {
      return;
    }
  }).detach();
}

}  // namespace sbx::git
