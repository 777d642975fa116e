#pragma once

#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

#include "base/kernel.h"
#include "base/query.h"

// The steps that confine a process. They run between fork and exec, and inside bash and zsh, so they allocate
// nothing and call no library.
namespace sbx::shim {

// Returns the kernel's own result: a negative errno on failure.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0) {
#if defined(__x86_64__)
  register long fourth asm("r10") = d;
  register long fifth asm("r8") = e;
  asm volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth) : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long call asm("x8") = number;
  register long first asm("x0") = a;
  register long second asm("x1") = b;
  register long third asm("x2") = c;
  register long fourth asm("x3") = d;
  register long fifth asm("x4") = e;
  asm volatile("svc 0" : "+r"(first) : "r"(call), "r"(second), "r"(third), "r"(fourth), "r"(fifth) : "memory");
  return first;
#else
#error "sbx's syscall table is reviewed for x86-64 and arm64 only"
#endif
}

template <class T>
long address(T* pointer) {
  return reinterpret_cast<long>(pointer);
}

struct Confinement {
  uint32_t kept_capabilities = 0;
  int ruleset = -1;     // -1 for none
  sock_fprog filter{};  // empty for none
  bool wants_listener = false;
};

struct Applied {
  enum class Step : uint8_t { privileges, landlock, seccomp };
  int error = 0;  // the process must not go on unless this is 0
  Step step = Step::privileges;
  int listener = -1;
};

inline const char* action_of(const Applied& failed) {
  return failed.step == Applied::Step::privileges ? "drop privileges"
         : failed.step == Applied::Step::landlock ? "apply the Landlock ruleset"
                                                  : "load the seccomp filter";
}

// With no_new_privs set, an exec cannot bring back what is dropped here, even for root.
inline long drop_privileges(uint32_t kept) {
  if (const long failed = raw_syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1)) return failed;
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  struct {
    __user_cap_data_struct low, high;
  } sets{};
  if (kept != 0) {
    if (const long failed = raw_syscall(SYS_capget, address(&header), address(&sets))) return failed;
    kept &= sets.low.permitted;
  }
  sets = {{kept, kept, 0}, {}};
  return raw_syscall(SYS_capset, address(&header), address(&sets));
}

inline long load_filter(const sock_fprog& filter, bool wants_listener) {
  const auto load = [&](long flags) {
    return raw_syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, address(&filter));
  };
  if (!wants_listener) return load(0);
  const long listener = load(SECCOMP_FILTER_FLAG_NEW_LISTENER | seccomp::wait_killable);
  return listener == -EINVAL ? load(SECCOMP_FILTER_FLAG_NEW_LISTENER) : listener;
}

// Confines the calling thread, which must be the only one.
inline Applied confine(const Confinement& confinement) {
  const auto failure = [](long result, Applied::Step step) { return Applied{static_cast<int>(-result), step}; };
  long result = drop_privileges(confinement.kept_capabilities);
  if (result < 0) return failure(result, Applied::Step::privileges);
  if (confinement.ruleset >= 0)
    result = raw_syscall(SYS_landlock_restrict_self, confinement.ruleset, 0, 0, 0, own_landlock_call);
  if (result < 0) return failure(result, Applied::Step::landlock);
  if (confinement.filter.len > 0) result = load_filter(confinement.filter, confinement.wants_listener);
  if (result < 0) return failure(result, Applied::Step::seccomp);
  return {.listener = confinement.wants_listener ? static_cast<int>(result) : -1};
}

}  // namespace sbx::shim
