#pragma once

#include "supervisor/belongings.h"
#include "supervisor/error_messages.h"
#include "supervisor/exec_guard.h"
#include "supervisor/file_guard.h"
#include "supervisor/git_files.h"
#include "supervisor/ipc_objects.h"
#include "supervisor/listeners.h"
#include "supervisor/process_count.h"
#include "supervisor/socket_copies.h"

namespace sbx {

// Everything that the handlers of trapped calls know.
struct Sandbox {
  Sandbox(const Policy& rules, Surroundings given, const Channel& to_monitor)
      : policy(rules), around(std::move(given)), monitor(to_monitor) {}

  const Policy& policy;
  Surroundings around;
  const Channel& monitor;
  Belongings belongings{std::move(around.shared_folder)};
  FileGuard guard{policy, around, monitor};
  GitFiles git_files{guard, policy.files};
  ErrorMessages errors{guard, monitor};
  SocketCopies sockets;
  Listeners listeners;
  Listeners host_listeners{std::move(around.host_listeners)};
  IpcObjects ipc;
  ProcessCount processes;
  ExecGuard exec{policy, around.work, monitor};
};

}  // namespace sbx
