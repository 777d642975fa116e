#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "policy/disk.h"
#include "policy/git_part.h"
#include "policy/policy.h"

namespace sbx {

// One component of a rule's path. Patterns and literal paths share the tree.
struct RuleNode {
  std::string name;
  std::multimap<std::string, RuleNode*, std::less<>> literal;  // by folded name
  std::vector<RuleNode*> wildcards;
  RuleNode* any_depth = nullptr;  // the `**` below this node
  bool repeats = false;           // this node is a `**`
  std::vector<const FileRule*> rules;
};

// Everything that the rules say about one path.
struct Standing {
  const FileRule* access = nullptr;      // the deepest none, read or write rule; null means hidden
  const FileRule* protection = nullptr;  // the rule that protects it
  const FileRule* pin = nullptr;         // the rule that keeps this very entry in its place
  GitPart git = GitPart::outside;
  size_t git_directory_size = 0;         // how much of the path names the git directory that it lies in
  bool on_the_way = false;               // a rule names something beneath it
  bool leads_to_protected = false;       // a `*` matches it, and the pattern protects something beneath
  bool names_repository = false;         // a `.git` that is absent or the sandbox's own
  std::vector<const RuleNode*> beneath;  // the rules that can still match further down

  [[nodiscard]] Effect effect() const { return access == nullptr ? Effect::none : access->effect; }
  [[nodiscard]] bool is(PathKind kind) const { return access != nullptr && access->kind == kind; }
};

// A FilePolicy indexed for lookup. The policy must outlive it.
class FileTree {
 public:
  explicit FileTree(const FilePolicy& policy);
  FileTree(const FileTree&) = delete;
  FileTree(FileTree&&) = delete;
  FileTree& operator=(const FileTree&) = delete;
  FileTree& operator=(FileTree&&) = delete;
  ~FileTree() = default;

  // The path is absolute and has no link on the way.
  [[nodiscard]] Standing standing(std::string_view path, const Disk& disk) const;

  // For each literal path that has any, the none, read or write rule that outranks the others on it.
  [[nodiscard]] std::vector<const FileRule*> leading_rules() const;

  // The folded name of everything that is on the way to a rule, wherever it lies.
  [[nodiscard]] std::set<std::string> names_on_the_way() const;

 private:
  class Walk;
  RuleNode* descend(RuleNode* node, std::string_view names);
  void add(RuleNode* node, const FileRule& rule);

  const FilePolicy& policy_;
  std::deque<RuleNode> nodes_;
  std::map<std::pair<const RuleNode*, std::string_view>, RuleNode*> wildcard_nodes_;  // by parent and name
  std::deque<FileRule> guarded_rules_;
  RuleNode root_;
  RuleNode work_tree_;  // the guarded names, which apply below any existing work tree
  FileRule everything_;
  FileRule no_new_repository_;
  FileRule no_short_name_;
};

}  // namespace sbx
