#include "monitor/missing_roots.h"

#include <sys/file.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "monitor/approval/outside.h"
#include "rules/decide.h"
#include "shim/mounts.h"

namespace sbx {
namespace {

bool is_missing(const std::string& path) { return stat_at(AT_FDCWD, path).failed_with(ENOENT); }

uint64_t mount_of(const Fd& folder) {
  struct statx info {};
  ::statx(folder.get(), "", AT_EMPTY_PATH, STATX_MNT_ID, &info);
  return info.stx_mnt_id;
}

Status mount_for_sandbox(pid_t in_mounts, const std::string& root, const Fd& made) {
  const Result<pid_t> helper = fork_helper({made.get()}, [&] { add_writable_mount(in_mounts, root, made.get()); });
  if (!helper) return helper.error();
  int status = -1;
  while (::waitpid(*helper, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0 ? Status(Done{}) : Errno{EROFS};
}

}  // namespace

MissingRoots::MissingRoots(const Policy& policy) {
  std::optional<FileTree> tree;  // most runs have no such root
  const FilePolicy& files = policy.agent ? policy.agent->files : policy.files;
  for (const FileRule& rule : files.rules) {
    if (rule.effect != Effect::write || rule.kind != PathKind::plain || !is_missing(rule.path)) continue;
    if (!tree) tree.emplace(files);
    const PathMatch match = tree->match(rule.path, PathDisk(policy.places.state), Operation::change);
    if (match.access == &rule && decide(Operation::change, match) == Verdict::allowed) {
      prepare(rule.path, policy.places.state);
    }
  }
}

// Each run that has something there holds a shared lock, so one that is alone can sweep up after those that were
// killed.
Result<Fd> MissingRoots::join_staging(const std::string& state) {
  if (staging_) return duplicate(staging_.get());
  if (state.empty()) return Errno{ENOENT};
  const std::string path = child_path(state, "missing-roots");
  ::mkdir(path.c_str(), S_IRWXU);
  Result<Fd> staging = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
  if (!staging) return staging;
  if (::flock(staging->get(), LOCK_EX | LOCK_NB) == 0) {
    for (const DirectoryEntry& left : list_directory(staging->get()).value_or({}))
      remove_tree(staging->get(), left.name);
  }
  if (::flock(staging->get(), LOCK_SH) < 0) return Errno::last();
  staging_ = std::move(*staging);
  return duplicate(staging_.get());
}

// Where this fails the user could not make the root either, and the command gets EACCES.
void MissingRoots::prepare(const std::string& root, const std::string& state) {
  std::string above(parent_path(root));
  while (is_missing(above)) above = parent_path(above);
  Result<Fd> parent = open_without_links(AT_FDCWD, above, O_PATH | O_DIRECTORY);
  if (!parent) return;
  // A rename stays within one mount, and a shared folder hands its group on to what is made in it.
  const bool hands_group_on = (stat_at(parent->get()).value_or({}).st_mode & S_ISGID) != 0;
  Result<Fd> staging = join_staging(state);
  if (staging && mount_of(*staging) == mount_of(*parent) && !hands_group_on) parent = std::move(staging);

  const std::string name = std::string(draft_prefix) + random_hex(16);
  const int place = parent->get();
  if (::mkdirat(place, name.c_str(), S_IRWXU) < 0) return;
  ::mkdirat(place, (name + "/folder").c_str(), S_IRWXU);
  Fd folder = open_without_links(place, name + "/folder", O_RDONLY | O_DIRECTORY).value_or({});
  Fd file = open_at(place, name + "/file", O_RDONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR).value_or({});
  waiting_.emplace(root, Waiting{std::move(*parent), name, std::move(folder), std::move(file)});
}

std::vector<int> MissingRoots::descriptors() const {
  std::vector<int> all;
  for (const auto& [root, waiting] : waiting_) all.insert(all.end(), {waiting.folder.get(), waiting.file.get()});
  return all;
}

std::vector<int> MissingRoots::descriptors(const FileTree& readable) const {
  std::vector<int> some;
  for (const auto& [root, waiting] : waiting_) {
    if (readable.match(root, EmptyDisk()).effect() == Effect::none) continue;
    some.insert(some.end(), {waiting.folder.get(), waiting.file.get()});
  }
  return some;
}

Status MissingRoots::make(const std::string& path, mode_t mode, pid_t in_mounts) {
  const auto lies_beyond = [&](const auto& one) { return is_within(one.first, path); };
  if (S_ISDIR(mode) ? std::ranges::none_of(waiting_, lies_beyond) : !waiting_.contains(path)) return Errno{EACCES};
  // Where the sandbox's mounts show only the way to the root, the command takes these folders for present.
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string above = path.substr(0, end);
    if (is_missing(above)) std::ignore = make_entry(above, S_IFDIR | S_IRWXU, in_mounts);
  }
  return make_entry(path, mode, in_mounts);
}

Status MissingRoots::make_entry(const std::string& path, mode_t mode, pid_t in_mounts) {
  const Result<Fd> parent = open_without_links(AT_FDCWD, std::string(parent_path(path)), O_PATH | O_DIRECTORY);
  if (!parent) return parent.error();
  const std::string name(base_name(path));
  const auto found = waiting_.find(path);
  if (found == waiting_.end()) return status_of(::mkdirat(parent->get(), name.c_str(), mode & ACCESSPERMS));

  const Waiting& waiting = found->second;
  const std::string source = waiting.name + (S_ISDIR(mode) ? "/folder" : "/file");
  const Fd& made = S_ISDIR(mode) ? waiting.folder : waiting.file;
  if (::renameat2(waiting.parent.get(), source.c_str(), parent->get(), name.c_str(), RENAME_NOREPLACE) < 0) {
    return Errno::last();
  }
  const mode_t inherited = stat_at(made.get()).value_or({}).st_mode & S_ISGID;
  ::fchmod(made.get(), (mode & ACCESSPERMS) | inherited);
  ::futimens(made.get(), nullptr);
  remove_tree(waiting.parent.get(), waiting.name);
  return in_mounts == 0 ? Status(Done{}) : mount_for_sandbox(in_mounts, path, made);
}

void MissingRoots::discard() {
  for (const auto& [root, waiting] : waiting_) remove_tree(waiting.parent.get(), waiting.name);
  waiting_.clear();
}

}  // namespace sbx
