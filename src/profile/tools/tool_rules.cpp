#include "profile/tools/tool_rules.h"

#include <algorithm>
#include <deque>

#include "base/path.h"
#include "profile/files/path_key.h"
#include "profile/project/restrictions.h"
#include "profile/tools/tool_settings.h"
#include "profile/tools/toolchains.h"

namespace sbx {
namespace {

using Rules = std::vector<FileRule>;

void append(Rules& rules, Rules more) { std::ranges::move(more, std::back_inserter(rules)); }

// A profile that does not grant :cache still reads this workspace's, if it reads the folder around sbx's.
void keep_own_cache(const ToolAccess& access, const Policy& policy, const Environment& environment, Rules& rules) {
  const Places& places = policy.places;
  if (!places.cache.empty() || places.settings.empty()) return;
  const std::string spelled = cache_directory(policy.files.workspace, environment, places);
  const Resolution cache = Resolver().resolve(parent_path(places.settings), base_name(spelled));
  const FileRule* rule = access.match(cache.path).access;
  if (S_ISDIR(cache.type) && cache.links.empty() && rule != nullptr && rule->source == RuleSource::other_caches &&
      access.match_unguarded(cache.path).effect() != Effect::none) {
    rules.push_back(read_grant(cache.path, "this workspace's cache"));
  }
}

}  // namespace

Strings add_tools_within(std::vector<Bound> bounds, const ToolRequest& request, const Environment& environment,
                         Policy& policy) {
  const ToolFiles& found = request.found;
  std::deque<ToolAccess> each;  // the policy's own, and then each bound's
  std::vector<const ToolAccess*> access{&each.emplace_back(policy.files, request.grants_tools, policy.places)};
  for (const Bound& bound : bounds)
    access.push_back(&each.emplace_back(bound.files, bound.grants_tools, policy.places));

  HandedSettings handed;
  if (request.outer != nullptr) {
    handed = inherit_settings(*request.outer, access);
  } else if (request.hides_credentials || !bounds.empty()) {
    handed = hand_on_settings(found, access, policy, environment);
  }
  std::vector<Resolution> paths;
  if (request.outer == nullptr && std::ranges::any_of(each, &ToolAccess::grants_tools)) {
    handed.named.insert(handed.named.begin(), found.readable.begin(), found.readable.end());
    const auto is_closed = [&](const std::string& path) {
      return std::ranges::any_of(each, [&](const ToolAccess& one) { return one.match(path).lacks_a_grant(); });
    };
    const auto may_be_planted = [&](const Resolution& place) { return each.front().may_be_planted(place); };
    paths = toolchain_paths(handed.named, environment, {policy.files.home, is_closed, may_be_planted});
  }
  std::vector<Rules> grants;
  for (const ToolAccess& one : each) {
    keep_own_cache(one, policy, environment, grants.emplace_back(tool_grants(one, paths, request.outer)));
  }
  if (request.outer == nullptr && request.hides_credentials) {
    append(handed.rules, hide_absent_settings(found, each.front(), grants.front()));
  }
  each.clear();  // they point into the rules

  append(policy.files.rules, std::move(grants.front()));
  for (size_t index = 0; index < bounds.size(); ++index) {
    append(bounds[index].files.rules, std::move(grants[index + 1]));
    bound_access(policy.files, bounds[index].files, policy.places);
  }
  append(policy.files.rules, std::move(handed.rules));
  policy.files.stand_ins = std::move(handed.stand_ins);
  policy.tools.copies = std::move(handed.copies);
  policy.tools.cached = std::move(handed.cached);
  for (const std::string& path : found.owner_checked) {
    Resolution file = Resolver().resolve(path);
    if (S_ISREG(file.type)) policy.tools.owner_checked.push_back(std::move(file.path));
  }
  add_probes(policy, environment);
  return std::move(handed.notices);
}

}  // namespace sbx
