#include "journal/commands/local_client.h"

#include "base/failure.h"

namespace sbx::journal {

void LocalClient::begin_undo(const Step& step, size_t actions) {
  slot_ = journal_.claim_slot();
  // With no limit and no skipped folder: an undo keeps all that it replaces.
  recorder_ = std::make_unique<Recorder>(RecorderSetup{{.roots = step.roots}}, slot_.folder.get());
  if (const Status begun = recorder_->begin(); !begun) {
    throw Failure("cannot write to the journal: " + error_text(begun.error().code), "nothing was undone");
  }
  step_ = step;
  step_.began = now_ms();
  step_ = journal_.enter(slot_, recorder_->step(), step_);
  tree_ = std::make_unique<Tree>(step.roots);
  done_ = 0;
  all_ = actions;
}

Status LocalClient::perform(const Action& action, int content) {
  const Status done = perform_action(action, content, *tree_, recorder_.get());
  if (output_.progress) output_.progress(++done_, all_);
  return done;
}

uint64_t LocalClient::end_undo(const Step& step) {
  tree_.reset();
  recorder_->end();
  step_.undoes = step.undoes;
  step_.progress = step.progress;
  // It is kept for as long as the step that it undid was to be.
  Retention retention;
  const std::optional<Step> undone = journal_.intact_step(step.undoes.value_or(Undone{}).last);
  if (undone && undone->expires > undone->ended) retention.keep_ms = undone->expires - undone->ended;
  const std::optional<Sealed> sealed = journal_.seal(slot_, step_, retention, Moment::at_its_end);
  slot_ = {};
  return sealed ? sealed->step.number : 0;
}

}  // namespace sbx::journal
