// Two lines: a key as a profile spells it, and a path to judge by it.
#include "base/path.h"
#include "profile/files/path_key.h"
#include "rules/decide.h"
#include "target.h"

namespace sbx {
namespace {

std::string plain_path(std::string_view text) {
  std::string path = "/";
  for (const std::string_view name : split(text, '/')) {
    if (name != "." && name != "..") path = child_path(path, name);
  }
  return path;
}

}  // namespace

void fuzz(std::string_view input) {
  const std::vector<std::string_view> lines = split(input, '\n');
  if (lines.size() != 2) return;
  PathKey key;
  try {
    key = parse_key({.key = std::string(lines[0])}, "/work", {}, {.home = "/home/me"});
  } catch (const Failure&) {
    return;
  }
  FilePolicy policy{.rules = {{.path = "/", .effect = Effect::write}}};
  for (const KeyStart& start : key.starts) {
    policy.rules.push_back(
        {.path = plain_path(start.directory + '/' + key.literal), .pattern = key.pattern, .layer = 1});
  }
  const FileTree tree(policy);
  const auto is_hidden = [&](const std::string& path) {
    return decide(Operation::read, tree.match(path, EmptyDisk())) == Verdict::hidden;
  };
  const std::string path = plain_path(lines[1]);
  require(!is_hidden(path) || is_hidden(child_path(path, "beneath")), "what is beneath a hidden path is hidden");
  // A star matches itself too.
  if (!key.starts.empty() && !contains(key.pattern, ".") && !contains(key.pattern, "..")) {
    require(is_hidden(plain_path(spelling(policy.rules.back()))), "a pattern hides its own spelling");
  }
}

}  // namespace sbx
