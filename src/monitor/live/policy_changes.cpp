#include "monitor/live/policy_changes.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "monitor/approval/outside.h"
#include "monitor/live/fixed_walls.h"
#include "monitor/subtrees/agent_start.h"
#include "rules/undo_scope.h"
#include "shim/confine.h"
#include "shim/mounts.h"

namespace sbx {
namespace {

constexpr std::chrono::seconds time_for_one_call{10};

}  // namespace

PolicyChanges::PolicyChanges(LiveGrants& grants, EventLoop& loop, Steps& steps, const MissingRoots& missing_roots)
    : grants_(grants), loop_(loop), steps_(steps), missing_roots_(missing_roots) {
  grants.on_change([this](const Policy& policy) { return follow(policy); });
}

void PolicyChanges::attach(pid_t supervisor, const Channel& channel, std::function<void()> hear, const Plan& plan) {
  hear_supervisor_ = std::move(hear);
  supervisor_ = supervisor;
  channel_ = &channel;
  is_supervised_ = plan.supervised;
  work_ = plan.supervision;
  kept_capabilities_ = plan.kept_capabilities;
}

Strings PolicyChanges::follow(const Policy& policy) {
  if (!is_supervised_ || !*channel_) return {"a sandbox with no supervisor keeps the rules that it started with"};
  const Strings prevented = what_fixed_walls_prevent(grants_.first_policy(), work_, policy);
  Strings sentences = mount_grants(policy);
  std::ranges::copy_if(prevented, std::back_inserter(sentences),
                       [&](const std::string& sentence) { return !contains(last_sentences_, sentence); });
  last_sentences_ = prevented;

  Fd commands_ruleset;
  if (policy.agent && work_.landlock_files != 0) {
    commands_ruleset = rebuild_commands_ruleset(policy, work_, missing_roots_, supervisor_);
    if (!commands_ruleset) sentences.emplace_back("the agent's commands keep the Landlock rules that they had");
  }
  const Started started = start_deputy(policy, std::nullopt);
  dismiss_soon(std::exchange(deputy_, started.pid));
  if (started.for_supervisor && send_to_supervisor(started.for_supervisor, commands_ruleset)) {
    ++generation_;
  } else {
    sentences.emplace_back("the supervisor has not confirmed the change, so it may keep its rules");
  }
  return sentences;
}

// Whoever asked for the change is told only once every later call is decided by it.
bool PolicyChanges::send_to_supervisor(const Channel& deputy, const Fd& commands_ruleset) const {
  auto [ours, theirs] = Channel::make_pair();
  std::vector descriptors{deputy.get(), theirs.get()};
  if (commands_ruleset) descriptors.push_back(commands_ruleset.get());
  if (!has_room(channel_->get()) ||
      !channel_->send(ToSupervisor::new_policy, wire::encode(generation_ + 1), descriptors)) {
    return false;
  }
  theirs.close();
  return wait_for_confirmation(ours);
}

// The supervisor may itself be waiting for an answer, and reads no order until it has that.
bool PolicyChanges::wait_for_confirmation(const Channel& confirmation) const {
  constexpr int turn_ms = 100;
  for (int idle_turns = 0; idle_turns < 30 && *channel_;) {
    std::array events{pollfd{confirmation.get(), POLLIN, 0}, pollfd{channel_->get(), POLLIN, 0}};
    if (::poll(events.data(), events.size(), turn_ms) <= 0) {
      ++idle_turns;
    } else if (events.front().revents != 0) {
      return confirmation.receive().has_value();
    } else {
      hear_supervisor_();
    }
  }
  return false;
}

Channel PolicyChanges::lend(const Policy& wider, const Strings& paths) {
  for (const std::string& path : paths) {
    if (work_.own_mounts()) std::ignore = show(path, Effect::read);  // if it fails, so does the call
  }
  Started started = start_deputy(wider, paths);
  dismiss_soon(started.pid);
  return std::move(started.for_supervisor);
}

// The journal and the checks of messages must know of a writable path before anything in it changes.
PolicyChanges::Started PolicyChanges::start_deputy(const Policy& policy, std::optional<Strings> paths) {
  steps_.add_roots(recorded_roots(policy));
  std::vector<FileRule> rules = (bounds_ ? *bounds_ : grants_.first_policy()).files.rules;
  for (const FileRule& rule : policy.files.rules) {
    const auto is_it = [&](const FileRule& known) { return known.effect == rule.effect && known.path == rule.path; };
    if (rule.effect == Effect::write && std::ranges::none_of(rules, is_it)) rules.push_back(rule);
  }
  const NetworkPolicy before = bounds().network;
  bounds_.emplace(grants_.policy()).files.rules = std::move(rules);
  // A connection to a forward that has just been revoked may be on its way.
  std::ranges::copy_if(before.forwards, std::back_inserter(bounds_->network.forwards), [&](const Forward& old) {
    return std::ranges::count(bounds_->network.forwards, old.port, &Forward::port) == 0;
  });

  std::pair<Channel, Channel> calls = Channel::make_pair(), lifeline = Channel::make_pair();
  Deputy::Limits limits{std::move(paths), read_link(AT_FDCWD, descriptor_path(steps_.slot())).value_or({})};
  const Result<pid_t> pid = fork_helper({calls.second.get(), lifeline.second.get()}, [&] {
    ::setsid();  // out of reach of the terminal
    if (::chdir("/") < 0 || shim::drop_privileges(kept_capabilities_) != 0) return;
    Deputy(policy, std::move(limits)).serve(calls.second, lifeline.second.get());
  });
  if (!pid) return {};
  loop_.watch(lifeline.first.get(), [this, deputy = *pid] {
    loop_.forget(lifelines_.at(deputy).get());
    lifelines_.erase(deputy);
    TEMP_FAILURE_RETRY(::waitpid(deputy, nullptr, 0));
  });
  lifelines_[*pid] = std::move(lifeline.first);
  return {std::move(calls.first), *pid};
}

// An honest supervisor hangs up sooner.
void PolicyChanges::dismiss_soon(pid_t deputy) {
  loop_.after(time_for_one_call, [this, deputy] {
    const auto found = lifelines_.find(deputy);
    if (found != lifelines_.end() && deputy != deputy_) ::shutdown(found->second.get(), SHUT_WR);
  });
}

// A mount stays when its grant is revoked. The supervisor then refuses by itself, as it does with no namespaces.
Strings PolicyChanges::mount_grants(const Policy& policy) {
  if (!work_.own_mounts() || policy.files.unrestricted) return {};
  const Layout first(grants_.first_policy()), wanted(policy);
  Strings sentences;
  for (const FileRule* grant : wanted.readable) {
    const std::string& path = grant->path;
    const Effect had = mounted_.contains(path) ? mounted_[path] : first.match(path).effect();
    if (had == grant->effect || had == Effect::write || is_beyond_deputies(path)) continue;
    if (!show(path, grant->effect)) sentences.push_back("this sandbox's mounts cannot show " + shell_quote(path));
    mounted_[path] = grant->effect;
  }
  return sentences;
}

// The deputy does without a writable mount, but a program that asks first with access(2) does not.
bool PolicyChanges::show(std::string path, Effect effect) const {
  for (; stat_at(AT_FDCWD, path).failed_with(ENOENT); effect = Effect::read) path = std::string(parent_path(path));
  const Result<pid_t> helper = fork_helper({}, [&] {
    uncover(supervisor_, path);
    if (effect == Effect::write) make_writable(path);
  });
  int status = -1;
  if (helper) TEMP_FAILURE_RETRY(::waitpid(*helper, &status, 0));
  return status == 0;
}

}  // namespace sbx
