#include "monitor/approval/changed_files.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "journal/store/journal.h"
#include "journal/store/runs_outside.h"
#include "rules/named_paths.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

constexpr std::string_view named_role = "the command names it";

std::set<std::string> paths_named_by(const Question& question) {
  Strings words = question.argv;
  words.push_back(question.program);
  for (const std::string& argument : question.argv) {
    std::ranges::move(possible_paths(argument, false), std::back_inserter(words));
    for (const std::string_view word : split(argument, ' ')) words.emplace_back(word);  // as in sh -c 'perl deploy'
  }
  std::set<std::string> paths;
  Resolver resolver;
  for (const std::string& word : words) {
    const Resolution place = resolver.resolve(question.cwd, word);
    if (S_ISREG(place.type)) paths.insert(place.path);
    paths.insert(place.links.begin(), place.links.end());
  }
  return paths;
}

// Takes the steps from the latest back, and keeps the last change of each path.
class ChangeSearch {
 public:
  explicit ChangeSearch(Question& question) : question_(question), named_(paths_named_by(question)) {}

  void add(const journal::Step& step, const journal::Changes& changes) {
    for (const journal::Change& change : changes.entries) {
      if (!change.after.exists() || change.after.is_folder() || journal::is_in_git_directory(change.path)) continue;
      std::string_view role = named_.contains(change.path) ? named_role : journal::runs_outside_as(change.path);
      if (role.empty() && change.after.is_file() && (change.after.mode & S_IXUSR) != 0) role = "executable";
      if (!role.empty()) add(change.path, role, step);
    }
    for (const std::string& folder : changes.skipped) add(folder, "dependencies or build output", step);
  }

  // Of a step that has been undone, nothing is left to run.
  bool was_undone(const journal::Step& step) {
    const auto covers_it = [&](const journal::Undone& one) {
      return one.first <= step.number && step.number <= one.last;
    };
    if (std::ranges::any_of(undone_, covers_it)) return true;
    if (!step.undoes || !step.undoes->wholly) return false;
    undone_.push_back(*step.undoes);
    return true;
  }

 private:
  void add(const std::string& path, std::string_view role, const journal::Step& step) {
    if (!seen_.insert(path).second || !stat_at(AT_FDCWD, path)) return;
    std::vector<ChangedFile>& files = question_.changed_files;
    files.insert(named_.contains(path) ? files.begin() : files.end(), {path, std::string(role), step.number});
  }

  Question& question_;
  const std::set<std::string> named_;
  std::set<std::string> seen_;
  std::vector<journal::Undone> undone_;
};

}  // namespace

void name_changed_files(Question& question, const Policy& policy) {
  constexpr size_t most_steps = 2000;
  if (!policy.undo.enabled || policy.files.unrestricted) {
    question.journal_gap = "this sandbox's changes are not recorded, so the command may run files that it wrote";
  }
  try {
    const journal::Journal steps(policy.places.state, policy.files.workspace, journal::Journal::IfMissing::stay_empty);
    std::vector<uint64_t> numbers = steps.numbers();
    std::ranges::reverse(numbers);
    if (numbers.size() > most_steps) {
      numbers.resize(most_steps);
      question.journal_gap = "only the last " + std::to_string(most_steps) + " steps were searched for changed files";
    }
    ChangeSearch search(question);
    for (const uint64_t number : numbers) {
      try {
        const journal::Step step = steps.step(number);
        if (!search.was_undone(step)) search.add(step, steps.changes(step));
      } catch (const Failure&) {
        question.journal_gap = "step " + std::to_string(number) + " cannot be read, so more files may have changed";
      }
    }
  } catch (const Failure& failure) {
    question.journal_gap = std::string("the changed files are not known: ") + failure.what();
  }
}

}  // namespace sbx
