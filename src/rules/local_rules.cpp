#include "rules/local_rules.h"

#include <algorithm>

#include "base/failure.h"
#include "base/path.h"
#include "rules/git/obeyed.h"
#include "rules/links.h"
#include "rules/protected_names.h"
#include "rules/rule_list.h"

namespace sbx {
namespace {

// Its `commondir` may be written later, and can then only name the folder two above.
GitLayout layout_of_new_pointer(const Resolution& target, Resolver& resolver) {
  const bool is_linked = folded(base_name(parent_path(target.path))) == "worktrees";
  return {.directory = target, .common = is_linked ? resolver.resolve(target.path, "../..") : target};
}

class Reader {
 public:
  Reader(std::string_view folder, const Location& location, const FilePolicy& policy)
      : folder_(folder), location_(location), policy_(policy), resolver_(folder_, location) {}

  void add_existing_repository(const std::string& git_directory) {
    obeyed_.add_repository(find_git_layout(resolver_, git_directory));
    add_obeyed(Effect::protect);
  }

  // Its own config is vetted, so only a pointer to another repository can add to what the user's config names.
  void add_new_repository() {
    const GitLayout found = find_git_layout(resolver_, child_path(folder_, ".git"));
    if (S_ISREG(found.dot_git.type) && !found.is_complete) throw Failure("cannot read " + found.dot_git.path);
    if (found.directory.path != found.dot_git.path) add_pointer(found.directory);
    add_obeyed(Effect::mirror);
  }

  std::optional<std::string> first_existing(const std::string& git_directory) {
    if (!git_directory.empty()) add_pointer(resolver_.resolve(git_directory));
    obeyed_.add_relative(policy_.named_by_git);
    if (!obeyed_.is_complete()) throw Failure("cannot read the config of " + git_directory);
    for (const auto& [place, role] : obeyed_.found()) {
      // A path that is absolute, or in the git directory, does not depend on the work tree.
      if (!place.links.empty() && is_inside(place.links.front())) return place.links.front();
      if ((place.exists() || !place.closed.empty()) && is_inside(place.path)) return place.path;
    }
    return std::nullopt;
  }

  template <class Names>
  void add_links(const Names& names) {
    const Result<std::vector<DirectoryEntry>> entries = list_directory(location_.base, location_.path);
    std::set<std::string, std::less<>> present;
    for (const DirectoryEntry& entry : entries.value_or({})) present.insert(lowercase(entry.name));
    const FileRule rule = default_protection("a link's target");
    for (const std::string_view name : names) {
      if (entries && !present.contains(name.substr(0, name.find('/')))) continue;
      if (contains(name, '*') || contains(policy_.lifted, child_path(folder_, name))) continue;
      const Resolution place = resolver_.resolve(folder_, name);
      if (!place.links.empty() && !is_within(folder_, place.path)) list_.restrict(rule, place);
      for (const Resolution& target : links_beneath(resolver_, place, Search::full)) list_.restrict(rule, target);
    }
  }

  std::shared_ptr<const LocalRules> finish() && {
    // A path that leaves the folder may be reached without passing through it, so no rule here could hold it.
    std::erase_if(rules_, [&](const FileRule& rule) {
      return !is_inside(rule.path) || (rule.path == folder_ && rule.effect == Effect::pin);
    });
    if (rules_.empty()) return nullptr;
    for (FileRule& rule : rules_) {
      rule.path.erase(0, folder_.size() + (folder_ == "/" ? 0 : 1));
      if (rule.path.empty()) rule.pattern = {"*"};
    }
    return std::make_shared<LocalRules>(std::move(rules_), std::move(main_work_tree_));
  }

 private:
  [[nodiscard]] bool is_inside(const std::string& path) const {
    return is_within(path, folder_) && !is_within(path, child_path(folder_, ".git"));
  }

  void add_pointer(const Resolution& target) {
    const GitLayout layout = layout_of_new_pointer(target, resolver_);
    obeyed_.add_repository(layout);
    if (base_name(layout.common.path) == ".git") main_work_tree_ = parent_path(layout.common.path);
  }

  void add_obeyed(Effect effect) {
    obeyed_.add_relative(policy_.named_by_git);
    if (!obeyed_.is_complete()) throw Failure("cannot read the git config of " + folder_);
    // A bare repository's own files are held as those of a new one are.
    const Strings in_place = {child_path(folder_, "hooks"), child_path(folder_, "config"),
                              child_path(folder_, "config.worktree")};
    const bool is_bare = !resolver_.resolve(folder_, ".git").exists();
    for (const auto& [place, role] : obeyed_.found()) {
      if (is_bare && place.links.empty() && contains(in_place, place.path)) continue;
      list_.restrict(default_protection("git's " + std::string(role), effect), place);
    }
  }

  std::string folder_;
  const Location& location_;
  const FilePolicy& policy_;
  Resolver resolver_;
  ObeyedPaths obeyed_{resolver_, folder_, policy_.home};
  std::vector<FileRule> rules_;
  RuleList list_{rules_};
  std::string main_work_tree_;
};

}  // namespace

std::shared_ptr<const LocalRules> read_local_rules(std::string_view folder, const Location& location, FolderKind kind,
                                                   const FilePolicy& policy) try {
  if (const Result<struct stat> info = stat_at(location.base, location.of(".")); !info && !info.failed_with(ENOENT)) {
    throw Failure("cannot search " + std::string(folder));
  }
  Reader reader(folder, location, policy);
  if (policy.git != GitMode::write) {
    if (kind.dot_git == Ownership::foreign) {
      reader.add_existing_repository(child_path(folder, ".git"));
    } else if (kind.dot_git == Ownership::own) {
      reader.add_new_repository();
    } else if (kind.holds_settings && repository_parts(location).make_a_repository()) {
      reader.add_existing_repository(std::string(folder));
    }
  }
  if (kind.dot_git == Ownership::foreign) {
    reader.add_links(policy.guarded_names);
  } else if (kind.holds_settings) {
    reader.add_links(protected_names().at_any_depth);
  }
  return std::move(reader).finish();
} catch (const Failure& failure) {
  auto rules = std::make_shared<LocalRules>(
      std::vector<FileRule>{{.pattern = {"*"}, .effect = Effect::protect, .origin = failure.what()}}, "");
  rules->is_complete = false;
  return rules;
}

std::optional<std::string> would_be_obeyed(std::string_view folder, const Location& location,
                                           const std::string& git_directory, const FilePolicy& policy) try {
  return Reader(folder, location, policy).first_existing(git_directory);
} catch (const Failure& failure) {
  return std::string("files that sbx cannot find (") + failure.what() + ")";
}

}  // namespace sbx
