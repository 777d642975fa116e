#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "rules/disk.h"
#include "rules/git/part.h"
#include "rules/policy.h"

namespace sbx {

// One component of a rule's path. Patterns and literal paths share the tree.
struct RuleNode {
  std::string name;
  std::multimap<std::string, RuleNode*, std::less<>> literal;  // by folded name
  std::vector<RuleNode*> wildcards;
  RuleNode* any_depth = nullptr;  // the `**` below this node
  bool repeats = false;           // this node is a `**`
  std::vector<const FileRule*> rules;

  [[nodiscard]] bool has_children() const { return !literal.empty() || !wildcards.empty() || any_depth != nullptr; }
};

enum class Operation : uint8_t {
  read,
  list,
  touch,    // give it the present time
  write,    // open for writing, or make a plain file
  rewrite,  // set its size by name, or make a new hard link to it
  change,   // mode, owner, times, attributes; or make a directory
  remove,   // unlink it, or rename it away
  replace,  // rename or hard-link something to this name
  plant,    // make a symbolic link, FIFO or socket under this name
};

inline bool only_reads(Operation operation) { return operation == Operation::read || operation == Operation::list; }

// Nothing changes further down. A change costs time for each folder above it.
constexpr size_t deepest_change = 256;

// Starts the name of a file that a supervisor is about to install. No command can change one.
constexpr std::string_view draft_prefix = ".sbx-draft-";

// Everything that the rules say about one path.
struct PathMatch {
  const FileRule* access = nullptr;      // the deepest none, read or write rule; null means hidden
  const FileRule* protection = nullptr;  // the rule that protects it
  const FileRule* pin = nullptr;         // the rule that keeps this very entry in its place
  GitPart git = GitPart::outside;
  size_t git_directory_size = 0;         // how much of the path names the git directory that it lies in
  bool on_the_way = false;               // a rule names something beneath it
  bool leads_to_protected = false;       // a `*` matches it, and the pattern protects something beneath
  bool shows_names = false;              // closed, but the home itself or above the workspace, so it can be listed
  bool names_repository = false;         // a `.git` that is absent or the sandbox's own
  std::vector<const RuleNode*> beneath;  // the rules that can still match further down

  // These are found only for a change.
  bool is_scratch = false;            // repositories and names beneath it are free, as in :cache and beneath :tmp
  bool in_new_repository = false;     // `git` is its part in one
  bool completes_repository = false;  // with this entry, git would take its folder for one
  std::string original;               // for GitPart::mirror: the file that it may be a copy of, if any
  std::vector<std::shared_ptr<const LocalRules>> local_rules;  // which the pointers above may lead into

  [[nodiscard]] Effect effect() const { return access == nullptr ? Effect::none : access->effect; }
  [[nodiscard]] bool is(PathKind kind) const { return access != nullptr && access->kind == kind; }
  // By a rule that names it or a folder above it on purpose, and not for lack of a grant.
  [[nodiscard]] bool is_denied() const {
    return access != nullptr && effect() == Effect::none && !is(PathKind::closed);
  }
  [[nodiscard]] bool lacks_a_grant() const { return effect() == Effect::none && !is_denied(); }
  [[nodiscard]] bool is_in_writable_tree() const {
    return effect() == Effect::write && !is(PathKind::device) && !is(PathKind::shared_memory);
  }
};

bool outranks(const FileRule& rule, const FileRule& other);

// A FilePolicy indexed for lookup. The policy must outlive it.
class FileTree {
 public:
  explicit FileTree(const FilePolicy& policy);
  FileTree(const FileTree&) = delete;
  FileTree(FileTree&&) = delete;
  FileTree& operator=(const FileTree&) = delete;
  FileTree& operator=(FileTree&&) = delete;
  ~FileTree() = default;

  // The path is absolute and has no link on the way. For a change this also asks what the folders above it hold,
  // so the result is good only for `operation` and for reading. Moving a directory to the path counts as `plant`.
  [[nodiscard]] PathMatch match(std::string_view path, const Disk& disk, Operation operation = Operation::read) const;

  // For each literal path that has any, the none, read or write rule that outranks the others on it.
  [[nodiscard]] std::vector<const FileRule*> leading_rules() const;

  // The folded name of everything that is on the way to a rule, wherever it lies.
  [[nodiscard]] std::set<std::string> names_on_the_way() const;

 private:
  class Walk;
  RuleNode* descend(RuleNode* node, std::string_view names);
  void add(RuleNode* node, const FileRule& rule);
  // Built at the first change, since a start asks about none.
  struct Names;
  [[nodiscard]] const RuleNode& names_in_work_tree() const;
  [[nodiscard]] static const RuleNode& names_in_any_folder();

  const FilePolicy& policy_;
  std::deque<RuleNode> nodes_;
  std::map<std::pair<const RuleNode*, std::string_view>, RuleNode*> wildcard_nodes_;  // by parent and name
  RuleNode root_;
  mutable std::shared_ptr<const Names> guarded_names_;
};

}  // namespace sbx
