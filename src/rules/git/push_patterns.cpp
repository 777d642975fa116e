#include "rules/git/push_patterns.h"

#include <algorithm>

#include "base/failure.h"

namespace sbx {
namespace {

constexpr std::string_view branch_prefix = "refs/heads/";

// Without its `+`, and with a branch's name in full.
std::string spelled_out(std::string_view pattern) {
  if (pattern.starts_with('+')) pattern.remove_prefix(1);
  const bool is_branch = !pattern.starts_with("refs/") && !pattern.starts_with(push_option_prefix);
  return std::string(is_branch ? branch_prefix : "") += pattern;
}

}  // namespace

bool is_reference_name(std::string_view name) {
  constexpr size_t longest = 1024;
  const auto is_barred = [](unsigned char byte) {
    return byte <= ' ' || contains(std::string_view("~^:?*[\\\x7f"), static_cast<char>(byte));
  };
  const auto is_bad_part = [](std::string_view part) { return part.starts_with('.') || part.ends_with(".lock"); };
  const auto has = [&](std::string_view piece) { return name.find(piece) != std::string_view::npos; };
  const std::vector<std::string_view> parts = split(name, '/');
  return name.size() <= longest && name.starts_with("refs/") && parts.size() > 2 && !name.ends_with('/') &&
         !name.ends_with('.') && !has("..") && !has("//") && !has("@{") && std::ranges::none_of(name, is_barred) &&
         std::ranges::none_of(parts, is_bad_part);
}

void check_push_pattern(const std::string& pattern, const std::string& origin) {
  std::string name = spelled_out(pattern);
  if (name.starts_with(push_option_prefix) && name != push_option_prefix && printable(name) == name) return;
  // Servers give other folders than heads/ and tags/ a meaning of their own, as Gerrit does refs/for/.
  if (name.find('*') < name.find('/', std::string_view("refs/").size())) {
    throw Failure(origin + ": '" + pattern + "' must name its folder of refs/, as 'refs/tags/*' does");
  }
  std::ranges::replace(name, '*', 'x');
  if (!is_reference_name(name)) {
    throw Failure(origin + ": '" + pattern +
                  "' is not a push pattern: write one such as 'agent/*', '+agent/*' or 'refs/tags/v*'");
  }
}

std::string push_pattern_for(std::string_view reference) {
  const std::string_view branch = reference.starts_with(branch_prefix) ? reference.substr(branch_prefix.size()) : "";
  const bool is_clear = !branch.empty() && !branch.starts_with('-') && spelled_out(branch) == reference;
  return std::string(is_clear ? branch : reference);
}

bool push_pattern_within(std::string_view wanted, const Strings& patterns) {
  const std::string name = spelled_out(wanted);
  // After a `%`, Gerrit reads options such as "submit".
  const bool has_options = name.starts_with("refs/") && !name.starts_with(branch_prefix) && contains(name, '%');
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return (pattern.starts_with('+') || !wanted.starts_with('+')) && (contains(pattern, '%') || !has_options) &&
           matches_wildcard(spelled_out(pattern), name);
  });
}

}  // namespace sbx
