#pragma once

#include <sched.h>

#include <cstring>

namespace sbx {

// Some schedulers queue two processes on one processor while another is idle. This moves the caller (0) or its new
// child off the caller's processor, and leaves it the processors that it had. False if those could not be given back.
// It also runs inside bash and zsh.
[[nodiscard]] inline bool move_elsewhere(pid_t process) {
  cpu_set_t allowed;
  const int here = ::sched_getcpu();
  if (here < 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) < 0) return true;
  cpu_set_t set = allowed;
  CPU_CLR(here, &set);
  if (::sched_setaffinity(process, sizeof set, &set) < 0) return true;
  // The kernel remembers what was asked for, and a process that nobody had pinned is to follow a cpuset that grows.
  std::memset(&set, ~0, sizeof set);
  const bool is_as_before = ::sched_setaffinity(process, sizeof set, &set) == 0 &&
                            ::sched_getaffinity(process, sizeof set, &set) == 0 && CPU_EQUAL(&set, &allowed);
  return is_as_before || ::sched_setaffinity(process, sizeof allowed, &allowed) == 0;
}

}  // namespace sbx
