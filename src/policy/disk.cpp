#include "policy/disk.h"

#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/path.h"
#include "base/text.h"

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

}  // namespace sbx
