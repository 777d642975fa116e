#include "monitor/live/access_questions.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "journal/commands/hunks.h"

namespace sbx {
namespace {

constexpr size_t most_waiting_calls = 128;  // each holds a descriptor
constexpr size_t most_remembered_refusals = 64;
constexpr std::chrono::seconds refusal_lasts{10};

bool is_one_grant_on_target(const Denial& denial) {
  const Strings& flags = denial.allow_with;
  return flags.size() == 2 && (flags.front() == "--write" || flags.front() == "--read") &&
         flags.back() == denial.target;
}

// Empty if the present text cannot be had.
std::string diff_for(const std::string& path, const std::string& new_text) {
  constexpr size_t largest = 1 << 20;
  const Result<Fd> file = open_without_links(AT_FDCWD, path, O_PATH);
  const Result<std::string> text = file ? read_file(AT_FDCWD, descriptor_path(file->get()), largest) : file.error();
  if (!text && !text.failed_with(ENOENT)) return {};
  const std::string name = shell_quote(path);
  return "--- " + (text ? name : "/dev/null") + "\n+++ " + name + '\n' +
         journal::compare_texts(text.value_or({}), new_text).text;
}

// A granted file is held in place, so its own grant would keep it from being replaced once its folder is granted.
Strings file_grants_within(const Strings& flags, const LiveGrants& grants) {
  Strings within;
  if (flags.size() != 2 || flags.front() != "--write") return within;
  for (const UserGrant& old : grants.grants()) {
    if (old.kind == UserGrant::Kind::write && old.value != flags.back() && is_within(old.value, flags.back()) &&
        S_ISREG(stat_at(AT_FDCWD, old.value).value_or({}).st_mode)) {
      within.insert(within.end(), {"--write", old.value});
    }
  }
  return within;
}

// The rule is shown apart.
std::string reason_for(const AccessQuery& query) {
  std::string reason;
  for (const std::string& path : query.change.paths) {
    if (path != query.denial.target) reason = "the call also names " + shell_quote(path) + "; ";
  }
  return reason + "the process says that it is: " + query.caller;
}

}  // namespace

// The widest first. One new file seldom comes alone, and nor does a second file in one folder.
std::vector<Strings> AccessQuestions::proposals_for(const AccessQuery& query) const {
  const Denial& denial = query.denial;
  const std::string folder(parent_path(denial.target));
  if (denial.sensitive || !is_one_grant_on_target(denial) ||
      !(query.change.makes_name || folders_with_grants_.contains(folder))) {
    return {denial.allow_with};
  }
  return {{denial.allow_with.front(), folder}, denial.allow_with};
}

// Nobody is asked for a grant that the ceiling forbids, or that would not help.
std::optional<Policy> AccessQuestions::policy_that_allows(const Denial& denial) const {
  const Strings& flags = denial.allow_with;
  if (flags.empty() || contains(flags, "--allow")) return std::nullopt;
  std::optional<Policy> wider = parts_.grants.preview(flags).policy;
  const bool needs_writing = contains(flags, "--write");
  if (!wider || (!needs_writing && !contains(flags, "--read"))) return wider;
  const Effect effect = FileTree(wider->files).match(denial.target, PathDisk(wider->places.state)).effect();
  const bool helps = effect == Effect::write || (effect == Effect::read && !needs_writing);
  return helps && !is_beyond_deputies(denial.target) ? wider : std::nullopt;
}

// A program that goes on to its next file is not asked about again. The very same call is, as it may be a person's
// retry.
const AccessQuestions::Refused* AccessQuestions::earlier_refusal(const AccessQuery& query) {
  const EventLoop::Clock::time_point now = EventLoop::Clock::now();
  refused_.remove_if([&](const Refused& old) { return old.until < now; });
  for (Refused& old : refused_) {
    const bool is_retry = old.query.call == query.call && old.query.denial.target == query.denial.target;
    if (is_retry || old.query.process != query.process || old.query.denial.allow_with != query.denial.allow_with)
      continue;
    old.until = now + refusal_lasts;
    return &old;
  }
  return nullptr;
}

void AccessQuestions::receive(checked::AccessQuestion asked) {
  const auto refuse = [&](const std::string& why) { asked.answer.send(AccessAnswer::no, why); };
  if (waiting_.size() >= most_waiting_calls) return refuse("not approved: too many calls are waiting");
  for (const Strings& flags : proposals_for(asked.query)) {
    AccessQuery query = asked.query;
    query.denial.allow_with = flags;
    if (const Refused* earlier = earlier_refusal(query)) return refuse(earlier->why);
    parts_.advice.apply(query.denial);
    std::optional<Policy> wider = policy_that_allows(query.denial);
    if (!wider) continue;
    const auto place = waiting_.insert(waiting_.end(), {std::move(asked.answer), std::move(query), std::move(*wider)});
    parts_.loop.watch(place->channel.get(), [this, place] {  // the caller has gone
      finish(place, AccessAnswer::no);
      ask_next();
    });
    return ask_next();
  }
  refuse({});
}

Question AccessQuestions::question_about(const Denial& denial) const {
  return {.kind = QuestionKind::access,
          .argv = parts_.command,
          .cwd = parts_.grants.policy().places.start,
          .reason = denial.rule,
          .denials = {denial},
          .grants = denial.allow_with,
          .operation = denial.operation,
          .target = denial.target};
}

void AccessQuestions::ask_next() {
  while (!waiting_.empty() && !waiting_.front().ticket) {
    const AccessQuery& query = waiting_.front().query;
    if (query.generation < parts_.changes.generation()) {
      finish(waiting_.begin(), AccessAnswer::outdated);
      continue;
    }
    Question question = question_about(query.denial);
    question.reason = reason_for(query);
    if (query.change.new_text) question.diff = diff_for(query.denial.target, *query.change.new_text);
    waiting_.front().ticket =
        parts_.approvals.ask(std::move(question), [this](const Response& response) { act_on(response); });
  }
}

void AccessQuestions::act_on(const Response& response) {
  Waiting& asked = waiting_.front();
  asked.ticket.reset();
  const Denial& denial = asked.query.denial;
  std::optional<std::string> problem;
  if (response.answer == Answer::once) {
    // No program outside may trust what the sandbox has written.
    if (denial.allow_with.front() != "--read") parts_.grants.taint(asked.query.change.paths);
    const Channel deputy = parts_.changes.lend(asked.wider, asked.query.change.paths);
    if (!deputy) problem = "approved, but no helper could be started";
    if (deputy) finish(waiting_.begin(), AccessAnswer::once, wire::encode(denial.allow_with), deputy);
  } else {
    problem = response.is_yes() ? grant(denial.allow_with, response.answer) : response.explanation();
    if (!problem && is_one_grant_on_target(denial)) folders_with_grants_.emplace(parent_path(denial.target));
    if (!problem) finish(waiting_.begin(), AccessAnswer::granted);
  }
  if (problem) refuse_all_with(denial.allow_with, *problem);
  ask_next();
}

std::optional<std::string> AccessQuestions::grant(const Strings& flags, Answer answer) {
  try {
    answer == Answer::save ? parts_.grants.save(flags) : parts_.grants.add(flags);
    if (const Strings needless = file_grants_within(flags, parts_.grants); !needless.empty())
      parts_.grants.revoke(needless);
    return std::nullopt;
  } catch (const Failure& failure) {
    return std::string("approved, but ") + failure.what();
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): they are those of a call that is about to go
void AccessQuestions::refuse_all_with(Strings flags, const std::string& why) {
  if (refused_.size() == most_remembered_refusals) refused_.pop_front();
  refused_.push_back({waiting_.front().query, why, EventLoop::Clock::now() + refusal_lasts});
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const auto place = next++;
    if (place->query.denial.allow_with == flags) finish(place, AccessAnswer::no, why);
  }
}

void AccessQuestions::finish(Place place, AccessAnswer answer, const std::string& body, const Channel& deputy) {
  if (place->ticket) parts_.approvals.withdraw(*place->ticket);
  place->channel.send(answer, body, std::vector<int>(deputy ? 1 : 0, deputy.get()));
  parts_.loop.forget(place->channel.get());
  waiting_.erase(place);
}

void AccessQuestions::withdraw_all() {
  while (!waiting_.empty()) finish(waiting_.begin(), AccessAnswer::no);
}

// The proxy holds the connections, and lets them through by itself after a yes.
void AccessQuestions::ask_about_host(const std::string& host, std::function<void(bool)> answer) {
  const Strings flags{"--allow-domain", host};
  if (!parts_.grants.preview(flags).policy) return answer(false);
  Question question = question_about({"connect", host, "the host is on neither list", flags});
  parts_.approvals.ask(std::move(question), [this, flags, tell = std::move(answer)](const Response& response) {
    tell(response.answer == Answer::once || (response.is_yes() && !grant(flags, response.answer)));
  });
}

}  // namespace sbx
