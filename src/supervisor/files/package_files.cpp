#include "supervisor/files/package_files.h"

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "journal/recording/copying.h"
#include "rules/protected_names.h"

namespace sbx {
namespace {

// A folder that cannot be listed may hold anything.
bool may_hold_linked_file(int directory, const std::string& name, size_t levels_left) {
  const Result<struct stat> info = stat_at(directory, name);
  if (!info) return !info.failed_with(ENOENT);
  if (!S_ISDIR(info->st_mode)) return S_ISREG(info->st_mode) && info->st_nlink > 1;
  const Result<Fd> folder = open_at(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (!folder || levels_left == 0) return true;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(folder->get());
  return !entries || std::ranges::any_of(*entries, [&](const DirectoryEntry& one) {
    return may_hold_linked_file(folder->get(), one.name, levels_left - 1);
  });
}

Status fill_with_copy(const FileSystem& file_system, int copy, const Entry& entry) {
  const Result<Fd> original = file_system.open(entry.file.get(), {}, O_RDONLY);
  if (!original) return original.error();
  const Status copied = journal::copy_content(original->get(), copy, entry.info.st_size, entry.info.st_size);
  if (!copied) return copied;
  const std::array<timespec, 2> times{entry.info.st_atim, entry.info.st_mtim};
  ::futimens(copy, times.data());
  return status_of(::fchmod(copy, entry.info.st_mode & ACCESSPERMS));
}

}  // namespace

bool is_in_dependency_folder(const std::string& path, const PathMatch& match, const FilePolicy& policy) {
  if (!match.is_in_writable_tree()) return false;
  const size_t above = is_within(path, policy.workspace) ? policy.workspace.size() : match.access->path.rfind('/');
  const std::string beneath = folded(std::string_view(path).substr(std::min(above, path.size())));
  const std::vector<std::string_view> names = split(beneath, '/');
  return std::ranges::any_of(protected_names().dependency_folders,
                             [&](std::string_view name) { return contains(names, folded(name)); });
}

bool has_other_names(const Entry& entry) {
  if (!S_ISREG(entry.info.st_mode)) return false;
  return entry.info.st_nlink > 1 || (entry.info.st_nlink == 1 && !entry.parent && entry.is_unlinked());
}

bool brings_linked_file(int directory, const std::string& name) {
  return may_hold_linked_file(directory, name, deepest_change);
}

Status replace_with_copy(const FileSystem& file_system, Entry& entry) {
  const int folder = entry.parent.get();
  // A write that would fail anyway leaves the link as it is.
  if (::access(descriptor_path(entry.file.get()).c_str(), W_OK) < 0 && errno != EROFS) return Errno::last();
  if (!same_file(stat_at(folder, entry.name).value_or({}), entry.info)) return Errno{ESTALE};
  const std::string draft = std::string(draft_prefix) + "copy-" + std::to_string(entry.info.st_ino);
  std::ignore = file_system.remove(folder, draft);  // one that a killed supervisor left
  const Result<Fd> copy = file_system.open(folder, draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (!copy) return copy.error();
  Result<Fd> held = open_at(AT_FDCWD, descriptor_path(copy->get()), O_PATH);
  Status done = held ? fill_with_copy(file_system, copy->get(), entry) : held.error();
  if (done) {
    const Status tried = status_of(::renameat(folder, draft.c_str(), folder, entry.name.c_str()));
    done = file_system.complete(tried, {FileCall::Verb::rename, entry.name, draft}, folder, folder);
  }
  if (!done) {
    std::ignore = file_system.remove(folder, draft);
    return done;
  }
  entry.file = std::move(*held);
  return status_of(::fstat(entry.file.get(), &entry.info));
}

}  // namespace sbx
