#pragma once

#include <list>
#include <set>

#include "monitor/approval/approvals.h"
#include "monitor/audit/advice.h"
#include "monitor/live/policy_changes.h"
#include "monitor/messages.h"

namespace sbx {

// Under `--ask live`: finds the grant that a refused call needs, asks about it, and acts on the answer. It puts one
// question at a time, since an answer may settle the calls that wait behind it.
class AccessQuestions {
 public:
  // All must outlive it.
  struct Parts {
    LiveGrants& grants;
    PolicyChanges& changes;
    Approvals& approvals;
    AdviceFilter& advice;
    EventLoop& loop;
    const Strings& command;
  };
  explicit AccessQuestions(Parts parts) : parts_(parts) {}

  void receive(checked::AccessQuestion asked);
  // For the proxy. `host` has its port.
  void ask_about_host(const std::string& host, std::function<void(bool)> answer);
  // Once the sandbox has ended.
  void withdraw_all();

 private:
  struct Waiting {
    Channel channel;
    AccessQuery query;  // its denial has the flags to propose
    Policy wider;
    std::optional<Approvals::Ticket> ticket;
  };
  using Place = std::list<Waiting>::iterator;
  struct Refused {
    AccessQuery query;
    std::string why;
    EventLoop::Clock::time_point until;
  };

  [[nodiscard]] std::vector<Strings> proposals_for(const AccessQuery& query) const;
  [[nodiscard]] std::optional<Policy> policy_that_allows(const Denial& denial) const;
  [[nodiscard]] const Refused* earlier_refusal(const AccessQuery& query);
  [[nodiscard]] Question question_about(const Denial& denial) const;
  void ask_next();
  void act_on(const Response& response);
  // Why not, if it fails.
  std::optional<std::string> grant(const Strings& flags, Answer answer);
  void refuse_all_with(Strings flags, const std::string& why);
  void finish(Place place, AccessAnswer answer, const std::string& body = {}, const Channel& deputy = {});

  Parts parts_;
  std::list<Waiting> waiting_;  // only the first has a ticket
  std::list<Refused> refused_;
  std::set<std::string, std::less<>> folders_with_grants_;
};

}  // namespace sbx
