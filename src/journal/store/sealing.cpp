// The life of a step: a slot to run in, a number, and its end.
#include <sys/file.h>

#include <algorithm>
#include <map>

#include "base/files.h"
#include "base/path.h"
#include "journal/store/journal.h"

namespace sbx::journal {
namespace {

Result<Fd> take_slot(int journal, const std::string& name) {
  Result<Fd> slot = open_at(journal, "slots/" + name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (slot && ::flock(slot->get(), LOCK_EX | LOCK_NB) < 0) return Errno::last();
  return slot;
}

bool is_empty_folder(int directory, const std::string& path = ".") {
  const Result<std::vector<DirectoryEntry>> entries = list_directory(directory, path);
  return entries && entries->empty();
}

// The size of each file in the step's folder that a change needs, by its name.
std::map<std::string, uint64_t> needed_files(const Changes& changes) {
  constexpr uint64_t block = 4096;
  std::map<std::string, uint64_t> sizes;
  for (const Change& change : changes.entries) {
    const State& state = change.before;
    if (state.content == Content::kept) sizes[std::to_string(state.kept_as)] = (state.size + block - 1) / block * block;
  }
  return sizes;
}

}  // namespace

Slot Journal::claim_slot() {
  for (int number = 0;; ++number) {
    const std::string name = std::to_string(number);
    Result<Fd> folder = take_slot(folder_.get(), name);
    if (folder.failed_with(ENOENT)) {
      const bool is_there = ::mkdirat(folder_.get(), ("slots/" + name).c_str(), S_IRWXU) == 0 || errno == EEXIST;
      folder = is_there ? take_slot(folder_.get(), name) : Errno::last();
    }
    if (folder.failed_with(EWOULDBLOCK)) continue;
    if (!folder) throw Failure("cannot write to the journal " + path_ + ": " + error_text(folder.error().code));
    Slot slot{name, std::move(*folder)};
    if (is_empty_folder(slot.folder.get())) return slot;
    recover_slot(slot);
    if (is_empty_folder(slot.folder.get())) return slot;
  }
}

void Journal::recover() {
  for (const DirectoryEntry& entry : list_directory(folder_.get(), "slots").value_or({})) {
    if (is_empty_folder(folder_.get(), "slots/" + entry.name)) continue;
    if (Result<Fd> folder = take_slot(folder_.get(), entry.name)) recover_slot({entry.name, std::move(*folder)});
  }
}

void Journal::recover_slot(const Slot& slot) {
  try {
    seal_abandoned(slot, {workspace_}, {}, Moment::later);
  } catch (const Failure&) {
    return;  // as on a full disk. Nothing is lost, and the next process tries again.
  }
}

Step Journal::enter(const Slot& slot, const std::string& name, Step step) {
  const Fd held = lock();
  Usage totals = usage();
  if (totals.last_number == 0) {
    const std::vector<uint64_t> present = numbers();
    totals.last_number = present.empty() ? 0 : present.back();
  }
  step.folder = slot.name + '/' + name;
  step.number = ++totals.last_number;
  while (stat_at(folder_.get(), "steps/" + std::to_string(step.number))) step.number = ++totals.last_number;
  store(totals);
  mark_running(step);
  rewrite(step, {});
  return step;
}

std::vector<Sealed> Journal::seal_abandoned(const Slot& slot, const Strings& roots, const Retention& retention,
                                            Moment moment) {
  std::map<std::string, Step> steps;  // by folder
  for (const DirectoryEntry& entry : list_directory(slot.folder.get()).value_or({})) {
    steps[slot.name + '/' + entry.name];
  }
  if (steps.empty()) return {};
  for (const uint64_t number : numbers()) {
    const std::optional<Step> known = intact_step(number);
    if (known && steps.contains(known->folder)) steps[known->folder] = *known;
  }
  std::vector<Sealed> sealed;
  for (auto& [folder, step] : steps) {
    const std::string name(base_name(folder));
    if (step.number == 0) {
      const int64_t written = state_at(slot.folder.get(), name).value_or({}).modified / 1'000'000;
      step = enter(slot, name, {.began = written, .command = "(not known)", .roots = roots});
    }
    if (step.progress != Progress::running) {
      put_away(slot, step, needed_files(step.progress == Progress::damaged ? Changes() : changes(step)));
    } else if (std::optional<Sealed> one = seal(slot, step, retention, moment)) {
      sealed.push_back(std::move(*one));
    }
  }
  return sealed;
}

// The step's file is written first. If the process dies after that, the next one only has to move the folder.
std::optional<Sealed> Journal::seal(const Slot& slot, Step step, const Retention& retention, Moment moment) {
  const std::string name(base_name(step.folder));
  const Result<Fd> folder = open_at(slot.folder.get(), name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  Replay replay;
  try {
    Tree tree(step.roots);
    // With no log, the recorder was killed before its first change.
    if (folder && !stat_at(folder->get(), log_name).failed_with(ENOENT)) {
      replay = replay_log(folder->get(), step, tree, moment, changes_beside(step.number));
    }
    if (step.progress == Progress::running)
      step.progress = replay.has_ended ? Progress::finished : Progress::interrupted;
  } catch (const Failure&) {
    step.progress = Progress::damaged;
  }
  const Changes& changes = replay.changes;
  const bool marks_others = step.undoes && step.undoes->wholly;
  if (changes.entries.empty() && changes.skipped.empty() && !marks_others && step.progress != Progress::damaged) {
    discard(slot, step);
    return std::nullopt;
  }

  constexpr uint64_t bytes_of_a_step = 8192, bytes_of_a_record = 200;
  const std::map<std::string, uint64_t> needed = needed_files(changes);
  step.bytes = bytes_of_a_step + (changes.entries.size() + changes.linked.size()) * bytes_of_a_record;
  for (const auto& [file, size] : needed) step.bytes += size;
  step.counts = count_changes(changes.entries);
  step.ended = now_ms();
  step.expires = step.ended + retention.keep_ms;
  rewrite(step, changes);
  put_away(slot, step, needed);

  const Fd held = lock();
  Usage totals = usage();
  totals.bytes += step.bytes;
  totals.young_bytes += step.bytes;
  store(totals);
  Sealed sealed{std::move(step), count_destroyed(changes.entries)};
  for (const Change& change : changes.entries) {
    if (change.before.content == Content::lost) sealed.lost.push_back(change.path);
  }
  return sealed;
}

// Out of the slot, the folder is out of the reach of the recorder's Landlock rules.
void Journal::put_away(const Slot& slot, const Step& step, const std::map<std::string, uint64_t>& needed) const {
  mark_ended(step);
  const std::string name(base_name(step.folder));
  const std::string kept = "kept/" + std::to_string(step.number);
  if (needed.empty() && step.progress != Progress::damaged) return remove_tree(slot.folder.get(), name);
  check(::renameat(slot.folder.get(), name.c_str(), folder_.get(), kept.c_str()), "write to the journal " + path_);
  const Result<Fd> folder = open_at(folder_.get(), kept, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!folder || step.progress == Progress::damaged) return;
  for (const DirectoryEntry& entry : list_directory(folder->get()).value_or({})) {
    if (!needed.contains(entry.name)) remove_tree(folder->get(), entry.name);
  }
}

void Journal::discard(const Slot& slot, const Step& step) {
  const Fd held = lock();
  mark_ended(step);
  ::unlinkat(folder_.get(), ("steps/" + std::to_string(step.number)).c_str(), 0);
  remove_tree(slot.folder.get(), std::string(base_name(step.folder)));
  Usage totals = usage();
  if (totals.last_number != step.number) return;
  --totals.last_number;
  store(totals);
}

}  // namespace sbx::journal
