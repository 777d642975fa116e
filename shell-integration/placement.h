#pragma once

#include <sched.h>

#include <cstring>

namespace sbx::hook {

// Some schedulers queue a new child behind its parent while another processor is idle. This sends it to another one,
// and leaves it the processors that it had. False if those could not be given back.
inline bool start_elsewhere(pid_t child) {
  cpu_set_t allowed;
  const int here = ::sched_getcpu();
  if (here < 0 || ::sched_getaffinity(0, sizeof allowed, &allowed) < 0) return true;
  cpu_set_t set = allowed;
  CPU_CLR(here, &set);
  if (::sched_setaffinity(child, sizeof set, &set) < 0) return true;
  // The kernel remembers what was asked for, and a child that nobody had pinned is to follow a cpuset that grows.
  std::memset(&set, ~0, sizeof set);
  const bool is_as_before = ::sched_setaffinity(child, sizeof set, &set) == 0 &&
                            ::sched_getaffinity(child, sizeof set, &set) == 0 && CPU_EQUAL(&set, &allowed);
  return is_as_before || ::sched_setaffinity(child, sizeof allowed, &allowed) == 0;
}

}  // namespace sbx::hook
