#pragma once

#include <sys/types.h>
#include <sys/user.h>

#include <cstdint>

#include "base/result.h"

namespace sbx::shim {

// The registers of a thread that this one traces, and that has stopped in a system call or just after one.
class Registers {
 public:
  // ESRCH until it has stopped.
  static Result<Registers> of(pid_t thread);
  [[nodiscard]] Status store(pid_t thread);

  using Word = unsigned long long;
  Word& number();
  Word& argument(size_t index);

 private:
  user_regs_struct values_{};
};

}  // namespace sbx::shim
