#pragma once

#include "supervisor/files/checkouts.h"
#include "supervisor/files/error_messages.h"
#include "supervisor/files/file_guard.h"
#include "supervisor/files/git_files.h"
#include "supervisor/files/journaling.h"
#include "supervisor/files/stashes.h"
#include "supervisor/files/worktree_removal.h"
#include "supervisor/network/listeners.h"
#include "supervisor/network/socket_copies.h"
#include "supervisor/owned_objects.h"
#include "supervisor/processes/exec_guard.h"
#include "supervisor/processes/ipc_objects.h"
#include "supervisor/processes/process_count.h"

namespace sbx {

// Everything that the handlers of trapped calls know.
struct Sandbox {
  Sandbox(const Policy& rules, Resources given, const Channel& to_monitor)
      : policy(rules), resources(std::move(given)), monitor(to_monitor) {}

  const Policy& policy;
  Resources resources;
  const Channel& monitor;
  OwnedObjects owned{std::move(resources.shared_folder)};
  DenialReporter denials{monitor, resources.caller};
  FileGuard guard{policy, resources, monitor};
  GitFiles git_files{guard, policy.files};
  Checkouts checkouts;
  Stashes stashes{guard, git_files, policy.files};
  WorktreeRemoval worktrees{guard, policy.files, resources};
  Journaling journal{policy, resources, monitor};
  ErrorMessages errors{guard, denials, monitor};
  SocketCopies sockets;
  Listeners listeners;
  Listeners host_listeners{std::move(resources.host_listeners)};
  IpcObjects ipc;
  ProcessCount processes;
  ExecGuard exec{policy, resources, monitor};
};

}  // namespace sbx
