#include "journal/store/tree.h"

#include <algorithm>

#include "base/path.h"
#include "journal/recording/copying.h"

namespace sbx::journal {

bool is_plain_path_within(std::string_view path, const Strings& roots) {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string_view::npos; };
  return path.starts_with('/') && !path.ends_with('/') && !path.ends_with("/.") && !path.ends_with("/..") &&
         !has("//") && !has("/./") && !has("/../") && path.find('\0') == std::string_view::npos &&
         std::ranges::any_of(roots, [&](const std::string& root) { return is_within(path, root); });
}

Tree::~Tree() {
  while (!lifted_.empty()) release(std::string(lifted_.rbegin()->first));
}

Result<State> Tree::state(const std::string& path) {
  const Result<int> parent = folder(parent_path(path));
  if (parent.failed_with(ENOENT) || parent.failed_with(ENOTDIR) || parent.failed_with(ELOOP)) return State{};
  Result<State> found = parent ? state_at(*parent, std::string(base_name(path))) : parent.error();
  if (const auto own = lifted_.find(path); found && own != lifted_.end()) found->mode = own->second;
  return found;
}

Result<Fd> Tree::open_file(const std::string& path) {
  const Result<int> parent = folder(parent_path(path));
  if (!parent) return parent.error();
  const std::string name(base_name(path));
  if (is_plain_path_within(path, forced_)) return open_despite_mode(*parent, name);
  return open_at(*parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
}

Result<std::vector<DirectoryEntry>> Tree::list(const std::string& path) {
  const Result<int> opened = folder(path);
  if (!opened) return opened.error();
  lift(*opened, path, S_IRUSR | S_IXUSR);
  return list_directory(*opened);
}

Result<int> Tree::writable_parent(const std::string& path) {
  const Result<int> parent = folder(parent_path(path));
  if (parent && !std::exchange(last_is_writable_, true)) lift(*parent, last_path_, S_IWUSR | S_IXUSR);
  return parent;
}

void Tree::release(const std::string& folder) {
  if (const auto lifted = lifted_.extract(folder)) {
    const Result<Fd> opened = open_without_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
    if (opened) ::chmod(descriptor_path(opened->get()).c_str(), lifted.mapped() & ALLPERMS);
  }
  if (is_within(last_path_, folder)) last_.reset();
}

Result<int> Tree::folder(std::string_view path) {
  if (last_ && path == last_path_) return last_.get();
  Result<Fd> opened = open_without_links(AT_FDCWD, child_path(path, "."), O_PATH | O_DIRECTORY);
  if (opened.failed_with(EACCES) || opened.failed_with(ENAMETOOLONG)) opened = walk_to(path);
  if (!opened) return opened.error();
  last_ = std::move(*opened);
  last_path_ = path;
  last_is_writable_ = false;
  return last_.get();
}

Result<Fd> Tree::walk_to(std::string_view path) {
  Result<Fd> here = open_at(AT_FDCWD, "/", O_PATH);
  for (const std::string_view name : split(path, '/')) {
    if (here) here = open_at(here->get(), std::string(name), O_PATH | O_DIRECTORY | O_NOFOLLOW);
    if (here) lift(here->get(), path.substr(0, name.end() - path.begin()), S_IXUSR);
  }
  return here;
}

void Tree::lift(int folder, std::string_view path, mode_t needed) {
  const Result<struct stat> info = stat_at(folder);
  if (!info || (info->st_mode & needed) == needed || !is_plain_path_within(path, forced_)) return;
  if (::chmod(descriptor_path(folder).c_str(), info->st_mode | S_IRWXU) == 0) lifted_.emplace(path, info->st_mode);
}

}  // namespace sbx::journal
