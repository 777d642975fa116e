#include "monitor/steps.h"

#include <algorithm>

#include "base/files.h"
#include "journal/recording/copying.h"
#include "rules/undo_scope.h"

namespace sbx {
namespace {

std::string line_for_history(const Strings& words) {
  const bool is_shell_text =
      words.size() == 3 && words[0].ends_with("sh") && words[1].starts_with('-') && words[1].ends_with('c');
  return (is_shell_text ? words[2] : shell_line(words)).substr(0, journal::longest_command);
}

}  // namespace

void Steps::open(const Strings& command) {
  if (!keeps_changes(policy_)) return;
  roots_ = recorded_roots(policy_);
  command_ = command;
  try {
    journal_.emplace(policy_.places.state, policy_.files.workspace, journal::Journal::IfMissing::make);
    room_ = journal_->room(retention());
    slot_ = journal_->claim_slot();
  } catch (const Failure& failure) {
    why_not_open_ = failure.what();  // which matters only if something changes
    journal_.reset();
  }
}

journal::Retention Steps::retention() const {
  return {static_cast<int64_t>(policy_.undo.keep_ms), policy_.undo.max_size};
}

void Steps::enter(const std::string& name) {
  if (!journal_ || running_.contains(name) || !stat_at(slot(), name)) return;
  journal::Step step{.began = journal::now_ms(), .command = line_for_history(log_.clean(command_)), .roots = roots_};
  running_.emplace(name, journal_->enter(slot_, name, std::move(step)));
}

void Steps::add_roots(const Strings& roots) {
  const size_t known = roots_.size();
  std::ranges::copy_if(roots, std::back_inserter(roots_), [&](const auto& root) { return !contains(roots_, root); });
  if (!journal_ || roots_.size() == known) return;
  for (auto& [name, step] : running_) {
    step.roots = roots_;
    try {
      journal_->rewrite(step, {});  // for whoever seals it, should this process be killed
    } catch (const Failure&) {
      continue;  // it is written again at the step's end
    }
  }
}

void Steps::begun(const std::string& name) {
  try {
    enter(name);
  } catch (const Failure&) {
    return;  // it is tried again at the step's end
  }
}

void Steps::ended(const checked::StepEnded& ended) {
  const auto& [name, command, loss] = ended.end;
  std::optional<journal::Sealed> sealed;
  try {
    if (!name.empty()) enter(name);
    if (auto running = running_.extract(name); running && journal_) {
      if (!command.empty()) running.mapped().command = log_.clean(command).substr(0, journal::longest_command);
      sealed = journal_->seal(slot_, running.mapped(), retention(), journal::Moment::at_its_end);
    }
    tell(sealed, loss);
    if (sealed && journal_) journal_->expire(retention());
    if (ended.answer && journal_) room_ = journal_->room(retention());
  } catch (const Failure& failure) {
    if (!sealed) say_(std::string("what the command changed may not be kept for undo: ") + failure.what());
  }
  if (ended.answer) ended.answer.send(0, wire::encode(StepNumbered{sealed ? sealed->step.number : 0, room_}));
}

void Steps::close() {
  if (!journal_) return;
  try {
    running_.clear();
    for (const journal::Sealed& sealed :
         journal_->seal_abandoned(slot_, roots_, retention(), journal::Moment::at_its_end)) {
      tell(sealed, std::nullopt);
    }
  } catch (const Failure&) {
    return;  // the next sbx in this workspace tries again
  }
}

std::string Steps::cause_of(int error) const {
  if (!why_not_open_.empty()) return why_not_open_;
  if (error == journal::over_max_file) return "it is larger than [undo] max_file";
  return error == journal::out_of_room ? "the last day's steps have filled [undo] max_size" : error_text(error);
}

void Steps::tell(const std::optional<journal::Sealed>& sealed, const std::optional<StepLoss>& loss) {
  const Strings lost = sealed ? sealed->lost : Strings();
  // A file that was too large to copy may only have been opened.
  if (loss && (!lost.empty() || (loss->error != journal::over_max_file && loss->error != journal::out_of_room))) {
    const std::string& path = lost.empty() || contains(lost, loss->path) ? loss->path : lost.front();
    const std::string others = lost.size() > 1 ? " and " + std::to_string(lost.size() - 1) + " more" : "";
    say_("cannot keep " + shell_quote(path) + others + " for undo: " + cause_of(loss->error));
  }
  if (!sealed) return;
  last_ = sealed->step;
  numbers_.push_back(sealed->step.number);
  constexpr uint64_t fewest_worth_a_line = 10;
  if (sealed->destroyed < fewest_worth_a_line) return;
  say_("deleted " + std::to_string(sealed->destroyed) + " files; to bring them back: sbx undo " +
       std::to_string(sealed->step.number));
}

}  // namespace sbx
