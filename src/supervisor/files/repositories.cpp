#include "supervisor/files/repositories.h"

#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "protocol/supervisor.h"
#include "rules/git/layout.h"
#include "supervisor/monitor_queries.h"
#include "supervisor/owned_objects.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

std::string after_move(const std::string& path, const std::string& from, const std::string& to) {
  return is_within(path, from) ? to + path.substr(from.size()) : path;
}

}  // namespace

std::string plain_path(std::string_view folder, std::string_view path) {
  std::string result(path.starts_with('/') ? "/" : folder);
  bool has_gone_down = false;
  for (const std::string_view name : split(path, '/')) {
    if (name == ".") continue;
    if (name == ".." && has_gone_down) return {};
    has_gone_down = name != "..";
    result = has_gone_down ? child_path(result, name) : std::string(parent_path(result));
  }
  return result;
}

Ownership Repositories::ownership(const Location& entry, const std::string& path) {
  const Result<std::string> birth = birth_identity(entry.base, entry.path);
  if (birth.failed_with(ENOENT)) return Ownership::absent;
  if (!birth) {
    // With no birth time, a later file can have the same identity. So there is no record, and the path must agree too.
    const auto known = known_.find(path);
    const bool is_own = known != known_.end() && known->second.identity == identity_of(entry.base, entry.path);
    return is_own ? Ownership::own : Ownership::foreign;
  }
  if (made_.contains(*birth)) return Ownership::own;
  const Result<struct stat> record = stat_at(state_, child_path(repository_records, *birth));
  if (!record) return Ownership::foreign;
  if (!S_ISLNK(record->st_mode) && !moved_.contains(*birth)) {
    require_alone();
    moved_.insert(*birth);
    show_monitor(ToMonitor::repository_moved, entry);
    remember(entry, path, *birth);
  }
  return Ownership::own;
}

void Repositories::made(const Location& entry, const std::string& path) {
  const std::string identity = identity_of(entry.base, entry.path);
  if (identity.empty()) return;
  made_.insert(identity);
  if (birth_identity(entry.base, entry.path)) {
    show_monitor(ToMonitor::repository_made, entry);
  }
  remember(entry, path, identity);
}

void Repositories::remember(const Location& entry, const std::string& path, std::string identity) {
  const Result<std::string> text = read_file(entry.base, entry.path, 2 * PATH_MAX);
  const bool is_out_of_reach =
      text.failed_with(EACCES) && S_ISREG(stat_at(entry.base, entry.path).value_or({}).st_mode);
  std::string pointer =
      is_out_of_reach ? git_pointer_through_monitor(monitor_, identity) : pointer_target(text.value_or({}));
  known_[path] = {std::move(identity), std::move(pointer)};
}

// The monitor believes no name, so it gets the entry itself.
void Repositories::show_monitor(ToMonitor news, const Location& entry) const {
  const Result<Fd> opened = open_at(entry.base, entry.path, O_PATH | O_NOFOLLOW);
  if (opened) monitor_.send(news, {}, {opened->get()});
}

void Repositories::moved(const std::string& from, const std::string& to) {
  read_records();
  std::vector<decltype(known_)::node_type> beneath;
  for (auto next = known_.lower_bound(from); next != known_.end() && next->first.starts_with(from);) {
    const auto known = next++;
    if (is_within(known->first, from)) beneath.push_back(known_.extract(known));
  }
  for (auto& known : beneath) {
    const std::string path = after_move(known.key(), from, to);
    const bool has_moved = is_still_at(path, known.mapped());  // not if the two were exchanged, and it came from there
    if (has_moved) {
      moved_.insert(known.mapped().identity);
      show_monitor(ToMonitor::repository_moved, {AT_FDCWD, path});
    }
    if (has_moved || is_still_at(known.key(), known.mapped())) {
      known_[has_moved ? path : known.key()] = std::move(known.mapped());
    }
  }
}

void Repositories::read_records() {
  const std::string folder(repository_records);
  const timespec changed = stat_at(state_, folder).value_or({}).st_mtim;
  if (changed.tv_sec == records_changed_.tv_sec && changed.tv_nsec == records_changed_.tv_nsec) return;
  require_alone();
  records_changed_ = changed;
  for (const DirectoryEntry& record : list_directory(state_, folder).value_or({})) {
    if (made_.contains(record.name) || moved_.contains(record.name)) continue;
    const Result<std::string> path = read_link(state_, child_path(folder, record.name));
    if (!path) continue;
    const auto known = known_.find(*path);
    if (known != known_.end() && (known->second.identity == record.name || is_still_at(*path, known->second))) continue;
    remember({AT_FDCWD, *path}, *path, record.name);
  }
}

// A folder on the way that cannot be searched may be opened again.
bool Repositories::is_still_at(const std::string& path, const Known& known) {
  return identity_of(AT_FDCWD, path) == known.identity || stat_at(AT_FDCWD, path).failed_with(EACCES);
}

std::string Repositories::diverted_by_link(const std::string& path) {
  read_records();
  for (const auto& [file, known] : known_) {
    if (known.pointer.empty() || !is_within(plain_path(parent_path(file), known.pointer), path)) continue;
    if (is_still_at(file, known)) return file;
  }
  return {};
}

std::string Repositories::diverted_by_move(const std::string& from, const std::string& to) {
  read_records();
  for (const auto& [file, known] : known_) {
    if (known.pointer.empty()) continue;
    const std::string before = plain_path(parent_path(file), known.pointer);
    const std::string after = plain_path(parent_path(after_move(file, from, to)), known.pointer);
    const bool moves_along = is_within(before, from) && after == after_move(before, from, to);
    const bool is_untouched = after == before && !is_within(before, to);
    if (!moves_along && !is_untouched && is_still_at(file, known)) return file;
  }
  return {};
}

void Repositories::report() {
  for (const auto& [path, known] : known_) {
    if (folded(base_name(path)) == ".git" && made_.contains(known.identity) && is_still_at(path, known)) {
      monitor_.send(ToMonitor::repository_left, path);
    }
  }
}

}  // namespace sbx
