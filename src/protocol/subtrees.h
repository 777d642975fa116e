#pragma once

#include "base/text.h"
#include "rules/subtree_rules.h"
#include "rules/supervision.h"

// What processes inside tell the supervisor, and hear from it, to start a part of the tree under a narrower policy.
namespace sbx {

constexpr size_t largest_subtree_request = 2 << 20;

// For Query::new_subtree, from a nested `sbx run`. The answer is a channel. Its first message is the subtree's mark,
// and the rest are ToMonitor::denial, likely_denial and proxy_connection. The subtree ends when the channel is closed.
struct SubtreeRequest {
  Policy policy;
  Supervision work;
  ClientRights rights;
  bool has_own_proxy = false;  // else its connections go to the enclosing sandbox's
  SBX_WIRE(policy, work, rights, has_own_proxy)
};

// How sbx-narrow confines each program that an agent starts. It travels with the Landlock ruleset, if there is one.
struct CommandSetup {
  std::string filter;
  Strings agent_variables;           // as in AgentPolicy
  Strings shared_variables;          // the names among those that the commands have too
  std::vector<Assignment> replaced;  // AgentPolicy::set, with the values that the agent got
  std::vector<Assignment> restored;  // what the commands have under those names
  SBX_WIRE(filter, agent_variables, shared_variables, replaced, restored)
};

// On the channels that Query::describe_agent and Query::start_command give.
enum class AgentMessage : uint8_t {
  description,  // from the first process: AgentDescription; a file with the CommandSetup, and perhaps the ruleset
  command,      // to sbx-narrow: the path of the program; the same descriptors
};

struct AgentDescription {
  Supervision commands;
  SBX_WIRE(commands)
};

// The body of ToMonitor::proxy_connection and of the proxy's own message.
struct ProxyDial {
  uint16_t port = 0;
  bool is_agent = false;
  SBX_WIRE(port, is_agent)
};

}  // namespace sbx
