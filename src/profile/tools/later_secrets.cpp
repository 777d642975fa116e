#include "profile/tools/later_secrets.h"

#include <algorithm>

#include "base/files.h"
#include "profile/secrets/scrubbing.h"
#include "profile/tools/tool_files.h"
#include "rules/searched_files.h"

namespace sbx {

bool has_gained_secret(const Policy& policy, const std::string& path, int file) {
  const struct stat now = stat_at(file).value_or({});
  if (changed_since_search(policy, path, now) == nullptr) return false;
  if (!S_ISREG(now.st_mode)) return true;
  const Result<std::string> text = read_file(AT_FDCWD, descriptor_path(file), largest_settings);
  return !text || std::ranges::any_of(policy.tools.searched, [&](const SearchedFile& one) {
    return one.path == path && without_secrets(one.format, *text) != *text;
  });
}

void hide_gained_secrets(Policy& policy) {
  std::vector<SearchedFile> gained;
  std::ranges::copy_if(policy.tools.searched, std::back_inserter(gained), [&](const SearchedFile& one) {
    const Result<Fd> file = open_without_links(AT_FDCWD, one.path, O_PATH);
    return file && has_gained_secret(policy, one.path, file->get());
  });
  if (!gained.empty()) policy.files = hiding(std::move(policy.files), gained);
}

}  // namespace sbx
