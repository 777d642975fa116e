#pragma once

#include <map>
#include <memory>

#include "base/channel.h"
#include "protocol/requests.h"
#include "rules/commands.h"
#include "supervisor/processes/agent_guard.h"

namespace sbx {

// Applies the command rules at every exec. It has to let the kernel read the arguments again, so a racing thread can
// evade it: the rules are guard rails, and no file or network rule rests on them.
class ExecGuard {
 public:
  ExecGuard(const Subtrees& subtrees, AgentGuard& agent, const Resources& resources, const Channel& monitor)
      : subtrees_(subtrees), agent_(agent), resources_(resources), monitor_(monitor) {}

  Reply answer(Call& call);
  // Withdraws the questions of threads that are gone.
  void tidy();

 private:
  struct Pending;

  [[nodiscard]] CommandVerdict judge(const Strings& names, Strings argv) const;
  bool is_shell_command(const Call& call, const std::string& program, const Strings& argv);
  [[nodiscard]] bool is_agent_command(const Call& call) const;
  Reply ask(Call& call, Request request, Strings argv, const std::string& reason);

  const Subtrees& subtrees_;
  AgentGuard& agent_;
  const Resources& resources_;
  const Channel& monitor_;
  std::string shell_;  // the hooked shell's program, once it has started something
  // A question outlives its call: a signal restarts the call, and a shell repeats it for each folder of PATH.
  std::map<pid_t, std::shared_ptr<Pending>> questions_;
};

}  // namespace sbx
