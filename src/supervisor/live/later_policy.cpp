#include "supervisor/live/later_policy.h"

#include <poll.h>

namespace sbx {

std::optional<LaterPolicy> receive_from_deputy(Fd channel) {
  auto deputy = std::make_shared<Channel>(std::move(channel));
  std::string policy;
  std::optional<Message> message = deputy->receive();
  for (; message && message->is(FromDeputy::policy); message = deputy->receive()) policy += message->body;
  pollfd hangup{deputy->get(), 0, 0};
  if (!message || ::poll(&hangup, 1, 0) > 0) return std::nullopt;
  return LaterPolicy{std::make_shared<Policy>(wire::decode<Policy>(policy)), std::move(deputy)};
}

LaterPolicy put_in_force(Sandbox& sandbox, LaterPolicy later) {
  sandbox.guard.folders.forget_rules();
  sandbox.new_files.forget();
  if (later.commands_ruleset) sandbox.agent.replace_ruleset(later.commands_ruleset);
  sandbox.journal.cover(*later.policy);
  return {sandbox.subtrees.replace_policy(std::move(later.policy)),
          sandbox.guard.file_system.use_deputy(std::move(later.deputy))};
}

void PolicyInbox::leave(LaterPolicy later, uint64_t generation) {
  const std::scoped_lock lock(mutex_);
  waiting_ = std::move(later);
  latest_ = generation;
}

void PolicyInbox::adopt(Sandbox& sandbox) {
  if (!has_news()) return;
  const std::scoped_lock lock(mutex_);
  put_in_force(sandbox, std::exchange(waiting_, {}));
  in_force_ = latest_;
}

}  // namespace sbx
