#pragma once

#include <variant>

#include "base/channel.h"
#include "base/host.h"
#include "protocol/git.h"
#include "protocol/live.h"
#include "protocol/subtrees.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"

// The monitor is not confined, and its children read hostile input. So it acts on no message as it came, only on what
// check_message has made of it.
namespace sbx {

// The first two write to one channel: the supervisor's, before and after ToMonitor::started.
enum class Origin : uint8_t { starting_sandbox, supervisor, proxy, git_broker };

namespace checked {

struct Failed {
  std::string reason;
};
struct Started {};
struct Denied {
  Denial denial;
  bool is_certain = true;  // else it counts only if the command fails
  Fd printed;              // to be closed once the line is out
};
struct Complaint {
  std::string line;
  Fd printed;  // the command waits with its message until this is closed
};
struct Repository {
  std::string identity, path;
  bool is_new = false;  // else only a record that is there may be written
};
struct RepositoryLeft {
  std::string path;
};
struct ProxyConnection {
  Fd socket;
  ProxyDial dial;
};
struct Client {
  Channel channel;
  bool is_supervisor = false;
  ClientRights rights;
};
struct AccessQuestion {
  Channel answer;
  AccessQuery query;
};
struct Stopped {
  int signal = 0;
};
struct StepBegun {
  std::string name;
};
struct StepEnded {
  StepEnd end;
  Channel answer;  // may be empty
};
struct OpenFile {
  Channel answer;
  std::string path;
};
struct ReadLocalRules {
  Channel answer;
  LocalRulesQuery query;
  Fd folder;
};
struct ReadGitPointer {
  Channel answer;
  std::string identity;
};
struct MakeRoot {
  Channel answer;
  std::string path;
  mode_t mode = 0;
};
struct FindSocket {
  Channel answer;
  SocketQuery query;
};
struct ProxyReady {
  std::vector<Fd> certificates;
};
struct DomainQuestion {
  std::string target;
};
// It was in order, but what it tells of is gone or is not the sandbox's.
struct Void {};

using Message =
    std::variant<Void, Failed, Obstacle, Started, Denied, Complaint, Repository, RepositoryLeft, ProxyConnection,
                 Client, AccessQuestion, Stopped, ExitReport, StepBegun, StepEnded, OpenFile, FindSocket,
                 ReadLocalRules, ReadGitPointer, MakeRoot, ProxyReady, DomainQuestion, git::Event, git::PushQuestion>;

}  // namespace checked

// Throws Failure for a message that no honest child sends.
checked::Message check_message(Message message, Origin origin, const Policy& policy);

}  // namespace sbx
