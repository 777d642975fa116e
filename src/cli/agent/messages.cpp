#include "cli/agent/messages.h"

#include <algorithm>

#include "journal/commands/selection.h"
#include "journal/store/journal.h"
#include "rules/undo_scope.h"

namespace sbx::cli {
namespace {

std::string first_few(Strings items) {
  constexpr size_t most = 5;
  if (items.size() <= most) return join(items, ", ");
  const size_t others = items.size() - most;
  items.resize(most);
  return join(items, ", ") + " and " + std::to_string(others) + " more";
}

std::string writable_places(const FilePolicy& files) {
  Strings places;
  for (const FileRule& rule : files.rules) {
    const bool is_for_work = rule.kind == PathKind::plain || rule.kind == PathKind::temporary;
    if (rule.effect == Effect::write && is_for_work && !contains(places, shell_quote(rule.path))) {
      places.push_back(shell_quote(rule.path));
    }
  }
  return places.empty() ? "$TMPDIR" : first_few(places);
}

// Each path's state before the run's first step and after its last.
std::vector<journal::Change> net_changes(const Policy& policy, const std::vector<uint64_t>& steps) {
  const journal::Journal kept(policy.places.state, policy.files.workspace, journal::Journal::IfMissing::stay_empty);
  std::map<std::string, journal::Change> by_path;
  for (const uint64_t number : steps) {
    for (const journal::Change& change : kept.changes(kept.step(number)).entries) {
      by_path.try_emplace(change.path, change).first->second.after = change.after;
    }
  }
  std::vector<journal::Change> changes;
  changes.reserve(by_path.size());
  for (auto& [path, change] : by_path) changes.push_back(std::move(change));
  return changes;
}

std::string summary_of(std::vector<journal::Change> changes, const std::string& workspace) {
  const bool changed_git =
      std::erase_if(changes, [](const journal::Change& one) { return journal::is_in_git_directory(one.path); }) > 0;
  Strings names;
  for (const journal::Change& one : changes) {
    const auto [made, changed, deleted] = journal::count_changes({one});
    if (made + changed + deleted > 0) names.push_back(journal::shown_path(one.path, workspace));
  }
  if (names.empty()) return changed_git ? "changed only git's own files" : "left no file changed";
  const auto [made, changed, deleted] = journal::count_changes(changes);
  Strings kinds;
  if (made > 0) kinds.push_back(std::to_string(made) + " new");
  if (deleted > 0) kinds.push_back(std::to_string(deleted) + " deleted");
  return "changed " + std::to_string(names.size()) + (names.size() == 1 ? " file" : " files") +
         (kinds.empty() ? "" : " (" + join(kinds, ", ") + ')') + ": " + first_few(names) +
         (changed_git ? "; also git's own files" : "");
}

}  // namespace

std::string briefing_for(const Policy& policy) {
  const NetworkPolicy& network = policy.network;
  std::string text = "You run inside the sbx sandbox, and so do your tools and commands. You can change only " +
                     writable_places(policy.files) +
                     ". Credentials are hidden, and git's hooks and agents' settings cannot be changed.\n";
  if (!network.enabled) {
    text += network.allow_domains.empty() ? "Commands cannot reach the internet.\n"
                                          : "Commands can reach only " + first_few(network.allow_domains) + ".\n";
  }
  text +=
      "A refusal is explained in a line that starts with `sbx: denied`. Do not work around it: tell the user what you "
      "need. They can run the `sbx allow` command in that line, and you then try again. `sbx why read|write|connect "
      "TARGET` names the rule, and `sbx explain` lists all rules.\n";
  if (policy.approval.ask != Ask::never && policy.approval.may_leave) {
    text += "`sbx escalate --reason TEXT -- COMMAND` asks the user to let one command run outside.\n";
  }
  if (recorded_roots(policy).empty()) return text;
  return text +
         "`sbx history` lists your changes as steps, `sbx diff STEP` shows one, and `sbx undo STEP` takes it back.\n";
}

Strings lines_about_changes(const Policy& policy, const Outcome& outcome) {
  const std::string& name = policy.agent.value().name;
  if (!policy.undo.enabled) return {};
  if (outcome.steps.empty()) return {name + " changed no file"};
  std::vector<uint64_t> steps = outcome.steps;
  std::ranges::sort(steps);
  const std::string since = " --since " + std::to_string(steps.front());
  const std::string how = "see the changes with sbx diff" + since + ", and take them back with sbx undo" + since;
  try {
    return {name + ' ' + summary_of(net_changes(policy, steps), policy.files.workspace), how};
  } catch (const Failure& failure) {
    return {failure.what(), how};
  }
}

// Most refusals that no program complained of did no harm, so those are only counted.
Strings lines_about_denials(const Outcome& outcome) {
  constexpr size_t most = 5;
  const std::vector<CountedDenial>& all = outcome.denials.all();
  Strings lines;
  for (size_t index = 0; index < all.size() && lines.size() < most; ++index) {
    const Denial& denial = all[index].denial;
    if (outcome.denials.was_felt(index) || denial.notable || denial.sensitive) lines.push_back(denial_line(denial));
  }
  const size_t others = all.size() - lines.size() + outcome.denials.dropped();
  if (others > 0) {
    lines.push_back(std::to_string(others) + (lines.empty() ? "" : " more") + (others == 1 ? " refusal" : " refusals") +
                    " in the log: sbx log --denials");
  }
  return lines;
}

}  // namespace sbx::cli
