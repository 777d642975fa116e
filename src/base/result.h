#pragma once

#include <cerrno>
#include <utility>
#include <variant>

namespace sbx {

struct Errno {
  int code;
  static Errno last() { return {errno}; }
};

// A value, or the errno that says why there is none. For failures that are part of normal work.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : content_(std::move(value)) {}  // NOLINT(*-explicit-*): so that `return value` reads plainly
  Result(Errno error) : content_(error) {}         // NOLINT(*-explicit-*)

  explicit operator bool() const { return content_.index() == 0; }
  [[nodiscard]] Errno error() const { return std::get<1>(content_); }
  [[nodiscard]] bool failed_with(int code) const { return !*this && error().code == code; }
  T& operator*() { return std::get<0>(content_); }
  const T& operator*() const { return std::get<0>(content_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }
  [[nodiscard]] T value_or(T fallback) const& { return *this ? **this : std::move(fallback); }
  [[nodiscard]] T value_or(T fallback) && { return std::move(*this ? **this : fallback); }

 private:
  std::variant<T, Errno> content_;
};

struct Done {};
using Status = Result<Done>;

// For calls that return a negative number and set errno.
inline Status status_of(long returned) { return returned < 0 ? Status(Errno::last()) : Status(Done{}); }

}  // namespace sbx
