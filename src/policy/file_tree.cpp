#include "policy/file_tree.h"

#include <algorithm>
#include <unordered_map>

#include "base/path.h"

namespace sbx {
namespace {

// On one path a later layer wins, and within a layer none beats write beats read.
bool outranks(const FileRule& rule, const FileRule& other) {
  const auto strength = [](Effect effect) { return effect == Effect::none ? 2 : effect == Effect::write ? 1 : 0; };
  return std::pair(rule.layer, strength(rule.effect)) > std::pair(other.layer, strength(other.effect));
}

bool has_children(const RuleNode& node) {
  return !node.literal.empty() || !node.wildcards.empty() || node.any_depth != nullptr;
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

}  // namespace

// Follows a path one name at a time, keeping every node that it can still be under.
class FileTree::Walk {
 public:
  Walk(const FileTree& tree, std::string_view path, const Disk& disk) : tree_(tree), path_(path), disk_(disk) {}

  Standing finish() && {
    here_ = "/";
    enter({&tree_.root_, Match::exact});
    settle();
    for (size_t start = 1; start < path_.size(); start = here_.size() + 1) {
      directory_ = here_;
      here_ = path_.substr(0, path_.find('/', start));
      step(here_.substr(start));
    }
    if (!git_directory_.empty() && tree_.policy_.git != GitMode::write) {
      standing_.git = git_part(tree_.policy_.git, git_directory_, path_, disk_);
      standing_.git_directory_size = git_directory_.size();
    }
    for (const Live& live : live_) standing_.beneath.push_back(live.node);
    std::ranges::sort(standing_.beneath);
    return std::move(standing_);
  }

 private:
  enum class Match : uint8_t { exact, but_for_case };
  struct Live {
    const RuleNode* node;
    Match match;
  };

  void step(std::string_view name) {
    const std::string fold = folded(name);
    ignores_case_.reset();
    standing_.pin = nullptr;
    standing_.on_the_way = standing_.leads_to_protected = standing_.names_repository = false;
    const bool guarded = !standing_.is(PathKind::unguarded);
    if (guarded && tree_.work_tree_.literal.contains(fold) &&
        disk_.ownership(directory_, ".git") == Ownership::foreign) {
      live_.push_back({&tree_.work_tree_, Match::exact});
    }
    for (const Live& live : live_) follow(live, name, fold);
    if (guarded && may_be_short_name(name) && disk_.ignores_case(directory_)) best_ = &tree_.no_short_name_;
    settle();
    if (guarded && fold == ".git" && (name == ".git" || ignores_case())) enter_repository();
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
      enter({child->second, exact ? live.match : Match::but_for_case});
      standing_.on_the_way |= has_children(*child->second);
    }
    for (const RuleNode* child : live.node->wildcards) {
      if (matches_wildcard(child->name, name)) {
        enter({child, live.match});
        standing_.leads_to_protected |= protects_beneath(*child);
      } else if (matches_wildcard(folded(child->name), fold) && ignores_case()) {
        enter({child, Match::but_for_case});
      }
    }
  }

  void enter(Live live) {
    if (std::ranges::find(next_, live.node, &Live::node) != next_.end()) return;
    if (has_children(*live.node)) next_.push_back(live);
    for (const FileRule* rule : live.node->rules) apply(*rule, live.match);
    if (live.node->any_depth != nullptr) enter({live.node->any_depth, live.match});
  }

  void apply(const FileRule& rule, Match match) {
    switch (rule.effect) {
      case Effect::protect:
        if (!rule.path.starts_with('/') && contains(tree_.policy_.lifted, here_)) return;
        // The one that cannot be lifted is the one to name.
        if (standing_.protection == nullptr || (standing_.protection->is_default() && !rule.is_default())) {
          standing_.protection = &rule;
        }
        return;
      case Effect::git_directory: git_directory_ = here_; return;
      case Effect::pin: standing_.pin = &rule; return;
      case Effect::none:
      case Effect::read:
      case Effect::write: break;
    }
    if (match == Match::but_for_case) {
      if (rule.effect == Effect::write) standing_.pin = &rule;
      if (strictest_alias_ == nullptr || rule.effect < strictest_alias_->effect) strictest_alias_ = &rule;
    } else if (best_ == nullptr || outranks(rule, *best_)) {
      best_ = &rule;
    }
  }

  void settle() {
    const bool is_final = standing_.effect() == Effect::none && standing_.access != nullptr &&
                          standing_.access->layer == FileRule::ceiling;
    if (best_ != nullptr && !is_final) standing_.access = best_;
    if (best_ != nullptr && best_->effect == Effect::write) standing_.pin = best_;
    // Folding is generous, so under another spelling a rule may take access away but never give it.
    if (strictest_alias_ != nullptr && strictest_alias_->effect < standing_.effect()) {
      standing_.access = strictest_alias_;
    }
    best_ = strictest_alias_ = nullptr;
    live_.swap(next_);
    next_.clear();
  }

  void enter_repository() {
    if (!git_directory_.empty()) return;
    const Ownership ownership = disk_.ownership(directory_, ".git");
    if (ownership == Ownership::foreign) {
      git_directory_ = here_;
      return;
    }
    standing_.names_repository = true;
    if (ownership == Ownership::absent && !tree_.policy_.new_repositories && standing_.protection == nullptr) {
      standing_.protection = &tree_.no_new_repository_;
    }
  }

  const FileTree& tree_;
  std::string_view path_;
  const Disk& disk_;
  std::string_view directory_, here_, git_directory_;
  std::optional<bool> ignores_case_;
  std::vector<Live> live_, next_;
  const FileRule* best_ = nullptr;
  const FileRule* strictest_alias_ = nullptr;
  Standing standing_;
};

FileTree::FileTree(const FilePolicy& policy)
    : policy_(policy),
      everything_{.path = "/", .effect = Effect::write, .kind = PathKind::unguarded, .origin = "no file rules"},
      no_new_repository_{.path = ".git", .effect = Effect::protect, .origin = "no new repositories"},
      no_short_name_{.path = "*~N",
                     .kind = PathKind::own,
                     .layer = FileRule::ceiling,
                     .origin = "a short name can stand for any file"} {
  std::unordered_map<std::string_view, RuleNode*> directories;  // most rules share a few
  for (const FileRule& rule : policy.rules) {
    RuleNode*& directory = directories[parent_path(rule.path)];
    if (directory == nullptr) directory = descend(&root_, parent_path(rule.path));
    add(descend(directory, base_name(rule.path)), rule);
  }
  for (const std::string& name : policy.guarded_names) {
    add(descend(&work_tree_, name),
        guarded_rules_.emplace_back(FileRule{.path = name, .effect = Effect::protect, .origin = "default"}));
  }
}

RuleNode* FileTree::descend(RuleNode* node, std::string_view names) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find('/'));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    if (name.empty()) continue;
    std::string fold = folded(name);
    const auto [first, last] = node->literal.equal_range(fold);
    auto found = std::find_if(first, last, [&](const auto& child) { return child.second->name == name; });
    if (found == last) {
      found = node->literal.emplace_hint(last, std::move(fold), &nodes_.emplace_back(RuleNode{std::string(name)}));
    }
    node = found->second;
  }
  return node;
}

void FileTree::add(RuleNode* node, const FileRule& rule) {
  for (const std::string& name : rule.pattern) {
    if (name == "**") {
      if (&name == &rule.pattern.back()) break;  // a rule covers what is beneath it anyway
      if (node->any_depth == nullptr) node->any_depth = &nodes_.emplace_back(RuleNode{.repeats = true});
      node = node->any_depth;
    } else if (name.find('*') == std::string::npos) {
      node = descend(node, name);
    } else {
      RuleNode*& child = wildcard_nodes_[{node, name}];
      if (child == nullptr) child = node->wildcards.emplace_back(&nodes_.emplace_back(RuleNode{name}));
      node = child;
    }
  }
  node->rules.push_back(&rule);
}

std::vector<const FileRule*> FileTree::leading_rules() const {
  std::vector<const FileRule*> leaders;
  const auto consider = [&](const RuleNode& node) {
    const FileRule* best = nullptr;
    for (const FileRule* rule : node.rules) {
      const bool counts = rule->effect <= Effect::write && rule->pattern.empty();
      if (counts && (best == nullptr || outranks(*rule, *best))) best = rule;
    }
    if (best != nullptr) leaders.push_back(best);
  };
  consider(root_);
  std::ranges::for_each(nodes_, consider);
  return leaders;
}

std::set<std::string> FileTree::names_on_the_way() const {
  std::set<std::string> names;
  for (const RuleNode& node : nodes_) {
    if (has_children(node)) names.insert(folded(node.name));
  }
  return names;
}

Standing FileTree::standing(std::string_view path, const Disk& disk) const {
  if (policy_.unrestricted) return {.access = &everything_};
  return Walk(*this, path, disk).finish();
}

}  // namespace sbx
