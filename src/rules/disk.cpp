#include "rules/disk.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"
#include "rules/local_rules.h"

namespace sbx {
namespace {

// Characters that Unicode folds to ASCII.
struct Folding {
  std::string_view from, to;
};
constexpr auto foldings = std::to_array<Folding>({
    {"\u212a", "k"},
    {"\u017f", "s"},
    {"\u00df", "ss"},
    {"\u1e9e", "ss"},
    {"\ufb00", "ff"},
    {"\ufb01", "fi"},
    {"\ufb02", "fl"},
    {"\ufb05", "st"},
    {"\ufb03", "ffi"},
    {"\ufb04", "ffl"},
    {"\ufb06", "st"},
    {"\u0131", "i"},
});

bool is_ascii(char c) { return (c & 0x80) == 0; }

}  // namespace

std::string folded(std::string_view name) {
  name = name.substr(0, name.find_last_not_of(". ") + 1);  // FAT and NTFS drop these
  if (std::ranges::all_of(name, is_ascii)) return lowercase(name);
  // Every other character is dropped, which covers accents, other alphabets and invisible characters alike.
  std::string result;
  for (; !name.empty(); name.remove_prefix(1)) {
    if (is_ascii(name.front())) result += name.front();
    for (const Folding& folding : foldings) {
      if (name.starts_with(folding.from)) result += folding.to;
    }
  }
  return lowercase(result);
}

bool directory_ignores_case(int base, const std::string& path) {
  const Result<Fd> directory = open_at(base, path, O_RDONLY | O_DIRECTORY);
  if (!directory) return !directory.failed_with(ENOENT);
  int flags = 0;
  if (::ioctl(directory->get(), FS_IOC_GETFLAGS, &flags) == 0 && (flags & FS_CASEFOLD_FL) != 0) return true;

  // Shared folders have no such flag: look for an entry under a spelling that the listing lacks.
  const Result<std::vector<DirectoryEntry>> entries = list_directory(directory->get());
  if (!entries) return true;
  for (const DirectoryEntry& entry : *entries) {
    std::string other = entry.name;
    for (char& c : other) {
      if ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') c ^= 0x20;
    }
    if (other == entry.name) continue;
    if (std::ranges::find(*entries, other, &DirectoryEntry::name) != entries->end()) return false;
    if (stat_at(directory->get(), other)) return true;
    if (stat_at(directory->get(), entry.name)) return false;
  }
  // Nothing to try here. The parent tells, if it is on the same file system.
  const Result<struct stat> self = stat_at(directory->get());
  const Result<struct stat> parent = stat_at(directory->get(), "..");
  if (!self || !parent) return true;
  return self->st_dev == parent->st_dev && !same_file(*self, *parent) && directory_ignores_case(directory->get(), "..");
}

bool RepositoryParts::add(std::string_view name) {
  bool* const part = name == "head"        ? &head
                     : name == "objects"   ? &objects
                     : name == "refs"      ? &refs
                     : name == "commondir" ? &common_directory
                     : name == "worktrees" ? &worktrees
                                           : nullptr;
  if (part != nullptr) *part = true;
  return part != nullptr;
}

RepositoryParts repository_parts(const Location& folder) {
  const auto has = [&](std::string_view name, bool may_be_folder) {
    const Result<struct stat> entry = stat_at(folder.base, folder.of(name));
    return entry ? may_be_folder || !S_ISDIR(entry->st_mode)
                 : !entry.failed_with(ENOENT) && !entry.failed_with(ENOTDIR);
  };
  RepositoryParts parts{.head = has("HEAD", false), .objects = has("objects", true), .refs = has("refs", true)};
  parts.common_directory = has("commondir", false);
  parts.worktrees = (parts.objects || parts.refs) && has("worktrees", true);  // else no one more part would do
  return parts;
}

Ownership PathDisk::ownership(std::string_view directory, const std::string& name) const {
  const Result<std::string> identity = birth_identity(AT_FDCWD, child_path(directory, name));
  if (identity.failed_with(ENOENT) || identity.failed_with(ENOTDIR)) return Ownership::absent;
  const bool recorded =
      identity && !state_.empty() && stat_at(AT_FDCWD, child_path(child_path(state_, repository_records), *identity));
  return recorded ? Ownership::own : Ownership::foreign;
}

bool PathDisk::ignores_case(std::string_view directory) const {
  return directory_ignores_case(AT_FDCWD, std::string(directory));
}

RepositoryParts PathDisk::parts(std::string_view directory, Intent /*intent*/) const {
  return repository_parts({AT_FDCWD, std::string(directory)});
}

bool PathDisk::is_new(std::string_view directory) const {
  return stat_at(AT_FDCWD, std::string(directory)).failed_with(ENOENT);
}

std::shared_ptr<const LocalRules> PathDisk::local_rules(std::string_view directory, FolderKind kind,
                                                        const FilePolicy& policy) const {
  return is_new(directory) ? nullptr : read_local_rules(directory, {AT_FDCWD, std::string(directory)}, kind, policy);
}

}  // namespace sbx
