#include "rules/agent.h"

namespace sbx {

Policy as_agent(Policy policy) {
  if (policy.agent) policy.files = policy.agent->files;
  policy.network = as_agent(std::move(policy.network));
  return policy;
}

NetworkPolicy as_agent(NetworkPolicy network) {
  network.allow_domains.insert(network.allow_domains.end(), network.agent_domains.begin(), network.agent_domains.end());
  return network;
}

}  // namespace sbx
