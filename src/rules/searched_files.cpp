#include "rules/searched_files.h"

#include <algorithm>

#include "rules/file_tree.h"

namespace sbx {
namespace {

// The user means a command to have a file that they grant by name, or let it write.
bool rests_on_search(const FileTree& tree, const std::string& path) {
  const PathMatch match = tree.match(path, EmptyDisk());
  return match.effect() == Effect::read && (match.access->path != path || match.access->layer == 0);
}

}  // namespace

FileVersion version_of(const struct stat& file) {
  return {file.st_ino, file.st_size, file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
}

const SearchedFile* changed_since_search(const Policy& policy, const std::string& path, const struct stat& now) {
  const auto found = std::ranges::find(policy.tools.searched, path, &SearchedFile::path);
  if (found == policy.tools.searched.end() || found->version == version_of(now)) return nullptr;
  return rests_on_search(FileTree(policy.files), path) ? &*found : nullptr;
}

FilePolicy hiding(FilePolicy files, const std::vector<SearchedFile>& searched) {
  const FilePolicy before = files;
  const FileTree tree(before);
  for (const SearchedFile& file : searched) {
    if (!rests_on_search(tree, file.path)) continue;
    files.rules.push_back({.path = file.path, .kind = PathKind::credential, .origin = "settings with a secret"});
  }
  return files;
}

}  // namespace sbx
