#include "rules/git/kept_files.h"

#include "base/path.h"

namespace sbx {
namespace {

using Wish = KeptFile::Wish;
using Entries = std::map<std::string_view, IndexEntry>;

constexpr std::string_view ignore_heading = "# sbx: git has removed this protected file, but it is still there\n";

Entries entries_of(const KeptFiles& files, std::string_view index, size_t hash_size) {
  Entries entries;
  read_index(index, hash_size, [&](const IndexEntry& entry) {
    const auto file = files.find(entry.path);
    if (file != files.end()) (entries[file->first] = entry).path = file->first;
  });
  return entries;
}

// git records the stamp of the file that it has written, except for a link or a patch.
void note_what_was_written(KeptFile& file, const IndexEntry& entry, const IndexEntry* former) {
  const bool is_same = former != nullptr && !former->has_conflict && former->object == entry.object;
  if (is_same && entry.stamp.inode != file.stand_in) return;
  file.object = entry.object;
  file.mode = entry.mode;
  file.hides_edits = is_same && file.stamp && !former->assumes_unchanged;
}

// git checks the stamp before it overwrites a file, whatever the entry's bits say. The bit covers for the stamp once
// the file has been touched. Assume-unchanged goes with the entry, so git outside sheds it at the next change.
// It would not keep `git commit .` from dropping a missing file.
void mark(IndexEntry& entry, const KeptFile& file) {
  entry.object = file.object;
  entry.mode = file.mode;
  entry.stamp = file.stamp.value_or(FileStamp());
  entry.assumes_unchanged = file.stamp && !file.is_as_wished;
  entry.skips_work_tree = entry.skips_work_tree || !file.stamp;
}

std::string ignore_pattern(std::string_view path) {
  std::string pattern = "/";
  for (const char letter : path) {
    if (contains(std::string_view("\\*?[ "), letter)) pattern += '\\';
    pattern += letter == '\n' || letter == '\r' ? '?' : letter;
  }
  return pattern + '\n';
}

enum class Outcome : uint8_t { none, refused, out_of_date, left_over, edits_hidden, conflict };

Outcome outcome_for(const KeptFile& file, const IndexEntry* entry) {
  if (entry == nullptr) return file.stamp && file.wish == Wish::removed ? Outcome::left_over : Outcome::none;
  if (entry->has_conflict) return Outcome::conflict;
  if (file.is_as_wished) return Outcome::none;
  if (file.object.empty() || !(entry->assumes_unchanged || entry->skips_work_tree)) return Outcome::refused;
  return file.hides_edits ? Outcome::edits_hidden : Outcome::out_of_date;
}

std::string advice_for(Outcome outcome, Strings paths, const std::string& top) {
  const std::string start = "cd " + shell_quote(top) + " && ";
  const std::string outside = ", run outside the sandbox `" + start;
  if (outcome == Outcome::left_over) {
    return "git has gone on, and ignores it. To bring it up to date" + outside + "rm -- " + shell_line(paths) + '`';
  }
  for (std::string& path : paths) {
    if (path.find_first_of("*?[\\:") != std::string::npos || path.starts_with('-')) path.insert(0, ":(literal)");
  }
  const std::string names = shell_line(paths);
  const std::string unmark = "git ls-files -s " + names + " | git update-index --index-info";
  switch (outcome) {
    case Outcome::out_of_date:
      return "git has gone on, and does not list it as changed. To bring it up to date" + outside + unmark +
             " && git restore " + names + '`';
    case Outcome::edits_hidden:
      return "its edits are still there, but git no longer lists them. Unless a stash brings them back" + outside +
             unmark + '`';
    case Outcome::conflict:
      return "it has a conflict, and `git add` would take the old text. Abort, or take one side with `" + start +
             "git checkout COMMIT -- " + names + '`';
    default: return "git has gone on";
  }
}

}  // namespace

bool is_kept(Operation operation, const PathMatch& match, const FilePolicy& policy) {
  if (match.git != GitPart::outside || match.names_repository) return false;
  const Verdict verdict = decide(operation, match);
  return verdict == Verdict::is_protected || verdict == Verdict::pinned ||
         (match.effect() == Effect::read && is_within(parent_path(match.access->path), policy.workspace));
}

std::optional<std::string> index_keeping(KeptFiles& files, std::string_view proposed, std::string_view former,
                                         size_t hash_size, pid_t writer) {
  const Entries before = entries_of(files, former, hash_size);
  return edit_index(proposed, hash_size, [&](IndexEntry& entry) {
    const auto found = files.find(entry.path);
    if (found == files.end() || found->second.wish != Wish::written || entry.has_conflict) return;
    KeptFile& file = found->second;
    if (file.object.empty()) {
      const auto known = before.find(entry.path);
      note_what_was_written(file, entry, known == before.end() ? nullptr : &known->second);
    }
    // `git stash pop` unstages what it has written and then drops the stash, so the index must go on holding that.
    const bool is_only_copy = !file.object.empty() && !file.is_as_wished && writer == file.writer;
    if (entry.object == file.object || is_only_copy) mark(entry, file);
  });
}

std::string ignore_list_keeping(const KeptFiles& files, std::string_view text, std::string_view index,
                                size_t hash_size) {
  const Entries entries = entries_of(files, index, hash_size);
  std::string list(text);
  for (const auto& [path, file] : files) {
    const std::string lines = std::string(ignore_heading) + ignore_pattern(path);
    const size_t at = list.find(lines);
    if (entries.contains(path)) {
      if (at != std::string::npos) list.erase(at, lines.size());
    } else if (at == std::string::npos && outcome_for(file, nullptr) == Outcome::left_over) {
      list += list.empty() || list.ends_with('\n') ? lines : '\n' + lines;
    }
  }
  return list;
}

std::vector<Denial> describe_kept_files(const KeptFiles& files, std::string_view index, size_t hash_size,
                                        const std::string& top) {
  constexpr size_t most_in_a_line = 20;
  const Entries entries = entries_of(files, index, hash_size);
  std::map<Outcome, std::vector<Strings>> groups;
  for (const auto& [path, file] : files) {
    const auto entry = entries.find(path);
    const Outcome outcome = outcome_for(file, entry == entries.end() ? nullptr : &entry->second);
    if (outcome == Outcome::none) continue;
    std::vector<Strings>& group = groups[outcome];
    if (group.empty() || group.back().size() == most_in_a_line) group.emplace_back();
    group.back().push_back(path);
  }
  std::vector<Denial> denials;
  for (const auto& [outcome, group] : groups) {
    for (const Strings& paths : group) {
      Denial& denial = denials.emplace_back(files.at(paths.front()).denial);
      const std::string others = paths.size() > 1 ? ", like " + std::to_string(paths.size() - 1) + " more" : "";
      denial.rule += ", so it stays as it was" + others + "; " + advice_for(outcome, paths, top);
      denial.notable = true;
    }
  }
  return denials;
}

}  // namespace sbx
