#pragma once

#include <array>
#include <set>
#include <vector>

#include "rules/policy.h"
#include "rules/resolver.h"

namespace sbx {

constexpr auto usable_devices = std::to_array<std::string_view>(
    {"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"});

inline FileRule built_in(Effect effect, PathKind kind, std::string_view origin = "sbx") {
  return {.effect = effect, .kind = kind, .origin = std::string(origin)};
}

constexpr std::string_view default_origin = "default";

// The default protection of a name such as .mcp.json.
inline FileRule name_protection(std::string path = {}) {
  return {.path = std::move(path),
          .effect = Effect::protect,
          .origin = std::string(default_origin),
          .source = RuleSource::protected_name};
}

// The default protection of anything else. `role` says what it is, such as "a link's target".
inline FileRule default_protection(std::string_view role, Effect effect = Effect::protect) {
  return {
      .effect = effect, .origin = std::string(default_origin) + ", as " += role, .source = RuleSource::default_path};
}

// Puts rules on resolved paths, with the further rules that keep each path leading where it does now.
class RuleList {
 public:
  explicit RuleList(std::vector<FileRule>& rules) : rules_(rules) {}

  void add(FileRule rule, std::string path);
  // Pins whatever could make the path lead elsewhere.
  void pin_the_way(const Resolution& place, std::string_view origin);
  // Also pins the way.
  void add_at(const FileRule& rule, const Resolution& place);
  // Also covers the links that stand for the path.
  void restrict(const FileRule& rule, const Resolution& place);

 private:
  std::vector<FileRule>& rules_;
  std::set<std::string> pinned_, closed_;
};

}  // namespace sbx
