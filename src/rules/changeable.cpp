#include "rules/changeable.h"

#include <algorithm>

#include "base/path.h"
#include "rules/decide.h"
#include "rules/resolver.h"

namespace sbx {

bool sandbox_can_change(const std::string& path, const Policy& policy, const FileTree& tree) {
  const auto may = [&](Operation operation, const std::string& place) {
    return std::ranges::any_of(policy.places.tainted,
                               [&](const std::string& root) { return is_within(place, root); }) ||
           decide(operation, tree.match(place, PathDisk(policy.places.state))) == Verdict::allowed;
  };
  const Resolution found = Resolver().resolve(path);
  const auto can_divert = [&](const std::string& step) {
    return is_within(step, "/proc") || may(Operation::replace, step);
  };
  return found.per_process || may(Operation::write, found.path) || std::ranges::any_of(found.links, can_divert) ||
         std::ranges::any_of(found.detours, can_divert);
}

}  // namespace sbx
