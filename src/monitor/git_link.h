#pragma once

#include <map>

#include "monitor/approval/approvals.h"
#include "protocol/git.h"
#include "rules/subtree_rules.h"

namespace sbx {

// The monitor's side of the git broker, which starts at the first request and ends with this object.
class GitLink {
 public:
  struct Run {
    const Policy& policy;
    const Environment& outside;
    const Strings& command;
    std::function<void(const Denial&)> denied;
    std::function<void(const Strings& flags)> save;
  };

  GitLink(Run run, EventLoop& loop, Approvals& approvals, Log& log)
      : run_(std::move(run)), loop_(loop), approvals_(approvals), log_(log) {}
  GitLink(const GitLink&) = delete;
  GitLink(GitLink&&) = delete;
  GitLink& operator=(const GitLink&) = delete;
  GitLink& operator=(GitLink&&) = delete;
  ~GitLink() { stop(); }

  // Hands a client over. The monitor reads nothing more from it.
  void serve(const Channel& client, const ClientRights& rights);
  // After a grant has changed the policy. Requests that are under way keep the old one.
  void follow_policy();

 private:
  using Id = uint64_t;
  // The broker's process for one client.
  struct Worker {
    Channel channel;
    std::optional<Approvals::Ticket> ticket;
  };

  void start();
  void stop();
  void hear_broker();
  void hear_worker(Id id);
  void ask(Id id, git::PushQuestion question);
  void record(const git::Event& event);
  void forget(Id id);
  void give_up(const std::string& reason) const;

  Run run_;
  EventLoop& loop_;
  Approvals& approvals_;
  Log& log_;
  pid_t pid_ = 0;
  Channel broker_;
  std::map<Id, Worker> workers_;
  Id last_id_ = 0;
};

}  // namespace sbx
