#include "monitor/audit/advice.h"

#include <algorithm>
#include <deque>
#include <filesystem>

#include "base/files.h"
#include "base/path.h"
#include "profile/tools/tool_files.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

constexpr std::string_view system_roots = "/bin /boot /dev /etc /lib /opt /proc /run /sbin /sys /usr /var";
constexpr std::string_view shared_by_all_programs = ".cache .config .local .local/share .local/state";

bool is_work_tree(const std::string& folder) {
  return static_cast<bool>(stat_at(AT_FDCWD, child_path(folder, ".git")));
}

// It looks only at the nearest entries, which is enough for ~/code/app and ~/src/host/owner/app.
bool holds_projects(const std::string& top) {
  namespace fs = std::filesystem;
  int entries_left = 256;
  std::error_code ignored;
  for (std::deque<std::string> folders{top}; !folders.empty(); folders.pop_front()) {
    for (fs::directory_iterator entry(folders.front(), ignored); entry != fs::directory_iterator();
         entry.increment(ignored)) {
      if (--entries_left < 0) return false;
      if (entry->is_symlink(ignored) || !entry->is_directory(ignored)) continue;
      if (is_work_tree(entry->path())) return true;
      folders.push_back(entry->path());
    }
  }
  return false;
}

}  // namespace

// Empty if a grant on it is narrow enough.
std::string_view AdviceFilter::breadth_of(const std::string& path, bool writes) const {
  const std::string& home = policy_.files.home;
  const std::string& workspace = policy_.files.workspace;
  if (path == "/" || (writes && contains(split(system_roots, ' '), path))) return "a part of the system";
  const auto closes_it = [&](const FileRule& rule) { return rule.kind == PathKind::closed && rule.path == path; };
  if (is_within(home, path) || std::ranges::any_of(policy_.files.rules, closes_it)) return "a whole home";
  const auto is_it = [&](std::string_view folder) { return path == child_path(home, folder); };
  if (std::ranges::any_of(split(shared_by_all_programs, ' '), is_it)) return "every program's files";
  if (is_within(path, workspace) || is_work_tree(path)) return {};
  return is_within(workspace, path) || holds_projects(path) ? "a folder of projects" : "";
}

// By the tools' files, since a store that is missing or lies in the closed home may have no rule.
bool AdviceFilter::is_credential(const std::string& path) {
  if (!credentials_) {
    credentials_.emplace();
    Resolver resolver;
    for (const Tool* tool : known_tools(policy_.tools)) {
      for (const std::string& key : tool->credentials) {
        for (const ToolPath& one : tool_paths(*tool, key, outside_, policy_.places)) {
          if (can_hold_credentials(one.path, policy_)) credentials_->push_back(resolver.resolve(one.path).path);
        }
      }
    }
  }
  return std::ranges::any_of(*credentials_, [&](const std::string& store) { return is_within(path, store); });
}

void AdviceFilter::apply(Denial& denial) {
  const Strings& flags = denial.allow_with;
  for (size_t index = 1; index < flags.size(); ++index) {
    const bool writes = flags[index - 1] == "--write";
    if (!writes && flags[index - 1] != "--read") continue;
    const std::string& path = flags[index];
    std::string_view breadth = breadth_of(path, writes);
    if (denial.subject == Denial::Subject::credential || is_credential(path)) {
      denial.subject = Denial::Subject::credential;
      denial.sensitive = true;
      if (breadth.empty() && !S_ISREG(stat_at(AT_FDCWD, path).value_or({}).st_mode)) breadth = "a store of keys";
    }
    if (breadth.empty()) continue;
    denial.rule += " (a grant would open " + std::string(breadth) + ')';
    denial.allow_with.clear();
  }
}

}  // namespace sbx
