#pragma once

#include <linux/seccomp.h>
#include <seccomp.h>

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <stdexcept>

#include "plan/filter.h"

namespace sbx {

constexpr uint32_t passes = SCMP_ACT_ALLOW;
constexpr uint32_t notify = SCMP_ACT_NOTIFY;
constexpr uint32_t fails(int code) { return SCMP_ACT_ERRNO(code); }

inline bool jumps(const sock_filter& step, uint32_t value) {
  switch (BPF_OP(step.code)) {
    case BPF_JEQ: return value == step.k;
    case BPF_JGT: return value > step.k;
    case BPF_JGE: return value >= step.k;
    case BPF_JSET: return (value & step.k) != 0;
    default: throw std::logic_error("unknown jump");
  }
}

// What the kernel would make of a call, without loading the filter.
inline uint32_t evaluate(const Filter& filter, int number, std::initializer_list<uint64_t> arguments = {},
                         uint32_t architecture = seccomp_arch_native()) {
  seccomp_data call{.nr = number, .arch = architecture};
  std::ranges::copy(arguments, std::begin(call.args));
  uint32_t value = 0;
  for (size_t next = 0;;) {
    const sock_filter& step = filter.at(next++);
    if (step.code == (BPF_RET | BPF_K)) return step.k;
    if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k < sizeof call) {
      std::memcpy(&value, reinterpret_cast<const char*>(&call) + step.k, sizeof value);
    } else if (step.code == (BPF_ALU | BPF_AND | BPF_K)) {
      value &= step.k;
    } else if (step.code == (BPF_JMP | BPF_JA)) {
      next += step.k;
    } else if (BPF_CLASS(step.code) == BPF_JMP) {
      next += jumps(step, value) ? step.jt : step.jf;
    } else {
      throw std::logic_error("unknown instruction");
    }
  }
}

}  // namespace sbx
