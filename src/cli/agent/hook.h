#pragma once

#include "base/fd.h"
#include "profile/agents/agent.h"

// `sbx agent-hook FOLDER start|before|after`, which an agent runs as its own hook. It runs as any other command does,
// and so can try out what a command may read.
namespace sbx::cli {

constexpr std::string_view agent_hook_word = "agent-hook";

int be_agent_hook(const Strings& words);

// The monitor's end: what the hook needs to know, and a FIFO with the lines that the model has not been told yet.
class HookLink {
 public:
  // Throws Failure.
  HookLink(const Agent& agent, const std::string& briefing);

  // A line of shell text that lacks only the last word.
  [[nodiscard]] const std::string& command() const { return command_; }
  // Never waits. With no hook to read them, lines are dropped once the FIFO is full.
  void tell(std::string_view line) const;

 private:
  std::string command_;
  Fd lines_;
};

}  // namespace sbx::cli
