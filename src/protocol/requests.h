#pragma once

#include <array>
#include <csignal>

#include "base/text.h"
#include "base/wire.h"

// What travels on a client's channel, which leads from a process inside to the monitor.
namespace sbx {

enum class Request : uint8_t {
  escalate,       // CommandRequest, with the three streams
  exec,           // CommandRequest, from the supervisor: a rule says to ask
  shell_command,  // the same, but it is `untrusted` that says so
  signal,         // its number, for the escalated command
  git,            // the rest is for the git broker: see protocol/git.h
  journal,        // journal::Request
};

struct CommandRequest {
  Strings argv;
  std::string cwd, reason;
  SBX_WIRE(argv, cwd, reason)
};

enum class RequestStatus : uint8_t {
  granted,
  refused,    // why
  not_found,  // why
  finished,   // the wait status
};

// To Request::journal, until one of the last two. Before any of them the monitor may send RequestStatus::refused.
enum class JournalReply : uint8_t {
  output = 16,  // for stdout
  remark,       // a line for stderr
  begin_undo,   // UndoBeginning
  action,       // journal::Action, and perhaps its content; to be answered with an errno, or 0
  end_undo,     // the command to name the step after; to be answered with the step's number
  finished,     // the exit status
  failed,       // why
};

struct UndoBeginning {
  Strings roots;
  uint64_t actions = 0;
  SBX_WIRE(roots, actions)
};

inline constexpr std::array relayed_signals{SIGHUP,  SIGINT,   SIGQUIT, SIGTERM, SIGUSR1,
                                            SIGUSR2, SIGWINCH, SIGTSTP, SIGCONT};
constexpr const char* too_long_to_show = "the command is too long to show to a person";

}  // namespace sbx
