#pragma once

#include "supervisor/files/agent_steps.h"
#include "supervisor/files/checkouts.h"
#include "supervisor/files/error_messages.h"
#include "supervisor/files/file_guard.h"
#include "supervisor/files/git_files.h"
#include "supervisor/files/journaling.h"
#include "supervisor/files/new_files.h"
#include "supervisor/files/stashes.h"
#include "supervisor/files/worktree_removal.h"
#include "supervisor/network/listeners.h"
#include "supervisor/network/socket_copies.h"
#include "supervisor/owned_objects.h"
#include "supervisor/processes/exec_guard.h"
#include "supervisor/processes/ipc_objects.h"

namespace sbx {

// Everything that the handlers of trapped calls know.
struct Sandbox {
  Sandbox(std::shared_ptr<const Policy> rules, Resources given, const Channel& to_monitor)
      : resources(std::move(given)), monitor(to_monitor), subtrees(std::move(rules), resources.work) {}

  // These are the caller's.
  [[nodiscard]] Subtree& subtree() const { return subtrees.current(); }
  [[nodiscard]] const Policy& policy() const { return subtree().policy(); }
  [[nodiscard]] const Supervision& work() const { return subtree().work(); }

  Resources resources;
  const Channel& monitor;
  Subtrees subtrees;
  const RefusedChange* approved = nullptr;  // while a call is handled again after an answer of `once`
  OwnedObjects owned{std::move(resources.shared_folder)};
  DenialReporter denials{monitor, resources.caller, subtrees};
  FileGuard guard{subtrees, resources, monitor};
  GitFiles git_files{guard};
  NewFiles new_files;
  Checkouts checkouts;
  Stashes stashes{guard, git_files};
  WorktreeRemoval worktrees{guard, resources};
  Journaling journal{subtrees.given_policy(), resources, guard.file_system, monitor};
  AgentSteps agent_steps{subtrees, journal};
  ErrorMessages errors{guard, denials};
  SocketCopies sockets;
  Listeners listeners;
  Listeners host_listeners{std::move(resources.host_listeners)};
  IpcObjects ipc;
  AgentGuard agent{subtrees, resources};
  ExecGuard exec{subtrees, agent, resources, monitor};
};

}  // namespace sbx
