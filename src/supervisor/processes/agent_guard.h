#pragma once

#include <map>
#include <set>

#include "supervisor/processes/exec_request.h"
#include "supervisor/resources.h"
#include "supervisor/subtrees.h"

namespace sbx {

// Under `sbx agent` the root subtree is the agent's own process. Each program that it starts is replaced by sbx-narrow,
// which enters the commands' subtree and only then runs that program.
//
// The agent's own code is trusted not to race an exec: it could as well print its login. The model picks only the
// arguments.
class AgentGuard {
 public:
  AgentGuard(Subtrees& subtrees, const Resources& resources) : subtrees_(subtrees), resources_(resources) {}

  [[nodiscard]] bool is_agent(const Subtree& subtree) const { return subtree.is_root() && subtree.policy().agent; }
  // Whether each program that the agent started has a Landlock domain of its own, which no signal can leave.
  [[nodiscard]] bool is_command(const Subtree& subtree) const { return &subtree == commands_.get(); }

  // Query::describe_agent, from the first process before it runs the agent.
  Reply expect_description();
  // For an exec by the agent.
  Reply start_program(const Call& call, const ExecRequest& request);
  // Query::start_command, from sbx-narrow.
  Reply start_command(const Call& call);
  void replace_ruleset(std::shared_ptr<Fd> ruleset) { later_ruleset_ = std::move(ruleset); }

  // An agent may serve its own interface on loopback, and so run whatever a client asks.
  void listens_on(uint16_t port) { ports_.insert(port); }
  [[nodiscard]] bool has_listened_on(uint16_t port) const { return ports_.contains(port); }

  // An agent follows a link in the place of a file such as AGENTS.md, and shows the model what it finds. A folder on
  // the way can be swapped later, but every link to a login must hold the login's own name.
  [[nodiscard]] Objection refuse_link(const std::string& path, const std::string& target) const;

  void tidy();

 private:
  Status receive_description();
  [[nodiscard]] bool is_installed(const std::string& path) const;
  [[nodiscard]] bool may_be_planted(const Call& call, const ExecRequest& request) const;
  [[nodiscard]] bool is_agent_again(const Call& call, const ExecRequest& request) const;
  [[nodiscard]] bool is_launcher(const ExecRequest& request) const;

  Subtrees& subtrees_;
  const Resources& resources_;
  Channel description_;
  std::shared_ptr<Subtree> commands_;
  std::vector<Fd> setup_;              // for sbx-narrow
  std::shared_ptr<Fd> later_ruleset_;  // in place of the one in there
  Fd narrow_;                          // its program
  pid_t first_process_ = 0;
  std::string first_program_;
  Strings arguments_;                      // that the user gave the agent
  std::map<pid_t, std::string> programs_;  // that each redirected process meant to run
  std::set<uint16_t> ports_;
  std::set<std::string> secret_names_;  // folded: of the files that only the agent can read
};

}  // namespace sbx
