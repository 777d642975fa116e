#include "journal/commands/selection.h"

#include <algorithm>

#include "base/path.h"
#include "journal/commands/hard_links.h"

namespace sbx::journal {

std::string Selection::name() const {
  return steps.size() == 1 ? "step " + std::to_string(first())
                           : "steps " + std::to_string(first()) + " to " + std::to_string(last());
}

Selection select_steps(const Request& request, const Journal& journal, uint64_t usual) {
  const uint64_t first = request.since.value_or(request.step.value_or(usual));
  Selection selection{{journal.step(first)}};
  for (const uint64_t number : request.since ? journal.numbers() : std::vector<uint64_t>()) {
    if (number > first) selection.steps.push_back(journal.step(number));
  }
  HardLinks hard_links;
  for (const Step& step : selection.steps) {
    Changes changes = journal.changes(step);
    if (selection.steps.size() > 1) hard_links.add_other_names(changes);
    for (Change& change : changes.entries) {
      std::vector<Change>& of_path = selection.by_path[change.path];
      of_path.push_back(std::move(change));
    }
    selection.skipped.insert(changes.skipped.begin(), changes.skipped.end());
    for (const std::string& root : step.roots) {
      if (!contains(selection.roots, root)) selection.roots.push_back(root);
    }
  }
  for (auto& [path, changes] : selection.by_path) std::ranges::stable_sort(changes, {}, &Change::began);
  return selection;
}

bool is_named(const std::string& path, const Request& request) {
  return request.paths.empty() ||
         std::ranges::any_of(request.paths, [&](const std::string& named) { return is_within(path, named); });
}

uint64_t UndoneSteps::take(const Step& step) {
  std::erase_if(undos_, [&](const auto& undo) { return undo.second.first > step.number; });
  for (const auto& [number, undone] : undos_) {
    if (undone.last >= step.number) return number;
  }
  if (step.undoes && step.undoes->wholly) undos_[step.number] = *step.undoes;
  return 0;
}

std::string relative_path(std::string_view path, std::string_view workspace) {
  std::string up;
  for (; !is_within(parent_path(path), workspace); workspace = parent_path(workspace)) up += "../";
  return up + std::string(path.substr(workspace == "/" ? 1 : workspace.size() + 1));
}

std::string shown_path(std::string_view path, std::string_view workspace) {
  return shell_quote(is_within(parent_path(path), workspace) ? relative_path(path, workspace) : std::string(path));
}

}  // namespace sbx::journal
