#pragma once

#include <map>

#include "monitor/approval/approvals.h"
#include "monitor/approval/escalation.h"
#include "monitor/git_link.h"
#include "protocol/requests.h"

namespace sbx {

// A question about an exec is shown in sbx's own voice, so only the supervisor may put one.
enum class Sender : uint8_t { sandbox, supervisor };

// Serves the requests that come from inside. Nothing that a client sends is trusted, and none is ever waited for.
class RequestServer {
 public:
  RequestServer(const Policy& policy, const Environment& outside, EventLoop& loop, Approvals& approvals, GitLink& git)
      : policy_(policy), outside_(outside), loop_(loop), approvals_(approvals), git_(git) {}

  void keep_capabilities(uint32_t kept) { kept_capabilities_ = kept; }
  void receive(Channel channel, Sender sender, ClientRights rights = {});

  // The command that starts the run was approved, so neither its own exec nor, if it is a shell, its
  // commands are asked about again.
  void expect_exec(Strings argv) {
    approved_exec_ = std::move(argv);
    shell_is_approved_ = true;
  }

 private:
  using Id = uint64_t;
  struct Client {
    Channel channel;
    Sender sender = Sender::sandbox;
    ClientRights rights;
    std::optional<Approvals::Ticket> ticket;
    Escalation escalation;
  };

  void hear(Id id);
  void consider_exec(Id id, const CommandRequest& request);
  void consider_escalation(Id id, const CommandRequest& request, std::vector<Fd> streams);
  void escalate(Id id);
  void serve_journal(Id id, const std::string& request);
  void dismiss(Id id, RequestStatus status, const std::string& why = {});
  void forget(Id id);

  const Policy& policy_;
  const Environment& outside_;
  EventLoop& loop_;
  Approvals& approvals_;
  GitLink& git_;
  std::map<Id, Client> clients_;
  Id last_id_ = 0;
  uint32_t kept_capabilities_ = 0;
  std::vector<pid_t> helpers_;
  Strings approved_exec_;
  bool shell_is_approved_ = false;
};

}  // namespace sbx
