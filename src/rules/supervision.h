#pragma once

#include <sched.h>

#include "base/kernel.h"
#include "base/wire.h"
#include "rules/traits.h"

namespace sbx {

enum class Reads : uint8_t {
  by_landlock,    // only opens of directories are trapped
  watched,        // every open is trapped, but only to look: Landlock decides
  by_supervisor,  // it performs every open
};

// What a plan leaves to the supervisor, and what the supervisor may count on the kernel for.
struct Supervision {
  Traits traits = 0;
  int namespaces = 0;                                // CLONE_NEW* flags
  uint64_t landlock_files = 0, landlock_scopes = 0;  // what this kernel's Landlock handles
  Reads reads = Reads::by_landlock;
  bool landlock_lists_devices = false;  // every folder in /dev
  bool judges_shell_commands = false;   // `untrusted` judges each program that a hooked shell starts
  SBX_WIRE(traits, namespaces, landlock_files, landlock_scopes, reads, landlock_lists_devices, judges_shell_commands)

  [[nodiscard]] bool own_mounts() const { return namespaces != 0; }
  [[nodiscard]] bool own_network() const { return (namespaces & CLONE_NEWNET) != 0; }
  [[nodiscard]] bool traps_signals() const { return (traits & trait::trap_signals) != 0; }

  // No datagram reaches an outside Unix socket.
  [[nodiscard]] bool landlock_guards_unix() const {
    return (landlock_files & landlock::resolve_unix) != 0 && (landlock_scopes & landlock::scope_abstract_sockets) != 0;
  }
};

}  // namespace sbx
