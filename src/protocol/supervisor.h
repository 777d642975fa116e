#pragma once

#include "base/wire.h"
#include "protocol/to_monitor.h"
#include "rules/disk.h"
#include "rules/supervision.h"

// What the monitor and the supervisor say to each other.
namespace sbx {

enum class ToSupervisor : uint8_t {
  policy,   // first: the next piece of the encoded Policy. A file in memory would count toward ulimit -f
  setup,    // then, once: SupervisorSetup, with the descriptors that it lists
  pass_on,  // a signal's number
  stop,     // the same, and the tree is to end if that does not end it
  // Its generation; the channel of its deputy (see protocol/live.h), and one on which to confirm it.
  // Under `sbx agent` with Landlock, also the ruleset for the commands.
  new_policy,
};

enum class Resource : uint8_t {
  state,           // sbx's state folder, open for reading
  host_root,       // the root of the host's mounts, from inside a mount namespace
  host_listeners,  // a socket that lists the host's listeners, from inside a network namespace
  shared_folder,   // see OwnedObjects
  new_folders,     // see Folders
  journal_slot,    // the one folder of the journal that the supervisor can write
};

enum class Caller : uint8_t {
  command,
  shell,  // it keeps all its descriptors, and its denials are shown as they happen
};

struct SupervisorSetup {
  Supervision work;
  Caller caller = Caller::command;
  std::string filter;        // the supervisor's own seccomp program
  std::string installation;  // the root of sbx's installed tree
  std::vector<Resource> resources;
  uint64_t journal_room = 0;  // how many bytes it may keep
  SBX_WIRE(work, caller, filter, installation, resources, journal_room)
};

struct ExitReport {
  int wait_status = 0;
  bool timed_out = false;
  bool out_of_memory = false;
  bool was_stopped = false;   // by a signal to sbx, or by a limit
  bool ended_others = false;  // processes that the command left running
  bool lingers = false;       // they run on, and so does the supervisor
  SBX_WIRE(wait_status, timed_out, out_of_memory, was_stopped, ended_others, lingers)
};

// For a writable root that is missing, or a folder on the way to one.
struct MakeRootQuery {
  std::string path;
  uint32_t mode = 0;  // with the type: a folder or a regular file
  SBX_WIRE(path, mode)
};

struct SocketQuery {
  pid_t process = 0;
  int descriptor = 0;
  SBX_WIRE(process, descriptor)
};

// The first thing in a step that could not be kept.
struct StepLoss {
  std::string path;
  int error = 0;
  SBX_WIRE(path, error)
};

struct StepEnd {
  std::string name;     // empty if nothing could be written
  std::string command;  // empty if it is the run's
  std::optional<StepLoss> loss;
  SBX_WIRE(name, command, loss)
};

struct StepNumbered {
  uint64_t number = 0;  // 0 if the step came to nothing
  uint64_t room = 0;
  SBX_WIRE(number, room)
};

struct LocalRulesQuery {
  std::string path;
  Ownership dot_git = Ownership::absent;
  bool holds_settings = false;
  SBX_WIRE(path, dot_git, holds_settings)
};

struct LocalRulesAnswer {
  std::vector<FileRule> rules;
  std::string main_work_tree;
  SBX_WIRE(rules, main_work_tree)
};

}  // namespace sbx
