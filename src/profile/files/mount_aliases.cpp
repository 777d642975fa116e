#include "profile/files/mount_aliases.h"

#include <algorithm>
#include <unordered_map>

#include "base/path.h"

namespace sbx {
namespace {

struct MountedTree {
  std::string_view device;
  std::string root;  // within its file system
  std::string place;
  bool has_twin = false;  // another mount shows some of the same files
};

// A space, a tab, a line break and a backslash are written in octal.
std::string unescaped(std::string_view field) {
  std::string text;
  while (!field.empty()) {
    const std::optional<uint8_t> code = field[0] == '\\' ? parse_number<uint8_t>(field.substr(1, 3), 8) : std::nullopt;
    text += code ? static_cast<char>(*code) : field[0];
    field.remove_prefix(std::min<size_t>(code ? 4 : 1, field.size()));
  }
  return text;
}

std::vector<MountedTree> parse_mounts(std::string_view text) {
  std::vector<MountedTree> trees;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 5) continue;
    MountedTree tree{fields[2], unescaped(fields[3]), unescaped(fields[4])};
    for (MountedTree& other : trees) {
      if (other.device == tree.device && (is_within(other.root, tree.root) || is_within(tree.root, other.root))) {
        other.has_twin = tree.has_twin = true;
      }
    }
    trees.push_back(std::move(tree));
  }
  return trees;
}

std::string moved(std::string_view path, std::string_view from, std::string_view to) {
  if (path == from) return std::string(to);
  return child_path(to, path.substr(from == "/" ? 1 : from.size() + 1));
}

const MountedTree* tree_holding(const std::vector<MountedTree>& trees, std::string_view path) {
  const MountedTree* deepest = nullptr;
  for (const MountedTree& tree : trees) {
    if (is_within(path, tree.place) && (deepest == nullptr || tree.place.size() >= deepest->place.size()))
      deepest = &tree;
  }
  return deepest;
}

// Whether the mount shows something from beneath the rule's path, which is `inner` within their file system.
bool shows_restricted_part(const MountedTree& twin, std::string_view inner, const FileRule& rule,
                           const std::vector<FileRule>& rules) {
  if (!is_within(twin.root, inner) || is_within(twin.place, rule.path) || !rule.pattern.empty()) return false;
  if (rule.effect != Effect::none) return rule.effect == Effect::protect;
  const std::string part = moved(twin.root, inner, rule.path);
  return std::ranges::none_of(rules, [&](const FileRule& grant) {
    const bool reopens_part = is_within(part, grant.path) && is_within(grant.path, rule.path);
    return (grant.effect == Effect::read || grant.effect == Effect::write) &&
           (reopens_part || grant.path == twin.place);
  });
}

}  // namespace

std::vector<FileRule> restrictions_under_aliases(const std::vector<FileRule>& rules, std::string_view mounts) {
  const std::vector<MountedTree> trees = parse_mounts(mounts);
  std::vector<FileRule> aliases;
  if (std::ranges::none_of(trees, &MountedTree::has_twin)) return aliases;
  std::unordered_map<std::string_view, int> last_layer;  // that says who may read a path
  for (const FileRule& rule : rules) {
    if (sets_access(rule.effect) && rule.pattern.empty())
      last_layer[rule.path] = std::max(last_layer[rule.path], rule.layer);
  }
  for (const FileRule& rule : rules) {
    if (is_grant(rule.effect) || rule.kind == PathKind::device) continue;
    const MountedTree* holder = tree_holding(trees, rule.path);
    if (holder == nullptr || !holder->has_twin) continue;
    const bool is_taken_back =
        rule.effect == Effect::none && rule.pattern.empty() && last_layer[rule.path] > rule.layer;
    const std::string inner = moved(rule.path, holder->place, holder->root);
    for (const MountedTree& twin : trees) {
      if (twin.device != holder->device) continue;
      const bool shows_all = is_within(inner, twin.root);
      if (!shows_all && !shows_restricted_part(twin, inner, rule, rules)) continue;
      std::string alias = shows_all ? moved(inner, twin.root, twin.place) : twin.place;
      if (alias == rule.path || tree_holding(trees, alias) != &twin) continue;
      if (is_taken_back) break;
      aliases.push_back(rule);
      aliases.back().path = std::move(alias);
    }
  }
  return aliases;
}

}  // namespace sbx
