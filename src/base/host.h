#pragma once

#include <string>

#include "base/kernel.h"
#include "base/wire.h"

namespace sbx {

struct LandlockSupport {
  int abi = 0;
  landlock::Handled handles;  // each bit was tried: some kernels claim an ABI that they have only part of
  int error = 0;              // why there is none
};

// A mechanism that turned out not to work while a sandbox was being set up.
struct Obstacle {
  enum class To : uint8_t { namespaces, own_proc, supervisor };
  To to = To::namespaces;
  std::string reason;
  SBX_WIRE(to, reason)
};

// Only a whole set-up proves namespaces and the supervisor, so they count as present until one fails.
struct Host {
  LandlockSupport landlock;
  std::string why_no_namespaces, why_no_own_proc, why_no_supervisor;  // empty while they work

  void add_obstacle(const Obstacle& obstacle);
};

Host probe_host();

// No release build lowers it. The tests link a program of their own in which it does.
int landlock_abi_limit();

// What an administrator would change. These read the machine's settings, so they are for messages only.
std::string landlock_remedy(const Host& host);
std::string namespace_remedy();
std::string supervisor_remedy();

}  // namespace sbx
