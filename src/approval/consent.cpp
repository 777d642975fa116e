#include "approval/consent.h"

#include <algorithm>

#include "approval/approvals.h"
#include "policy/commands.h"

namespace sbx {
namespace {

constexpr size_t most_denials_shown = 20;

// A refused command was a decision, which a retry must not get around.
bool is_refused_command(const CountedDenial& counted) { return counted.denial.operation == "exec"; }

// Fills in the denials and the grants that the ceiling leaves, and returns the policy with those grants.
std::optional<Policy> gather_grants(const Denials& denials, const Widen& widen, Question& question) {
  std::optional<Policy> widened;
  std::vector<Strings> tried;
  for (const auto& [denial, count] : denials.all()) {
    const bool has_new_grant = !denial.allow_with.empty() && !contains(tried, denial.allow_with);
    // Half the room is kept for those that explain a grant.
    if (question.denials.size() >= (has_new_grant ? most_denials_shown : most_denials_shown / 2)) continue;
    question.denials.push_back(denial);
    if (!has_new_grant) continue;
    tried.push_back(denial.allow_with);
    Strings grants = question.grants;
    grants.insert(grants.end(), denial.allow_with.begin(), denial.allow_with.end());
    try {
      widened = widen(grants);
      question.grants = std::move(grants);
    } catch (const Failure&) {
      question.denials.back().allow_with.clear();
    }
  }
  return widened;
}

// The limits that need no sandbox stay.
Policy without_confinement(const Policy& policy) {
  Policy open{.profile = "unconfined",
              .unconfined = true,
              .places = {policy.places.home, policy.places.start, policy.places.config, policy.places.state},
              .files = {.workspace = policy.files.workspace, .unrestricted = true},
              .network = {.enabled = true},
              .environment = {.inherit = Inherit::all, .set = policy.environment.set},
              .process = policy.process};
  open.process.max_processes.reset();
  return open;
}

}  // namespace

Admission admit(const Strings& command, const Policy& policy, const Environment& outside, const Venue& venue) {
  if (policy.commands.empty() && policy.approval.ask != Ask::untrusted) return {};
  const CommandVerdict verdict = judge_command(policy, command);
  if (verdict.ruling == Ruling::allow) return {};
  if (verdict.ruling == Ruling::forbid) return {Denial{"exec", shell_line(command), verdict.reason}};
  const Response response =
      ask_and_wait({Topic::exec, command, policy.places.start, verdict.reason}, policy, outside, venue);
  if (response.is_yes()) return {.was_approved = true};
  return {Denial{"exec", shell_line(command), verdict.reason + " (" + response.explanation() + ')'}};
}

Outcome refused_run(const Strings& command, const Denial& refusal, const Policy& policy, const Environment& outside) {
  Outcome outcome{.exit_code = exit_status::not_executable, .backend = "none"};
  outcome.denials.add(refusal);
  Log log(policy, outside);
  log.started(command);
  log.denied(refusal);
  log.ended(outcome);
  return outcome;
}

std::optional<Policy> policy_for_retry(const Strings& command, const Outcome& outcome, const Policy& policy,
                                       const Environment& outside, const Widen& widen) {
  if (policy.approval.ask != Ask::on_failure || outcome.exit_code == 0 || !outcome.may_be_repeated) return std::nullopt;
  if (outcome.denials.all().empty() || std::ranges::any_of(outcome.denials.all(), is_refused_command))
    return std::nullopt;

  Question question{.topic = Topic::retry,
                    .argv = command,
                    .cwd = policy.places.start,
                    .reason = "it ended with status " + std::to_string(outcome.exit_code),
                    .may_leave = policy.approval.may_leave};
  std::optional<Policy> widened = gather_grants(outcome.denials, widen, question);
  if (!widened && !question.may_leave) return std::nullopt;
  const Response response = ask_and_wait(std::move(question), policy, outside);
  if (response.answer == Answer::unconfined) return without_confinement(policy);
  return response.is_yes() ? widened : std::nullopt;
}

}  // namespace sbx
