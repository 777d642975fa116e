#include "journal/store/step.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/failure.h"
#include "journal/store/digest.h"
#include "journal/store/tree.h"

namespace sbx::journal {
namespace {

constexpr std::string_view change_record = "change", linked_record = "linked";
constexpr std::array all_progress{Progress::running, Progress::finished, Progress::interrupted, Progress::damaged};

// Takes the words of a field, one at a time.
class Words {
 public:
  explicit Words(std::string_view text) : rest_(text) {}

  std::string_view word() {
    const std::string_view first = rest_.substr(0, rest_.find(' '));
    rest_.remove_prefix(std::min(first.size() + 1, rest_.size()));
    return first;
  }
  template <class Number>
  void take(Number& into, int base = 10) {
    const std::optional<Number> number = parse_number<Number>(word(), base);
    if (!number) throw Failure("a number is malformed");
    into = *number;
  }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
};

template <class... Numbers>
std::string spaced(Numbers... numbers) {
  return join({std::to_string(numbers)...}, " ");
}

template <class... Numbers>
void take_spaced(std::string_view text, Numbers&... numbers) {
  Words words(text);
  (words.take(numbers), ...);
}

bool counts_as_file(const State& state) { return state.exists() && !state.is_folder(); }

}  // namespace

std::string_view word_for(Progress progress) {
  switch (progress) {
    case Progress::running: return "running";
    case Progress::finished: return "finished";
    case Progress::interrupted: return "interrupted";
    case Progress::damaged: break;
  }
  return "damaged";
}

Counts count_changes(const std::vector<Change>& entries) {
  Counts counts;
  for (const Change& change : entries) {
    const bool was_there = counts_as_file(change.before), is_there = counts_as_file(change.after);
    if (was_there || is_there) ++(!was_there ? counts.made : is_there ? counts.changed : counts.deleted);
  }
  return counts;
}

uint64_t count_destroyed(const std::vector<Change>& entries) {
  std::set<std::pair<uint64_t, int64_t>> present;
  for (const Change& change : entries) {
    if (change.after.exists()) present.emplace(change.after.inode, change.after.modified);
  }
  return std::ranges::count_if(entries, [&](const Change& change) {
    return counts_as_file(change.before) && !counts_as_file(change.after) && !is_in_git_directory(change.path) &&
           !present.contains({change.before.inode, change.before.modified});
  });
}

bool is_in_git_directory(std::string_view path) { return path.find("/.git/") != std::string_view::npos; }

std::string step_text(const Step& step, const Changes& changes) {
  std::string body;
  for (const Change& change : changes.entries) {
    body += record_line(
        {change_record, change.path, state_text(change.before), state_text(change.after), spaced(change.began)});
  }
  for (const std::string& folder : changes.skipped) body += record_line({record::skipped, folder});
  for (const auto& [path, state] : changes.linked) body += record_line({linked_record, path, state_text(state)});
  const Counts& counts = step.counts;
  const Undone undoes = step.undoes.value_or(Undone{});
  std::string head = record_line({digest_text(body), std::to_string(step.number), word_for(step.progress),
                                  spaced(step.began, step.ended, step.expires),
                                  spaced(counts.made, counts.changed, counts.deleted, step.bytes),
                                  spaced(undoes.first, undoes.last, undoes.wholly ? 1 : 0), step.folder, step.command});
  for (const std::string& root : step.roots) {
    head.back() = '\t';
    head += record_line({root});
  }
  return digest_text(head) + '\t' + head + body;
}

Step parse_step(std::string_view text) {
  constexpr size_t first_root = 9;
  const std::string_view line = text.substr(0, text.find('\n') + 1);
  if (line.empty()) throw Failure("it is cut short");
  Strings fields = parse_record(line.substr(0, line.size() - 1));
  if (fields.size() < first_root || fields[0] != digest_text(line.substr(line.find('\t') + 1))) {
    throw Failure("its first line does not match its checksum");
  }
  Step step{.command = fields[8], .folder = fields[7], .roots = {fields.begin() + first_root, fields.end()}};
  const auto* progress = std::ranges::find(all_progress, fields[3], word_for);
  if (progress == all_progress.end()) throw Failure("its state is unknown");
  step.progress = *progress;
  take_spaced(fields[2], step.number);
  take_spaced(fields[4], step.began, step.ended, step.expires);
  take_spaced(fields[5], step.counts.made, step.counts.changed, step.counts.deleted, step.bytes);
  Undone undoes;
  int wholly = 0;
  take_spaced(fields[6], undoes.first, undoes.last, wholly);
  undoes.wholly = wholly != 0;
  if (undoes.first != 0) step.undoes = undoes;
  return step;
}

Changes parse_changes(std::string_view text, const Step& step) {
  const size_t end_of_head = text.find('\n');
  const std::string_view body = text.substr(end_of_head + 1);
  const Strings head = parse_record(text.substr(0, end_of_head));
  if (head.size() < 2 || head[1] != digest_text(body)) throw Failure("its changes do not match their checksum");
  Changes changes;
  for (const std::string_view line : split(body, '\n')) {
    Strings fields = parse_record(line);
    if (fields.size() < 2 || !is_plain_path_within(fields[1], step.roots)) {
      throw Failure("it names a path outside its workspace");
    }
    if (fields[0] == record::skipped) {
      changes.skipped.push_back(std::move(fields[1]));
      continue;
    }
    if (fields[0] == linked_record && fields.size() == 3) {
      changes.linked[fields[1]] = parse_state(fields[2]);
      continue;
    }
    if (fields[0] != change_record || fields.size() != 5) throw Failure("a record is of an unknown kind");
    changes.entries.push_back({std::move(fields[1]), parse_state(fields[2]), parse_state(fields[3])});
    take_spaced(fields[4], changes.entries.back().began);
    changes.entries.back().before.step = step.number;
  }
  return changes;
}

Strings parse_record(std::string_view line) {
  Strings fields(1);
  while (!line.empty()) {
    const size_t special = std::min(line.find_first_of("\t\\"), line.size());
    fields.back().append(line.substr(0, special));
    line.remove_prefix(special);
    if (line.starts_with('\t')) {
      fields.emplace_back();
      line.remove_prefix(1);
    } else if (!line.empty()) {
      if (line.size() < 2) throw Failure("a record is cut short");
      fields.back() += line[1] == 't' ? '\t' : line[1] == 'n' ? '\n' : line[1];
      line.remove_prefix(2);
    }
  }
  return fields;
}

State parse_state(std::string_view text) {
  State state;
  if (text.empty()) return state;
  Words words(text);
  words.take(state.mode, 8);
  words.take(state.user);
  words.take(state.group);
  words.take(state.size);
  words.take(state.modified);
  words.take(state.device);
  words.take(state.inode);
  const std::string_view kept = words.word();
  state.content = kept == "-"   ? Content::elsewhere
                  : kept == "!" ? Content::lost
                  : kept == "?" ? Content::unknown
                                : Content::kept;
  if (state.content == Content::kept) take_spaced(kept, state.kept_as);
  words.take(state.digest, 16);
  state.target = words.rest();
  return state;
}

}  // namespace sbx::journal
