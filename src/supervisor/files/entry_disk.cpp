#include "supervisor/files/entry_disk.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/owned_objects.h"

namespace sbx {

Fd EntryDisk::find_parent() const {
  Result<Fd> parent = S_ISDIR(entry_.info.st_mode) ? open_at(entry_.file.get(), "..", O_PATH) : Errno{ENOTDIR};
  if (parent) return std::move(*parent);
  parent = open_without_links(AT_FDCWD, std::string(parent_path(entry_.path)), O_PATH);
  if (!parent) return {};
  const Result<struct stat> present = stat_at(parent->get(), std::string(base_name(entry_.path)));
  return (present && same_file(*present, entry_.info)) || entry_.is_unlinked() ? std::move(*parent) : Fd();
}

Location EntryDisk::ancestor(std::string_view directory) const {
  if (!entry_.names_entry() && !found_parent_) found_parent_ = find_parent();
  Location found{found_parent_ ? found_parent_->get() : entry_.parent.get(), "."};
  // The folder of a file that has been deleted may be gone too, and then there is nothing to go by but the path.
  if (found.base < 0 && entry_.is_unlinked()) return {AT_FDCWD, std::string(directory)};
  for (auto up = parent_path(entry_.path); up.size() > directory.size(); up = parent_path(up)) found.path += "/..";
  return found;
}

Ownership EntryDisk::ownership(std::string_view directory, const std::string& name) const {
  const Location folder = ancestor(directory);
  return repositories_.ownership({folder.base, folder.of(name)},
                                 name == "." ? std::string(directory) : child_path(directory, name));
}

bool EntryDisk::ignores_case(std::string_view directory) const {
  const Location folder = ancestor(directory);
  return directory_ignores_case(folder.base, folder.path);
}

RepositoryParts EntryDisk::parts(std::string_view directory, Intent intent) const {
  const Location folder = ancestor(directory);
  locks_.hold_parts(folder, intent);
  return repository_parts(folder);
}

bool EntryDisk::is_new(std::string_view directory) const { return folders_.is_new(ancestor(directory)); }

std::shared_ptr<const LocalRules> EntryDisk::local_rules(std::string_view directory, FolderKind kind,
                                                         const FilePolicy& policy) const {
  if (!parent_identity_) {
    const Location parent = ancestor(parent_path(entry_.path));
    parent_identity_ = identity_of(parent.base, parent.path);
  }
  return folders_.local_rules(directory, ancestor(directory), kind, policy, subtree_, *parent_identity_);
}

}  // namespace sbx
