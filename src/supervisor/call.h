#pragma once

#include <linux/seccomp.h>
#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "protocol/live.h"
#include "supervisor/refusal.h"
#include "supervisor/thread_files.h"

namespace sbx {

class Subtree;

// Why it is safe to let the kernel run a call, though it then reads the arguments again.
enum class Because : uint8_t {
  registers_decide,     // the decision rests on nothing in memory
  kernel_enforces,      // the kernel would refuse every bad outcome by itself
  nothing_rests_on_it,  // the call was trapped for a hint, a guard rail or its timing
  agent_is_trusted,     // only the agent's own code could change the arguments: see AgentGuard
};

// How a trapped call ends.
struct Reply {
  enum class Kind : uint8_t { value, descriptor, proceed, later };

  Reply() = default;
  Reply(Errno error) : value(-error.code) {}                                                 // NOLINT(*-explicit-*)
  Reply(const Status& status) : value(status ? 0 : -status.error().code) {}                  // NOLINT(*-explicit-*)
  Reply(Refusal refusal) : value(-refusal.error.code), denial(std::move(refusal.denial)) {}  // NOLINT(*-explicit-*)

  static Reply returning(long returned) { return returned < 0 ? Reply(Errno::last()) : Reply(Kind::value, returned); }

  static Reply proceed(Because /*reason*/) { return {Kind::proceed, 0}; }

  // `flags` are those of the open, of which O_CLOEXEC counts.
  static Reply handing_over(Result<Fd> opened, int flags);

  // For work that can block. It runs on a thread of its own, and must give EINTR when a signal interrupts it.
  static Reply later(std::function<Reply()> blocking);

  Kind kind = Kind::value;
  long value = 0;                       // a negative errno on failure
  std::optional<Denial> denial;         // a call that succeeds can have one too, for a part that was left undone
  std::optional<RefusedChange> change;  // under `--ask live`, from the gate
  bool is_final = false;                // no answer could make this call succeed
  Fd file;
  bool close_on_exec = false;
  bool may_linger = false;     // it does no harm if the caller goes on before the supervisor's copy is closed
  std::function<void()> undo;  // for when the caller cannot be given the file
  int signal = 0;              // that the kernel would have sent the caller along with this result
  std::function<Reply()> work;

 private:
  Reply(Kind of_kind, long returned) : kind(of_kind), value(returned) {}
};

// One trapped system call, and the only way to the memory and descriptors of the thread that made it.
// What is read is a copy: decide on the copy and act on the copy.
class Call {
 public:
  Call(int listener, const seccomp_notif& notice, std::shared_ptr<ThreadFiles> files)
      : listener_(listener), notice_(notice), files_(std::move(files)) {}

  [[nodiscard]] int number() const { return notice_.data.nr; }
  [[nodiscard]] pid_t thread() const { return static_cast<pid_t>(notice_.pid); }
  [[nodiscard]] uint64_t argument(size_t index) const { return notice_.data.args[index]; }  // NOLINT(*-array-index)
  [[nodiscard]] int integer(size_t index) const { return static_cast<int>(argument(index)); }

  Result<std::string> bytes(uint64_t address, size_t size);
  // ENAMETOOLONG if no NUL comes within the limit.
  Result<std::string> text(uint64_t address, size_t limit);
  template <class T>
  Result<T> object(uint64_t address) {
    const Result<std::string> copy = bytes(address, sizeof(T));
    if (!copy) return copy.error();
    T value{};
    copy->copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  // From now on, what has been read is served from those copies, so the call can be handled a second time.
  void keep_arguments() { keeps_arguments_ = true; }
  Status write(uint64_t address, const void* data, size_t size) const;

  // The /proc link of one of the caller's descriptors, or of its directory for AT_FDCWD.
  [[nodiscard]] std::string link_of(int descriptor) const;
  // Only for the thread that answers calls. What it yields is the caller's if is_waiting() holds afterwards.
  [[nodiscard]] ThreadFiles& files() const { return *files_; }
  [[nodiscard]] Result<mode_t> umask() const;
  [[nodiscard]] pid_t process() const;
  void belongs_to(const Subtree& subtree) { subtree_ = &subtree; }
  // Whether the process is in the caller's subtree. Only while the call is being handled.
  [[nodiscard]] bool may_reach(pid_t pid) const;
  // The caller's soft limit.
  [[nodiscard]] Result<rlim_t> limit(int resource) const;
  // False if so many more descriptors would give EMFILE. Another of the caller's threads can still take them first.
  [[nodiscard]] bool has_free_descriptors(int count) const;

  // False once the caller has died or been interrupted, after which its id may name another thread.
  [[nodiscard]] bool is_waiting() const;

  // Puts a copy of the descriptor into the caller's table, and returns its number there.
  [[nodiscard]] Result<int> inject(int descriptor, bool close_on_exec) const;
  // The same, in the place of one that is there.
  [[nodiscard]] Status replace(int number, int descriptor, bool close_on_exec) const;
  // False if the caller is no longer waiting; the reply then holds what a repeat of the call should get.
  // A careful answer is only for the thread that answers calls, and for a kernel where `signals_end_waits`.
  enum class Manner : uint8_t { quick, careful };
  bool answer(Reply& reply, Manner manner = Manner::quick) const;

  // Whether this is that call again, restarted after a signal.
  bool repeats(const Call& earlier);

 private:
  struct Copy {
    uint64_t address;
    std::string bytes;
  };
  [[nodiscard]] std::string_view status_field(std::string_view key) const;
  void let_caller_settle() const;
  [[nodiscard]] bool respond(const Reply& reply, Manner manner) const;
  Status read(uint64_t address, char* into, size_t size) const;
  [[nodiscard]] Result<int> add_descriptor(int descriptor, bool close_on_exec, unsigned flags, int as = 0) const;

  int listener_;
  seccomp_notif notice_;
  std::shared_ptr<ThreadFiles> files_;
  const Subtree* subtree_ = nullptr;
  std::vector<Copy> copies_;
  bool keeps_arguments_ = false;
  mutable std::string status_;  // read once, at the first need
};

// Whether a signal can take a caller away once its call has been received, as before Linux 5.19.
bool signals_end_waits();

}  // namespace sbx
