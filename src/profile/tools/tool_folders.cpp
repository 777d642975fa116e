#include "profile/tools/tool_folders.h"

#include <dirent.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "profile/tools/circumstances.h"
#include "profile/tools/tool_variables.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

constexpr time_t day = 24 * 60 * 60;
constexpr time_t longest_unused = 30 * day;
constexpr int folder_flags = O_PATH | O_DIRECTORY | O_NOFOLLOW;

// The command can have put anything in the cache, so each step down refuses a link, and takes it away.
Result<Fd> make_beneath(const std::string& top, std::string_view folder) {
  Result<Fd> directory = open_at(AT_FDCWD, top, folder_flags);
  for (const std::string_view part : split(folder, '/')) {
    if (!directory) break;
    const std::string name(part);
    Result<Fd> inner = open_at(directory->get(), name, folder_flags);
    if (!inner) {
      if (read_link(directory->get(), name)) ::unlinkat(directory->get(), name.c_str(), 0);
      ::mkdirat(directory->get(), name.c_str(), S_IRWXU);
      inner = open_at(directory->get(), name, folder_flags);
    }
    directory = std::move(inner);
  }
  return directory;
}

std::string draft_name() { return ".sbx-" + random_hex(16); }

Status install(int folder, const std::string& draft, const std::string& name, Status made) {
  if (made) made = status_of(::renameat(folder, draft.c_str(), folder, name.c_str()));
  if (!made) ::unlinkat(folder, draft.c_str(), 0);
  return made;
}

bool has_text(int folder, const std::string& name, const std::string& text) {
  const Result<Fd> file = open_at(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (!file || !S_ISREG(stat_at(file->get()).value_or({}).st_mode)) return false;
  const Result<std::string> found = read_all(file->get(), text.size());
  return found && *found == text;
}

Status put_text(int folder, const std::string& name, const std::string& text) {
  if (has_text(folder, name, text)) return Done{};
  const std::string draft = draft_name();
  const Result<Fd> file = open_at(folder, draft, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  if (!file) return file.error();
  return install(folder, draft, name, write_all(file->get(), text));
}

Status put_link(int folder, const std::string& name, const std::string& target) {
  if (read_link(folder, name).value_or("") == target) return Done{};
  const std::string draft = draft_name();
  return install(folder, draft, name, status_of(::symlinkat(target.c_str(), folder, draft.c_str())));
}

time_t age_of(int folder, const std::string& name = {}) {
  const Result<struct stat> info = stat_at(folder, name);
  return info ? std::time(nullptr) - info->st_mtime : 0;
}

// A folder's time is that of its last use, to within a day. Returns whether this is the day's first.
bool store_copy(const std::string& store, const SettingsCopy& copy) {
  const std::string path(parent_path(copy.path));
  Result<Fd> folder = open_without_links(AT_FDCWD, path, folder_flags);
  const bool is_new = !folder;
  if (is_new) {
    std::ignore = make_directories(store);
    const Result<Fd> top = open_without_links(AT_FDCWD, store, folder_flags);
    if (top) ::mkdirat(top->get(), std::string(base_name(path)).c_str(), S_IRWXU);
    folder = open_without_links(AT_FDCWD, path, folder_flags);
  }
  const bool is_due = folder && age_of(folder->get()) > day;
  if (is_due) ::utimensat(folder->get(), ".", nullptr, 0);
  const Status written =
      folder ? put_text(folder->get(), std::string(base_name(copy.path)), copy.text) : folder.error();
  if (!written) {
    throw Failure("cannot write " + copy.path + ": " + error_text(written.error().code),
                  "it is a copy of your settings without their secrets; XDG_CACHE_HOME says where such copies go");
  }
  return is_new || is_due;
}

void store_copies(const Policy& policy) {
  const std::string& store = policy.places.settings;
  bool should_sweep = false;
  for (const SettingsCopy& copy : policy.tools.copies) should_sweep |= store_copy(store, copy);
  if (!should_sweep) return;
  const Result<Fd> top = open_without_links(AT_FDCWD, store, folder_flags);
  if (!top) return;
  for (const DirectoryEntry& entry : list_directory(top->get()).value_or({})) {
    const bool is_copy = parse_number<uint64_t>(entry.name, 16).has_value();
    if (is_copy && age_of(top->get(), entry.name) > longest_unused) remove_tree(top->get(), entry.name);
  }
}

// Runs with different settings share a cache, so the text lies there too: a link to one run's copy would fail another.
// The tool finds a link to this name, which tells sbx's files from the command's own.
std::string hidden_name(std::string_view name) { return '.' + std::string(name) + ".sbx"; }

void remove_stale_settings(const Policy& policy, const std::string& folder) {
  const Result<Fd> directory = open_without_links(AT_FDCWD, child_path(tool_cache(policy), folder), folder_flags);
  if (!directory) return;
  for (const DirectoryEntry& entry : list_directory(directory->get()).value_or({})) {
    const std::string path = child_path(folder, entry.name);
    if (entry.type != DT_LNK || read_link(directory->get(), entry.name).value_or("") != hidden_name(entry.name))
      continue;
    if (std::ranges::find(policy.tools.cached, path, &CachedSettings::path) != policy.tools.cached.end()) continue;
    ::unlinkat(directory->get(), entry.name.c_str(), 0);
    ::unlinkat(directory->get(), hidden_name(entry.name).c_str(), 0);
  }
}

void cache_settings(const Policy& policy) {
  for (const CachedSettings& cached : policy.tools.cached) {
    const Result<Fd> folder = make_beneath(tool_cache(policy), parent_path(cached.path));
    if (!folder) continue;
    const std::string name(base_name(cached.path));
    const Status made = cached.text ? put_text(folder->get(), hidden_name(name), *cached.text)
                                    : put_link(folder->get(), hidden_name(name), cached.original);
    const Result<struct stat> there = stat_at(folder->get(), name);
    if (made && (!there || S_ISLNK(there->st_mode))) std::ignore = put_link(folder->get(), name, hidden_name(name));
  }
}

// The matches beneath `from`, each with a slash in front.
Strings chosen_beneath(const std::string& from, const Tool::Link& link) {
  Strings paths;
  for (const std::string& match : from.empty() ? Strings() : matching_paths(from, link.each)) {
    const auto names_it = [&](const std::string& pattern) { return matches_wildcard(pattern, base_name(match)); };
    if (std::ranges::none_of(link.except, names_it)) paths.push_back(match.substr(from.size()));
  }
  return paths;
}

// A link to what the user has removed would keep the tool from installing it again.
void link_each(const std::string& cache, const Tool::Link& link, const std::string& from) {
  const std::string into = child_path(cache, link.into);
  const Strings wanted = chosen_beneath(from, link);
  std::set<std::string> missing(wanted.begin(), wanted.end());
  for (const std::string& path : chosen_beneath(into, link)) {
    const Result<std::string> target = read_link(AT_FDCWD, into + path);
    if (!target || !target->ends_with(path)) continue;  // the tool's own
    if (*target == from + path && missing.erase(path) > 0) continue;
    const Result<Fd> folder = open_without_links(AT_FDCWD, std::string(parent_path(into + path)), folder_flags);
    if (folder) ::unlinkat(folder->get(), std::string(base_name(path)).c_str(), 0);
  }
  for (const std::string& path : missing) {
    const Result<Fd> folder = make_beneath(cache, link.into + std::string(parent_path(path)));
    const std::string name(base_name(path));
    if (folder) std::ignore = status_of(::symlinkat((from + path).c_str(), folder->get(), name.c_str()));
  }
}

// The tool may change its copy. A second one beside it tells when the user's file has changed since.
void copy_each(const std::string& cache, const Tool::Link& copy, const std::string& from, const Circumstances& here) {
  for (const std::string& path : chosen_beneath(from, copy)) {
    const std::optional<std::string> text = here.content_of(from + path);
    const Result<Fd> folder = text ? make_beneath(cache, copy.into + std::string(parent_path(path))) : Errno{ENOENT};
    const std::string name(base_name(path));
    if (!folder || (stat_at(folder->get(), name) && has_text(folder->get(), hidden_name(name), *text))) continue;
    if (put_text(folder->get(), name, *text)) std::ignore = put_text(folder->get(), hidden_name(name), *text);
  }
}

void fill_cache(const Tool& tool, const Policy& policy, const Environment& outside) {
  const std::string& cache = tool_cache(policy);
  const Circumstances here(tool, policy, outside, outside);
  const auto source_of = [&](const Tool::Link& link) {
    return here.hold(link.when) ? here.filled(link.from).value_or("") : "";
  };
  for (const Tool::Link& link : tool.links) link_each(cache, link, source_of(link));
  for (const Tool::Link& copy : tool.copies) copy_each(cache, copy, source_of(copy), here);
}

}  // namespace

void prepare_tool_folders(const Policy& policy, const Environment& outside) {
  const std::string& cache = tool_cache(policy);
  for (const auto& [name, value] : policy.environment.set) {
    if (value.starts_with(cache_prefix) && !contains(split(value, '/'), "..")) {
      std::ignore = make_beneath(cache, value.substr(cache_prefix.size()));
    }
  }
  store_copies(policy);
  if (policy.files.unrestricted || policy.unconfined || cache.empty()) return;
  for (const Tool* tool : known_tools(policy.tools)) {
    for (const Tool::Settings& entry : tool->settings) {
      if (entry.copy_into.empty()) continue;
      remove_stale_settings(policy, entry.copy_into);
      // The path may be a folder of settings.
      remove_stale_settings(policy, child_path(entry.copy_into, base_name(entry.paths.back())));
    }
    fill_cache(*tool, policy, outside);
  }
  cache_settings(policy);
}

}  // namespace sbx
