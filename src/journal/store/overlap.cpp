// Steps that run at the same time. Marks in `running` and `ended` find them, however long the history is.
#include <algorithm>
#include <set>

#include "base/files.h"
#include "journal/store/journal.h"

namespace sbx::journal {

OtherChanges Journal::changes_beside(uint64_t own) const {
  return [this, own](int64_t since) {
    std::vector<Change> found;
    std::vector<Step> running;
    const auto add = [&](const Step& step) {
      try {
        std::ranges::move(changes(step, [&](int64_t) { return found; }).entries, std::back_inserter(found));
      } catch (const Failure&) {
        return;  // a damaged step must not damage this one
      }
    };
    for (const uint64_t number : at_work_since(since / 1000)) {
      const std::optional<Step> step = number != own ? intact_step(number) : std::nullopt;
      if (step && step->progress == Progress::running) running.push_back(*step);
      if (step && step->ended >= since / 1000) add(*step);
    }
    // These need the later changes in their turn. One that has been idle is not worth its replay.
    constexpr int64_t coarsest_clock = 2'000'000;
    for (auto step = running.rbegin(); step != running.rend(); ++step) {
      const State log = state_at(folder_.get(), "slots/" + step->folder + '/' + log_name).value_or({});
      if (!log.exists() || log.modified / 1000 + coarsest_clock > since) add(*step);
    }
    return found;
  };
}

// A step that ends gets its second mark before it loses its first, so in this order none is missed.
std::set<uint64_t> Journal::at_work_since(int64_t since_ms) const {
  std::set<uint64_t> found;
  for (const DirectoryEntry& mark : list_directory(folder_.get(), "running").value_or({})) {
    found.insert(parse_number<uint64_t>(mark.name).value_or(0));
  }
  for (const DirectoryEntry& mark : list_directory(folder_.get(), "ended").value_or({})) {
    const std::vector<std::string_view> parts = split(mark.name, '-');
    if (parse_number<int64_t>(parts.back()) >= since_ms) found.insert(parse_number<uint64_t>(parts[0]).value_or(0));
  }
  return found;
}

void Journal::mark_running(const Step& step) const {
  std::ignore = write_new_file(folder_.get(), "running/" + std::to_string(step.number), "");
}

// While it is still in its slot. If it is alone there, no later step can need a mark that is there by now.
void Journal::mark_ended(const Step& step) const {
  const auto count_running = [&] {
    size_t count = 0;
    for (const DirectoryEntry& slot : list_directory(folder_.get(), "slots").value_or({})) {
      count += list_directory(folder_.get(), "slots/" + slot.name).value_or({}).size();
    }
    return count;
  };
  const std::string number = std::to_string(step.number);
  if (count_running() <= 1) {
    const std::vector<DirectoryEntry> marks = list_directory(folder_.get(), "ended").value_or({});
    if (!marks.empty() && count_running() <= 1) {
      for (const DirectoryEntry& mark : marks) ::unlinkat(folder_.get(), ("ended/" + mark.name).c_str(), 0);
    }
  } else if (step.ended != 0) {
    std::ignore = write_new_file(folder_.get(), "ended/" + number + '-' + std::to_string(step.ended), "");
  }
  ::unlinkat(folder_.get(), ("running/" + number).c_str(), 0);
}

}  // namespace sbx::journal
