#include "rules/file_tree.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "base/path.h"
#include "rules/protected_names.h"
#include "rules/rule_list.h"

namespace sbx {

// On one path a later layer wins, and within a layer none beats write beats read.
bool outranks(const FileRule& rule, const FileRule& other) {
  const auto strength = [](Effect effect) { return effect == Effect::none ? 2 : effect == Effect::write ? 1 : 0; };
  return std::pair(rule.layer, strength(rule.effect)) > std::pair(other.layer, strength(other.effect));
}

FileTree::FileTree(const FilePolicy& policy) : policy_(policy) {
  std::unordered_map<std::string_view, RuleNode*> directories;  // most rules share a few
  for (const FileRule& rule : policy.rules) {
    RuleNode*& directory = directories[parent_path(rule.path)];
    if (directory == nullptr) directory = descend(&root_, parent_path(rule.path));
    add(descend(directory, base_name(rule.path)), rule);
  }
}

// Protected names as rules with relative paths. Only the last part of a name can have a wildcard.
struct FileTree::Names {
  template <class List>
  explicit Names(const List& names) : policy(as_policy(names)) {}

  template <class List>
  static FilePolicy as_policy(const List& names) {
    FilePolicy policy;
    for (const std::string_view name : names) {
      FileRule& rule = policy.rules.emplace_back(name_protection(std::string(name)));
      if (!contains(name, '*')) continue;
      rule.pattern = {std::string(base_name(name))};
      rule.path = contains(name, '/') ? parent_path(name) : "";
    }
    return policy;
  }

  FilePolicy policy;
  FileTree tree{policy};
};

const RuleNode& FileTree::names_in_work_tree() const {
  static std::mutex building;  // the supervisor's threads share a tree
  const std::scoped_lock lock(building);
  if (!guarded_names_) guarded_names_ = std::make_shared<Names>(policy_.guarded_names);
  return guarded_names_->tree.root_;
}

const RuleNode& FileTree::names_in_any_folder() {
  static const Names names(protected_names().at_any_depth);
  return names.tree.root_;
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
      const bool counts = sets_access(rule->effect) && rule->pattern.empty();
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
    if (node.has_children()) names.insert(folded(node.name));
  }
  return names;
}

}  // namespace sbx
