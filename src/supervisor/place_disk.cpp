#include "supervisor/place_disk.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"

namespace sbx {

Fd PlaceDisk::find_parent() const {
  Result<Fd> parent = S_ISDIR(place_.info.st_mode) ? open_at(place_.file.get(), "..", O_PATH) : Errno{ENOTDIR};
  if (parent) return std::move(*parent);
  parent = open_without_links(AT_FDCWD, std::string(parent_path(place_.path)), O_PATH);
  if (!parent) return {};
  const Result<struct stat> entry = stat_at(parent->get(), std::string(base_name(place_.path)));
  return (entry && same_file(*entry, place_.info)) || place_.is_unlinked() ? std::move(*parent) : Fd();
}

Location PlaceDisk::ancestor(std::string_view directory) const {
  if (!place_.names_entry() && !found_parent_) found_parent_ = find_parent();
  Location found{found_parent_ ? found_parent_->get() : place_.parent.get(), "."};
  // The folder of a file that has been deleted may be gone too, and then there is nothing to go by but the path.
  if (found.base < 0 && place_.is_unlinked()) return {AT_FDCWD, std::string(directory)};
  for (auto up = parent_path(place_.path); up.size() > directory.size(); up = parent_path(up)) found.path += "/..";
  return found;
}

Ownership PlaceDisk::ownership(std::string_view directory, const std::string& name) const {
  const Location folder = ancestor(directory);
  return repositories_.ownership({folder.base, folder.of(name)},
                                 name == "." ? std::string(directory) : child_path(directory, name));
}

bool PlaceDisk::ignores_case(std::string_view directory) const {
  const Location folder = ancestor(directory);
  return directory_ignores_case(folder.base, folder.path);
}

RepositoryParts PlaceDisk::parts(std::string_view directory, Intent intent) const {
  const Location folder = ancestor(directory);
  locks_.hold_parts(folder, intent);
  return repository_parts(folder);
}

bool PlaceDisk::is_new(std::string_view directory) const { return folders_.is_new(ancestor(directory)); }

std::shared_ptr<const LocalRules> PlaceDisk::local_rules(std::string_view directory, FolderKind kind,
                                                         const FilePolicy& policy) const {
  return folders_.local_rules(directory, ancestor(directory), kind, policy);
}

}  // namespace sbx
