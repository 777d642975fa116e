#pragma once

#include <unistd.h>

#include <cerrno>
#include <utility>

namespace sbx {

// An owned descriptor. Closing it leaves errno alone, so an error survives the unwinding of a scope.
class Fd {
 public:
  Fd() = default;
  explicit Fd(long number) : number_(static_cast<int>(number)) {}
  Fd(Fd&& other) noexcept : number_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    if (this != &other) {
      reset();
      number_ = other.release();
    }
    return *this;
  }
  Fd(const Fd&) = delete;
  Fd& operator=(const Fd&) = delete;
  ~Fd() { reset(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  int release() { return std::exchange(number_, -1); }
  void reset() {
    if (number_ < 0) return;
    const int saved = errno;
    ::close(release());
    errno = saved;
  }

 private:
  int number_ = -1;
};

}  // namespace sbx
