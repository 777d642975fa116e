#include "rules/resolver.h"

#include <vector>

#include "base/path.h"

namespace sbx {
namespace {

constexpr size_t most_links = 40;  // the kernel's limit

// The next name to visit is at the back.
void push_names(std::vector<std::string_view>& pending, std::string_view path) {
  while (!path.empty()) {
    const std::string_view name = base_name(path);
    if (!name.empty() && name != ".") pending.push_back(name);
    path.remove_suffix(std::min(name.size() + 1, path.size()));
  }
}

}  // namespace

Location Resolver::locate(const std::string& path) const {
  if (anchor_.empty() || !is_within(path, anchor_)) return {AT_FDCWD, path};
  return {at_anchor_.base, at_anchor_.of(std::string_view(path).substr(anchor_.size()))};
}

const Resolver::Entry& Resolver::look_up(const std::string& path) {
  const auto [known, is_new] = entries_.try_emplace(path);
  Entry& entry = known->second;
  if (!is_new) return entry;
  if (is_within(anchor_, path)) return entry = {.type = S_IFDIR};
  const Location at = locate(path);
  const Result<struct stat> info = stat_at(at.base, at.path);
  if (!info) return entry = {.error = info.error().code};
  if (!S_ISLNK(info->st_mode)) return entry = {.type = info->st_mode & S_IFMT};
  const Result<std::string> target = read_link(at.base, at.path);
  return entry = target ? Entry{.type = S_IFLNK, .target = *target} : Entry{.error = target.error().code};
}

Resolution Resolver::resolve(std::string_view base, std::string_view path) {
  std::vector<std::string_view> pending;
  pending.reserve(16);
  push_names(pending, path);
  if (!path.starts_with('/')) push_names(pending, base);

  Resolution result{.path = "/", .type = S_IFDIR};
  std::string& here = result.path;
  size_t missing = 0;  // how many of the last names in `here` are not there
  while (!pending.empty()) {
    const std::string_view name = pending.back();
    pending.pop_back();
    if (name == "..") {
      if (!is_within(base, here)) result.detours.push_back(here);
      here.resize(parent_path(here).size());
      if (missing > 0) --missing;
      result.type = missing == 0 ? S_IFDIR : 0;
      continue;
    }
    const size_t parent_size = here.size();
    if (parent_size > 1) here += '/';
    here += name;
    result.per_process |= here == "/proc/self" || here == "/proc/thread-self";
    const bool reachable = S_ISDIR(result.type) && !result.per_process;
    const Entry* entry = reachable ? &look_up(here) : nullptr;
    result.type = reachable ? entry->type : 0;
    if (reachable && entry->error == EACCES) result.closed = here.substr(0, parent_size);
    if (S_ISLNK(result.type) && result.links.size() == most_links) result.type = 0;
    if (!result.exists()) ++missing;
    if (!reachable || !S_ISLNK(result.type)) continue;

    result.links.push_back(here);
    if (pending.empty()) result.final_links.push_back(here);
    here.resize(entry->target.starts_with('/') ? 1 : parent_size);
    result.type = S_IFDIR;
    push_names(pending, entry->target);
  }
  return result;
}

}  // namespace sbx
