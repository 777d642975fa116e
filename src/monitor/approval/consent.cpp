#include "monitor/approval/consent.h"

#include <algorithm>

#include "base/path.h"
#include "monitor/approval/approvals.h"
#include "monitor/approval/outside.h"
#include "profile/environment_filter.h"
#include "profile/tools/tool_variables.h"
#include "rules/commands.h"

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
  for (Assignment& set : open.environment.set) set.value = assigned_value(policy, set);  // :cache is the first try's
  return open;
}

// As for an escalated command, no variable may lead to what the first try wrote. Returns the variables that are left.
Environment distrust_first_try(const Policy& first, const Environment& outside, Policy& open) {
  const Environment usual = command_environment(open, outside);
  Environment trusted = trusted_environment(first, usual);
  std::erase_if(open.environment.set, [&](const Assignment& set) { return !trusted.contains(set.name); });
  for (const auto& [name, value] : usual) {
    if (!trusted.contains(name)) open.environment.remove.push_back(name);
  }
  for (const auto& [name, value] : trusted) {
    if (value != value_of(usual, name)) open.environment.set.push_back({name, value});
  }
  return trusted;
}

// Whether the command's own PATH leads from a bare name to a program that a sandbox could have put there.
bool is_planted(const std::string& name, const Policy& policy, const Environment& outside) {
  if (contains(name, '/') || policy.files.unrestricted) return false;
  const std::string folders = value_of(command_environment(policy, outside), "PATH");
  for (size_t start = 0; start <= folders.size();) {
    const size_t end = std::min(folders.find(':', start), folders.size());
    const std::string folder = folders.substr(start, end - start);  // an empty one is the current directory
    const std::string path =
        child_path(folder.starts_with('/') ? folder : child_path(policy.places.start, folder), name);
    if (::access(path.c_str(), X_OK) == 0 && sandbox_can_change(path, policy)) return true;
    start = end + 1;
  }
  return false;
}

}  // namespace

Admission admit(const Strings& command, const Policy& policy, const Environment& outside,
                const PromptSettings& prompts) {
  if (policy.commands.empty() && policy.approval.ask != Ask::untrusted) return {};
  const CommandVerdict verdict = judge_command(policy, command, [&](const std::string& name) {
    return policy.approval.ask == Ask::untrusted && is_planted(name, policy, outside);
  });
  if (verdict.ruling == Ruling::allow) return {};
  if (verdict.ruling == Ruling::forbid) return {Denial{"exec", shell_line(command), verdict.reason}};
  const Response response =
      ask_and_wait({QuestionKind::exec, command, policy.places.start, verdict.reason}, policy, outside, prompts);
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

  try {
    widen({});
  } catch (const Failure& failure) {
    say(std::string("no retry: ") + failure.what());
    return std::nullopt;
  }

  Question question{.kind = QuestionKind::retry,
                    .argv = command,
                    .cwd = policy.places.start,
                    .reason = "it ended with status " + std::to_string(outcome.exit_code),
                    .may_leave = policy.approval.may_leave};
  Policy open = without_confinement(policy);
  if (question.may_leave) {
    const Environment trusted = distrust_first_try(policy, outside, open);
    question.program = find_program(command.front(), question.cwd, trusted).value_or("");
    question.may_leave = !question.program.empty();
    question.program_is_writable = question.may_leave && sandbox_can_change(question.program, policy);
  }
  std::optional<Policy> widened = gather_grants(outcome.denials, widen, question);
  if (!widened && !question.may_leave) return std::nullopt;
  const Response response = ask_and_wait(std::move(question), policy, outside);
  if (response.answer == Answer::unconfined) return open;
  return response.is_yes() ? widened : std::nullopt;
}

}  // namespace sbx
