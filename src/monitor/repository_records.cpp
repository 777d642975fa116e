#include "monitor/repository_records.h"

#include <algorithm>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "rules/disk.h"

namespace sbx {
namespace {

// Empty if there can be no such record.
std::string record_path(const Places& places, const std::string& identity) {
  if (places.state.empty() || !is_record_name(identity)) return {};
  return child_path(child_path(places.state, repository_records), identity);
}

}  // namespace

void record_repository(const Places& places, const std::string& identity, const std::string& where) {
  const std::string path = record_path(places, identity);
  if (path.empty() || !make_directories(std::string(parent_path(path)))) return;
  const std::string draft = path + '.' + random_hex(8);
  if (::symlink(where.c_str(), draft.c_str()) == 0) std::ignore = ::rename(draft.c_str(), path.c_str());
}

void update_repository_record(const Places& places, const std::string& identity, const std::string& where) {
  if (stat_at(AT_FDCWD, record_path(places, identity))) record_repository(places, identity, where);
}

bool is_record_name(const std::string& identity) {
  return !identity.empty() && identity.front() != '.' &&
         identity.find_first_not_of("0123456789.-") == std::string::npos;
}

std::string recorded_path(const Places& places, const std::string& identity) {
  const std::string path = read_link(AT_FDCWD, record_path(places, identity)).value_or({});
  return birth_identity(AT_FDCWD, path).value_or({}) == identity ? path : std::string();
}

void disown_workspace(const Policy& policy) {
  for (const std::string& path : {policy.files.workspace, child_path(policy.files.workspace, ".git")}) {
    const std::string record = record_path(policy.places, birth_identity(AT_FDCWD, path).value_or({}));
    if (record.empty() || !stat_at(AT_FDCWD, record)) continue;
    const std::string folder = child_path(policy.places.state, disowned_repositories);
    std::ignore = make_directories(folder);
    check(::rename(record.c_str(), child_path(folder, base_name(record)).c_str()) == 0 || errno == ENOENT ? 0 : -1,
          "move a record to " + folder);
  }
}

void sweep_repository_records(const Places& places) {
  if (places.state.empty()) return;
  const std::string folder = child_path(places.state, repository_records);
  std::vector<DirectoryEntry> records = list_directory(AT_FDCWD, folder).value_or({});
  if (records.empty()) return;
  // Each run starts elsewhere.
  std::rotate(records.begin(), records.begin() + ::getpid() % std::ssize(records), records.end());
  int looks_left = 32;
  for (const DirectoryEntry& record : records) {
    const std::string file = child_path(folder, record.name);
    const Result<std::string> path = read_link(AT_FDCWD, file);
    const Result<std::string> found = path ? birth_identity(AT_FDCWD, *path) : Errno{EINVAL};
    if (found ? !record.name.starts_with(*found) : found.failed_with(ENOENT) || found.failed_with(ENOTDIR)) {
      ::unlink(file.c_str());
    } else if (path && --looks_left == 0) {
      return;
    }
  }
}

}  // namespace sbx
