#pragma once

#include <optional>
#include <variant>

#include "base/result.h"
#include "rules/decide.h"

namespace sbx {

// Why a call fails. A handler only returns it: Supervisor::answer is the one place where a denial is reported.
struct Refusal {
  Refusal(Errno plain) : error(plain) {}  // NOLINT(*-explicit-*): so that `return Errno{...}` reads plainly
  Refusal(Denial reason, int code = EACCES) : error{code}, denial(std::move(reason)) {}  // NOLINT(*-explicit-*)

  Errno error;
  std::optional<Denial> denial;  // nothing for the kernel's own errors, and for what is not worth a line
};

// A Result whose failure is a Refusal.
template <class T>
class [[nodiscard]] Decision {
 public:
  Decision(T value) : content_(std::move(value)) {}            // NOLINT(*-explicit-*)
  Decision(Refusal refusal) : content_(std::move(refusal)) {}  // NOLINT(*-explicit-*)
  Decision(Errno error) : content_(Refusal(error)) {}          // NOLINT(*-explicit-*)

  explicit operator bool() const { return content_.index() == 0; }
  [[nodiscard]] const Refusal& refusal() const { return std::get<1>(content_); }

  T& operator*() { return std::get<0>(content_); }
  const T& operator*() const { return std::get<0>(content_); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

 private:
  std::variant<T, Refusal> content_;
};

using Objection = std::optional<Refusal>;  // nothing if the call may go on

}  // namespace sbx
