#include <algorithm>

#include "base/path.h"
#include "rules/file_tree.h"
#include "rules/local_rules.h"
#include "rules/protected_names.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

// The rules that no policy lists.
struct ImpliedRules {
  FileRule everything{.path = "/", .effect = Effect::write, .kind = PathKind::unguarded, .origin = "no file rules"};
  FileRule no_new_repository{.path = ".git", .effect = Effect::protect, .origin = "no new repositories"};
  FileRule no_shared_repository{
      .path = ":tmp", .effect = Effect::protect, .origin = "git would obey a repository here in every folder beneath"};
  FileRule no_short_name{.path = "*~N",
                         .kind = PathKind::own,
                         .layer = FileRule::ceiling,
                         .origin = "a short name can stand for any file"};
  FileRule too_deep{.path = "the depth limit",
                    .effect = Effect::protect,
                    .origin = "nothing changes more than " + std::to_string(deepest_change) + " folders down"};
  FileRule draft{.path = std::string(draft_prefix) + '*', .effect = Effect::protect, .origin = "sbx"};
};

const ImpliedRules& implied() {
  static const ImpliedRules rules;
  return rules;
}

bool protects_beneath(const RuleNode& node) {
  const auto protects = [](const RuleNode* child) {
    const auto is_protection = [](const FileRule* rule) { return rule->effect == Effect::protect; };
    return child != nullptr && (std::ranges::any_of(child->rules, is_protection) || protects_beneath(*child));
  };
  return std::ranges::any_of(node.literal, [&](const auto& child) { return protects(child.second); }) ||
         std::ranges::any_of(node.wildcards, protects) || protects(node.any_depth);
}

// Such as GIT~1, by which FAT and NTFS also know a file that has a longer name.
bool may_be_short_name(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  const size_t tilde = stem.rfind('~');
  return stem.size() <= 8 && tilde != std::string_view::npos && parse_number<unsigned>(stem.substr(tilde + 1));
}

bool has_child_like(const RuleNode& node, const std::string& fold) {
  return node.literal.contains(fold) || std::ranges::any_of(node.wildcards, [&](const RuleNode* child) {
           const char first = child->name.front();  // this runs for every name of every change
           return (first == '*' || fold.starts_with(first)) && matches_wildcard(child->name, fold);
         });
}

}  // namespace

// Follows a path one name at a time, keeping every node that it can still be under.
class FileTree::Walk {
 public:
  Walk(const FileTree& tree, std::string_view path, const Disk& disk, Operation operation)
      : tree_(tree),
        path_(path),
        disk_(disk),
        operation_(operation),
        guarded_names_(only_reads(operation) ? nullptr : &tree.names_in_work_tree()) {}

  PathMatch finish() && {
    here_ = "/";
    enter({&tree_.root_, Spelling::exact});
    settle();
    match_.is_scratch = match_.is(PathKind::unguarded);
    for (size_t start = 1; start < path_.size(); start = here_.size() + 1) {
      directory_ = here_;
      here_ = path_.substr(0, path_.find('/', start));
      step(here_.substr(start));
    }
    if (!git_directory_.empty() && tree_.policy_.git != GitMode::write) {
      match_.git = git_part(tree_.policy_.git, git_directory_, path_, disk_);
      match_.git_directory_size = git_directory_.size();
    }
    if (match_.git == GitPart::new_submodule) {
      match_.in_new_repository = tree_.policy_.new_repositories && !match_.is_scratch;
      match_.git = match_.in_new_repository ? GitPart::data : GitPart::fixed;
    }
    const bool is_open =
        match_.git == GitPart::outside || match_.git == GitPart::data || match_.git == GitPart::reference;
    if (is_open && new_part_ != GitPart::outside && (match_.git == GitPart::outside || new_part_ != GitPart::data)) {
      match_.git = new_part_;
      match_.in_new_repository = true;
    }
    const FilePolicy& policy = tree_.policy_;
    match_.shows_names = match_.is(PathKind::closed) && (path_ == policy.home || is_within(policy.workspace, path_));
    for (const Live& live : live_) match_.beneath.push_back(live.node);
    std::ranges::sort(match_.beneath);
    return std::move(match_);
  }

 private:
  enum class Spelling : uint8_t { exact, but_for_case };
  struct Live {
    const RuleNode* node;
    Spelling spelled;
  };

  void step(std::string_view name) {
    const std::string fold = folded(name);
    ignores_case_.reset();
    match_.pin = nullptr;
    match_.on_the_way = match_.leads_to_protected = match_.names_repository = false;
    const bool guarded = !match_.is(PathKind::unguarded);
    const bool is_dot_git = fold == ".git" && (name == ".git" || ignores_case());
    const bool is_watched = !only_reads(operation_) && guarded && is_beneath_grant();
    dot_git_.reset();
    if (guarded_names_ != nullptr && guarded && has_child_like(*guarded_names_, fold) &&
        dot_git() == Ownership::foreign) {
      live_.push_back({guarded_names_, Spelling::exact});
    }
    if (is_watched && git_directory_.empty()) add_rules_of_folder(fold, is_dot_git);
    if (is_watched && !match_.is_scratch) hold_new_repository(name, fold, is_dot_git);
    for (const Live& live : live_) follow(live, name, fold);
    if (guarded && may_be_short_name(name) && disk_.ignores_case(directory_)) best_ = &implied().no_short_name;
    if (fold.starts_with(draft_prefix)) match_.protection = &implied().draft;
    settle();
    if (guarded && is_dot_git) enter_repository();

    if (only_reads(operation_)) return;
    const bool is_root = match_.access != nullptr && match_.access->path == here_;
    if (is_root && !is_watched && match_.is(PathKind::plain)) add_names_beneath_grant(fold);
    in_dependencies_ = !is_root && here_ != tree_.policy_.workspace &&
                       (in_dependencies_ || contains(protected_names().dependency_folders, name));
    // A folder above the workspace is no place for fixtures, since git would find it from there.
    match_.is_scratch =
        match_.is(PathKind::unguarded) || (match_.is(PathKind::temporary) && !is_root && !match_.on_the_way &&
                                           !in_work_tree_ && !(is_dot_git && !match_.is_scratch));
  }

  // A read-only folder in a writable tree does not end the watch, or a grant inside it would lift protections.
  bool is_beneath_grant() {
    const bool is_writable = match_.effect() == Effect::write;
    was_granted_ = was_granted_ || (is_writable && match_.is(PathKind::plain));
    return is_writable || was_granted_;
  }

  Ownership dot_git() {
    if (!dot_git_) dot_git_ = disk_.ownership(directory_, ".git");
    return *dot_git_;
  }

  // What a sandbox cloned, a later one can delete.
  [[nodiscard]] bool removes_from_own_clone() const {
    if (operation_ != Operation::remove) return false;
    for (std::string_view folder = directory_; folder != "/"; folder = parent_path(folder)) {
      if (disk_.ownership(folder, ".") == Ownership::own) return true;
    }
    return false;
  }

  void add_rules_of_folder(const std::string& fold, bool is_dot_git) {
    const bool is_workspace = directory_ == tree_.policy_.workspace;  // its rules were found at the start
    FolderKind kind{.dot_git = is_workspace ? Ownership::absent : dot_git()};
    in_work_tree_ = in_work_tree_ || is_workspace || kind.dot_git == Ownership::foreign;
    if (kind.dot_git == Ownership::own && (match_.is_scratch || operation_ == Operation::remove)) {
      kind.dot_git = Ownership::absent;
    }
    kind.holds_settings = !in_dependencies_ && (in_work_tree_ || !match_.is(PathKind::temporary));
    if (kind.holds_settings && has_child_like(names_in_any_folder(), fold) && !disk_.is_new(directory_) &&
        !removes_from_own_clone()) {
      live_.push_back({&names_in_any_folder(), Spelling::exact});
    }
    if (is_workspace || is_dot_git || (kind.dot_git == Ownership::absent && !kind.holds_settings)) return;
    std::shared_ptr<const LocalRules> rules = disk_.local_rules(directory_, kind, tree_.policy_);
    if (!rules || (kind.dot_git != Ownership::foreign && removes_from_own_clone())) return;
    live_.push_back({&rules->tree.root_, Spelling::exact});
    if (kind.dot_git == Ownership::own) new_work_trees_.emplace_back(directory_, rules.get());
    match_.local_rules.push_back(std::move(rules));
  }

  // A grant on a folder such as .claude leaves the settings in it protected.
  void add_names_beneath_grant(const std::string& fold) {
    if (match_.effect() != Effect::write) return;
    const auto [first, last] = names_in_any_folder().literal.equal_range(fold);
    for (auto child = first; child != last; ++child) {
      if (child->second->has_children()) live_.push_back({child->second, Spelling::exact});
    }
  }

  // A folder is held if it is called .git, or has the parts by which git knows a repository, or is about to.
  void hold_new_repository(std::string_view name, const std::string& fold, bool is_dot_git) {
    const bool is_called_git = std::exchange(next_is_called_git_, is_dot_git);
    if (tree_.policy_.git == GitMode::write || operation_ == Operation::remove || directory_ == git_directory_) return;
    const bool is_last = here_.size() == path_.size();
    const bool is_shared = match_.is(PathKind::temporary) && match_.access->path == directory_;
    if (is_dot_git && is_last) hold_as(GitPart::dot_git);
    if (is_dot_git && is_shared && dot_git() == Ownership::absent) match_.protection = &implied().no_shared_repository;

    const GitPart part = new_git_part(directory_, path_, tree_.policy_);
    if (is_called_git) return hold_as(part);
    const bool is_spelled_so = name == (fold == "head" ? "HEAD" : fold);
    const bool adds_part = is_last && RepositoryParts().add(fold) && (is_spelled_so || ignores_case());
    if (part == GitPart::data && !adds_part && operation_ != Operation::plant) return;
    RepositoryParts parts = disk_.parts(directory_, adds_part ? Intent::change : Intent::look);
    if (parts.make_a_repository()) return hold_as(part);
    if (!adds_part || !parts.add(fold) || !parts.make_a_repository()) return;
    hold_as(part);
    match_.completes_repository = true;
    if (is_shared) match_.protection = &implied().no_shared_repository;
  }

  // A path can lie in several such folders, as a submodule's files do.
  void hold_as(GitPart part) {
    const bool is_open = new_part_ == GitPart::outside || new_part_ == GitPart::data;
    if (is_open || part != GitPart::data) new_part_ = is_open || part == new_part_ ? part : GitPart::fixed;
  }

  void hold_as_mirror(const FileRule& rule) {
    hold_as(GitPart::mirror);
    for (const auto& [top, rules] : new_work_trees_) {
      const auto is_it = [&](const FileRule& one) { return &one == &rule; };
      if (rules->main_work_tree.empty() || std::ranges::none_of(rules->policy.rules, is_it)) continue;
      match_.original = rules->main_work_tree + std::string(path_.substr(top.size()));
    }
  }

  // Finding out can take a listing, and many rules may ask about one directory.
  bool ignores_case() {
    if (!ignores_case_) ignores_case_ = disk_.ignores_case(directory_);
    return *ignores_case_;
  }

  void follow(const Live& live, std::string_view name, const std::string& fold) {
    if (live.node->repeats) enter(live);
    const auto [first, last] = live.node->literal.equal_range(fold);
    for (auto child = first; child != last; ++child) {
      const bool exact = child->second->name == name;
      if (!exact && !ignores_case()) continue;
      enter({child->second, exact ? live.spelled : Spelling::but_for_case});
      match_.on_the_way |= child->second->has_children();
    }
    for (const RuleNode* child : live.node->wildcards) {
      if (matches_wildcard(child->name, name)) {
        enter({child, live.spelled});
        match_.leads_to_protected |= protects_beneath(*child);
      } else if (matches_wildcard(folded(child->name), fold) && ignores_case()) {
        enter({child, Spelling::but_for_case});
      }
    }
  }

  void enter(Live live) {
    if (std::ranges::find(next_, live.node, &Live::node) != next_.end()) return;
    if (live.node->has_children()) next_.push_back(live);
    for (const FileRule* rule : live.node->rules) apply(*rule, live.spelled);
    if (live.node->any_depth != nullptr) enter({live.node->any_depth, live.spelled});
  }

  void apply(const FileRule& rule, Spelling spelled) {
    switch (rule.effect) {
      case Effect::protect:
        if (!rule.path.starts_with('/') && contains(tree_.policy_.lifted, here_)) return;
        // The one that cannot be lifted is the one to name.
        if (match_.protection == nullptr || (match_.protection->is_default() && !rule.is_default())) {
          match_.protection = &rule;
        }
        return;
      case Effect::mirror: return contains(tree_.policy_.lifted, here_) ? void() : hold_as_mirror(rule);
      case Effect::git_directory: git_directory_ = here_; return;
      case Effect::pin:
        match_.pin = &rule;
        was_granted_ = was_granted_ || rule.source == RuleSource::narrowed_grant;
        return;
      case Effect::none:
      case Effect::read:
      case Effect::write: break;
    }
    if (spelled == Spelling::but_for_case) {
      if (rule.effect == Effect::write) match_.pin = &rule;
      if (strictest_alias_ == nullptr || is_stricter(rule.effect, strictest_alias_->effect)) strictest_alias_ = &rule;
    } else if (best_ == nullptr || outranks(rule, *best_)) {
      best_ = &rule;
    }
  }

  void settle() {
    const bool is_final =
        match_.effect() == Effect::none && match_.access != nullptr && match_.access->layer == FileRule::ceiling;
    if (best_ != nullptr && !is_final) match_.access = best_;
    // A writable root stays in its place. The names that a pattern grants can be replaced and removed.
    if (best_ != nullptr && best_->effect == Effect::write && best_->pattern.empty()) match_.pin = best_;
    // Folding is generous, so under another spelling a rule may take access away but never give it.
    if (strictest_alias_ != nullptr && is_stricter(strictest_alias_->effect, match_.effect())) {
      match_.access = strictest_alias_;
    }
    best_ = strictest_alias_ = nullptr;
    live_.swap(next_);
    next_.clear();
  }

  void enter_repository() {
    if (!git_directory_.empty()) return;
    const Ownership ownership = dot_git();
    if (ownership == Ownership::foreign) {
      git_directory_ = here_;
      return;
    }
    match_.names_repository = true;
    if (ownership == Ownership::absent && !tree_.policy_.new_repositories && match_.protection == nullptr) {
      match_.protection = &implied().no_new_repository;
    }
  }

  const FileTree& tree_;
  std::string_view path_;
  const Disk& disk_;
  Operation operation_;
  const RuleNode* guarded_names_;  // null for a read
  std::string_view directory_, here_, git_directory_;
  std::optional<bool> ignores_case_;
  std::optional<Ownership> dot_git_;
  bool in_work_tree_ = false;  // the workspace, or an existing one
  bool was_granted_ = false;
  bool in_dependencies_ = false;
  bool next_is_called_git_ = false;
  GitPart new_part_ = GitPart::outside;
  std::vector<std::pair<std::string_view, const LocalRules*>> new_work_trees_;
  std::vector<Live> live_, next_;
  const FileRule* best_ = nullptr;
  const FileRule* strictest_alias_ = nullptr;
  PathMatch match_;
};

PathMatch FileTree::match(std::string_view path, const Disk& disk, Operation operation) const {
  if (policy_.unrestricted) return {.access = &implied().everything, .is_scratch = true};
  if (only_reads(operation) || std::ranges::count(path, '/') <= static_cast<long>(deepest_change)) {
    return Walk(*this, path, disk, operation).finish();
  }
  PathMatch match = Walk(*this, path, disk, Operation::read).finish();
  match.protection = &implied().too_deep;
  return match;
}

}  // namespace sbx
