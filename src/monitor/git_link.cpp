#include "monitor/git_link.h"

#include <sys/socket.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "monitor/approval/outside.h"
#include "monitor/broker_process.h"
#include "monitor/messages.h"

namespace sbx {
namespace {

std::string_view action_of(git::Service service) {
  switch (service) {
    case git::Service::push: return "push";
    case git::Service::download_lfs: return "lfs-download";
    case git::Service::upload_lfs: return "lfs-upload";
    case git::Service::sign_ssh:
    case git::Service::sign_openpgp: return "sign";
    case git::Service::look_up:
    case git::Service::fetch: break;
  }
  return "fetch";
}

}  // namespace

void GitLink::start() {
  const Fd policy = require_memory_file(wire::encode(run_.policy));
  auto [ours, theirs] = Channel::make_pair();
  check(::fcntl(ours.get(), F_SETFL, O_NONBLOCK), "set up the git broker's channel");
  pid_ = spawn_broker("sbx-git-broker", theirs, assignments(trusted_environment(run_.policy, run_.outside)));
  broker_ = std::move(ours);
  broker_.send(git::ToBroker::policy, {}, {policy.get()});
  loop_.watch(broker_.get(), [this] { hear_broker(); });
}

void GitLink::follow_policy() {
  if (!broker_) return;
  const Result<Fd> policy = memory_file(wire::encode(run_.policy));
  if (!policy || !broker_.send(git::ToBroker::policy, {}, {policy->get()})) stop();  // the next request starts another
}

// The broker ends what it has started, and removes its files, before it exits.
void GitLink::stop() {
  if (!broker_) return;
  loop_.forget(broker_.get());
  ::shutdown(broker_.get(), SHUT_RDWR);
  broker_.close();
  TEMP_FAILURE_RETRY(::waitpid(pid_, nullptr, 0));
}

void GitLink::give_up(const std::string& reason) const {
  run_.denied({.operation = "git", .target = "with your keys", .rule = reason, .notable = true});
}

void GitLink::serve(const Channel& client, const ClientRights& rights) {
  constexpr size_t most_workers = 64;
  try {
    if (workers_.size() >= most_workers) throw Failure("too many requests are open at once");
    if (!broker_) start();
    auto [ours, theirs] = Channel::make_pair();
    check(::fcntl(ours.get(), F_SETFL, O_NONBLOCK), "set up the git broker's channel");
    if (!broker_.send(git::ToBroker::client, wire::encode(rights), {client.get(), theirs.get()})) return;
    const Id id = ++last_id_;
    loop_.watch(ours.get(), [this, id] { hear_worker(id); });
    workers_[id].channel = std::move(ours);
  } catch (const Failure& failure) {
    give_up(failure.what());
  }
}

// It speaks only to say why it ends. The next request starts another.
void GitLink::hear_broker() {
  const std::optional<Message> message = broker_.receive();
  give_up(message && message->is(ToMonitor::failure) ? message->body : "the git broker has ended");
  stop();
}

// Takes all that is waiting, so that it is known before the end of the command that caused it.
void GitLink::hear_worker(Id id) {
  try {
    while (has_input(workers_.at(id).channel, 0)) {
      std::optional<Message> message = workers_.at(id).channel.receive();
      if (!message) return forget(id);
      checked::Message news = check_message(std::move(*message), Origin::git_broker, run_.policy);
      if (const auto* const denied = std::get_if<checked::Denied>(&news)) run_.denied(denied->denial);
      if (const auto* const event = std::get_if<git::Event>(&news)) record(*event);
      if (auto* const question = std::get_if<git::PushQuestion>(&news)) ask(id, std::move(*question));
    }
  } catch (const Failure& failure) {
    give_up(failure.what());
    forget(id);
  }
}

void GitLink::ask(Id id, git::PushQuestion question) {
  if (workers_.at(id).ticket) throw Failure("the git broker has asked twice about one push");
  Question push{.kind = QuestionKind::push,
                .argv = run_.command,
                .cwd = run_.policy.places.start,
                .reason = "no push pattern covers it"};
  push.remote = std::move(question.remote);
  push.updates = std::move(question.updates);
  for (const std::string& pattern : question.patterns) push.grants.insert(push.grants.end(), {"--git-push", pattern});
  workers_.at(id).ticket = approvals_.ask(push, [this, id, grants = push.grants](const Response& response) {
    if (response.answer == Answer::save) run_.save(grants);
    if (workers_.contains(id)) workers_.at(id).channel.send(git::ToBroker::answer, wire::encode(response.is_yes()));
  });
}

void GitLink::record(const git::Event& event) {
  const auto make_entry = [&] {
    return log_.entry("git", {{"action", action_of(event.service)},
                              {"subject", log_.clean(event.subject)},
                              {"details", log_.clean(event.details)},
                              {"problem", log_.clean(event.problem)}});
  };
  // No flood of other entries may keep a change to a remote out of the log.
  if (event.service == git::Service::push && event.problem.empty()) return log_.write(make_entry());
  log_.write_within_bound(make_entry);
}

void GitLink::forget(Id id) {
  const Worker worker = std::move(workers_.extract(id).mapped());
  loop_.forget(worker.channel.get());
  if (worker.ticket) approvals_.withdraw(*worker.ticket);
}

}  // namespace sbx
