// Which steps go, and when.
#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "journal/store/journal.h"

namespace sbx::journal {
namespace {

constexpr int64_t hour_ms = 3'600'000, day_ms = 24 * hour_ms;

bool is_due(int64_t last_time, int64_t period) { return std::abs(now_ms() - last_time) >= period; }

}  // namespace

uint64_t Journal::room(const Retention& retention) {
  Usage totals = usage();
  if (totals.young_bytes > retention.max_size / 2 && is_due(totals.swept, hour_ms / 60)) {
    sweep(retention);
    totals = usage();
  }
  return retention.max_size - std::min(totals.young_bytes, retention.max_size);
}

void Journal::expire(const Retention& retention) {
  const Usage totals = usage();
  const bool is_time = is_due(totals.swept, std::min(hour_ms, retention.keep_ms));
  if (is_time || totals.bytes > std::max(retention.max_size, totals.young_bytes)) sweep(retention);
  if (is_time && totals.swept != 0) sweep_others();
}

// With no retention, only the time counts that each step was given at its end.
void Journal::sweep(const std::optional<Retention>& retention) {
  const Result<Fd> no_undo = hold_steps();
  if (!no_undo) return;
  const int64_t now = now_ms();
  const std::vector<DirectoryEntry> kept = list_directory(folder_.get(), "kept").value_or({});
  std::vector<Step> steps;
  std::set<std::string> staying;
  uint64_t bytes = 0, young_bytes = 0;
  for (const uint64_t number : numbers()) {
    const std::string name = std::to_string(number);
    const int64_t written = state_at(folder_.get(), "steps/" + name).value_or({}).modified / 1'000'000;
    steps.push_back(intact_step(number).value_or(
        Step{number, Progress::damaged, written, written, written + retention.value_or(Retention{}).keep_ms}));
    bytes += steps.back().bytes;
  }
  for (const Step& step : steps) {
    const bool is_young = now - step.ended < day_ms;
    const bool is_expired = now > step.expires || (retention && now - step.ended > retention->keep_ms);
    const bool makes_room = retention && bytes > retention->max_size && !is_young;
    if (step.progress != Progress::running && (is_expired || makes_room)) {
      ::unlinkat(folder_.get(), ("steps/" + std::to_string(step.number)).c_str(), 0);
      bytes -= step.bytes;
      continue;
    }
    staying.insert(std::to_string(step.number));
    if (is_young) young_bytes += step.bytes;
  }
  for (const DirectoryEntry& entry : kept) {
    if (!staying.contains(entry.name)) remove_tree(folder_.get(), "kept/" + entry.name);
  }
  const Fd held = lock();
  store({std::max(usage().last_number, steps.empty() ? 0 : steps.back().number), bytes, young_bytes, now});
}

// A workspace that is no longer used would otherwise keep its steps for ever.
void Journal::sweep_others() const {
  const std::string all(parent_path(path_));
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, all).value_or({})) {
    try {
      Journal other(child_path(all, entry.name));
      other.open(IfMissing::stay_empty);
      if (!other.folder_ || !is_due(other.usage().swept, day_ms)) continue;
      other.recover();
      other.sweep(std::nullopt);
      const bool is_gone = stat_at(AT_FDCWD, other.workspace_).failed_with(ENOENT);
      if (is_gone && other.numbers().empty()) remove_tree(AT_FDCWD, other.path_);
    } catch (const Failure&) {
      continue;  // whoever works there is told
    }
  }
}

}  // namespace sbx::journal
