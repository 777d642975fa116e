#pragma once

#include "base/wire.h"

namespace sbx {

// What a plan leaves to the supervisor, and what the supervisor may count on the kernel for.
struct Supervision {
  bool changes = false;   // every call that changes a file
  bool listings = false;  // opens of directories
  bool reads = false;     // every open
  bool peeks = false;     // every open too, but only to look: Landlock decides about reading
  bool signals = false;
  bool ipc = false;  // System V objects
  bool exec = false;
  bool shell_commands = false;  // `untrusted` judges each program that a hooked shell starts
  bool forks = false;

  bool kernel_guards_unix = false;    // no datagram reaches an outside Unix socket
  bool kernel_lists_devices = false;  // Landlock lets the command list every folder in /dev
  bool own_mounts = false;
  bool own_network = false;
  bool own_terminals = false;  // /dev/pts is the sandbox's own, and Landlock lets the command open what is in it
  SBX_WIRE(changes, listings, reads, peeks, signals, ipc, exec, shell_commands, forks, kernel_guards_unix,
           kernel_lists_devices, own_mounts, own_network, own_terminals)
};

}  // namespace sbx
