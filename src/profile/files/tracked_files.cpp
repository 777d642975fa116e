#include "profile/files/tracked_files.h"

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/file_rules.h"
#include "rules/file_tree.h"
#include "rules/git/index.h"
#include "rules/git/layout.h"

namespace sbx {
namespace {

constexpr size_t most_named = 3;
constexpr int deepest_submodule = 8;

bool reaches_into(const FileRule& rule, std::string_view top) {
  return is_within(rule.path, top) || (!rule.pattern.empty() && is_within(top, rule.path));
}

// The last name of each rule. A path with none of them needs no decision, which spares nearly all of a large index.
class LastNames {
 public:
  void add(const FileRule& rule) {
    const auto last = std::find_if(rule.pattern.rbegin(), rule.pattern.rend(), [](auto& name) { return name != "**"; });
    const std::string_view name = last == rule.pattern.rend() ? base_name(rule.path) : *last;
    (contains(name, '*') ? wildcards_ : literal_).insert(name);
  }

  [[nodiscard]] bool has_one_of(std::string_view path) const {
    while (!path.empty()) {
      const std::string_view name = base_name(path);
      const auto matches = [&](std::string_view wildcard) { return matches_wildcard(wildcard, name); };
      if (literal_.contains(name) || std::ranges::any_of(wildcards_, matches)) return true;
      path.remove_suffix(std::min(name.size() + 1, path.size()));
    }
    return false;
  }

 private:
  std::set<std::string_view> literal_, wildcards_;
};

class IndexSearch {
 public:
  IndexSearch(const Policy& policy, std::vector<const FileRule*> hiding)
      : policy_(policy), hiding_(std::move(hiding)), tree_(policy.files), disk_(policy.places.state) {
    for (const FileRule* rule : hiding_) names_.add(*rule);
  }

  void look_in(const std::string& top, int depth) {
    const bool is_all_hidden = is_hidden(top);
    const auto matters = [&](const FileRule* rule) { return reaches_into(*rule, top); };
    if (depth > deepest_submodule || (!is_all_hidden && std::ranges::none_of(hiding_, matters))) return;
    const GitLayout layout = find_git_layout(resolver_, child_path(top, ".git"));
    if (!layout.directory.exists() || !seen_.insert(layout.directory.path).second) return;
    if (is_hidden(resolver_.resolve(layout.common.path, "objects").path)) return;

    const auto visit = [&](const IndexEntry& entry) {
      if (found_.size() > most_named) return;
      if (entry.is_submodule()) {
        look_in(resolver_.resolve(top, entry.path).path, depth + 1);
      } else if ((is_all_hidden || names_.has_one_of(entry.path)) && is_hidden(child_path(top, entry.path))) {
        found_.insert(child_path(top, entry.path));
      }
    };
    const size_t size = git_hash_size(layout);
    const std::string shared = read(child_path(layout.directory.path, "index"), size, visit);
    if (!shared.empty()) read(child_path(layout.directory.path, shared), size, visit);
  }

  [[nodiscard]] std::string notice() const {
    if (found_.empty()) {
      return unreadable_.empty() ? "" : "cannot read " + unreadable_ + " to tell whether git tracks a hidden file";
    }
    Strings names;
    const std::string prefix = policy_.files.workspace + '/';
    for (const std::string& path : found_) {
      const std::string name = path.starts_with(prefix) ? path.substr(prefix.size()) : path;
      names.push_back(names.size() < most_named ? shell_quote(name) : "and more");
    }
    return "hidden, but tracked by git and so readable from its objects: " + join(names, ", ");
  }

 private:
  [[nodiscard]] bool is_hidden(const std::string& path) const {
    return tree_.match(path, disk_).effect() == Effect::none;
  }

  std::string read(const std::string& file, size_t size, const std::function<void(const IndexEntry&)>& visit) {
    const Result<std::string> bytes = read_file(AT_FDCWD, file, largest_index);
    const std::optional<std::string> shared = bytes ? read_index(*bytes, size, visit) : std::nullopt;
    if (!shared && !bytes.failed_with(ENOENT)) unreadable_ = file;
    return shared.value_or("");
  }

  const Policy& policy_;
  std::vector<const FileRule*> hiding_;
  const FileTree tree_;
  const PathDisk disk_;
  Resolver resolver_;
  LastNames names_;
  std::set<std::string> seen_, found_;
  std::string unreadable_;
};

}  // namespace

std::string tracked_files_notice(const Policy& policy, int built_in_layers) {
  std::vector<const FileRule*> hiding;
  for (const FileRule& rule : policy.files.rules) {
    const bool is_asked_for =
        rule.kind == PathKind::plain || (rule.kind == PathKind::credential && rule.layer > built_in_layers);
    if (rule.effect == Effect::none && is_asked_for) hiding.push_back(&rule);
  }
  if (hiding.empty()) return {};
  const std::string top = work_tree_top(policy.files.workspace);
  const auto overlaps = [&](const FileRule* rule) { return is_within(rule->path, top) || is_within(top, rule->path); };
  if (top.empty() || std::ranges::none_of(hiding, overlaps)) return {};
  IndexSearch search(policy, std::move(hiding));
  search.look_in(top, 0);
  return search.notice();
}

}  // namespace sbx
