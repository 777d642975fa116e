#include "profile/tools/tool_grants.h"

#include <algorithm>
#include <map>

#include "base/path.h"
#include "profile/files/planted_links.h"
#include "rules/rule_list.h"

namespace sbx {

PathMatch ToolAccess::match_unguarded(std::string_view path) const {
  PathMatch found = match(path);
  const auto is_guard = [](const FileRule* rule) {
    return rule != nullptr && rule->layer == 0 && rule->kind == PathKind::credential && rule->path != "/";
  };
  while (is_guard(found.access)) found.access = match(parent_path(found.access->path)).access;
  return found;
}

bool ToolAccess::may_use(const Resolution& place) const {
  // Another workspace's cache is no place for the user's settings.
  if (const FileRule* rule = match(place.path).access; rule != nullptr && rule->source == RuleSource::other_caches) {
    return false;
  }
  // Such a link could lead to another tool's settings, whose secrets this tool's format would not find.
  if (may_be_planted(place)) return match(place.path).effect() != Effect::none;
  const PathMatch found = match_unguarded(place.path);
  if (found.effect() != Effect::none) return true;
  const auto is_denied_link = [&](const std::string& link) { return match_unguarded(link).is_denied(); };
  return grants_tools_ && !found.is_denied() && std::ranges::none_of(place.links, is_denied_link);
}

bool ToolAccess::may_be_planted(const Resolution& place) const {
  const auto can_change = [&](const std::string& link) {
    return match(parent_path(link)).effect() == Effect::write && match(link).protection == nullptr;
  };
  return std::ranges::any_of(place.links, can_change) || passes_planted_link(place, files_.workspace, places_);
}

FileRule tool_grant(std::string path) {
  return {.path = std::move(path),
          .effect = Effect::read,
          .origin = std::string(tool_origin::place),
          .source = RuleSource::tools};
}

FileRule read_grant(std::string path, std::string_view origin) {
  return {.path = std::move(path), .effect = Effect::read, .origin = std::string(origin)};
}

std::vector<FileRule> tool_grants(const ToolAccess& access, const std::vector<Resolution>& paths, const Policy* outer) {
  std::vector<FileRule> rules;
  if (!access.grants_tools()) return rules;
  if (outer != nullptr) {
    std::ranges::copy_if(outer->files.rules, std::back_inserter(rules), [&](const FileRule& rule) {
      return rule.source == RuleSource::tools && rule.effect == Effect::read && access.match(rule.path).lacks_a_grant();
    });
    return rules;
  }

  RuleList list(rules);
  std::map<std::string, const FileRule*> wanted;  // with the rule that hides each; a folder sorts before its content
  for (const Resolution& place : paths) {
    if ((!S_ISDIR(place.type) && !S_ISREG(place.type)) || access.may_be_planted(place)) continue;
    const auto is_denied = [&](const std::string& link) { return access.match(link).is_denied(); };
    const PathMatch found = access.match(place.path);
    if (found.is_denied() || std::ranges::any_of(place.links, is_denied)) continue;
    list.pin_the_way(place, tool_origin::place);
    if (found.lacks_a_grant()) wanted.emplace(place.path, found.access);
  }
  for (const auto& [path, hiding] : wanted) {
    bool is_covered = false;
    for (std::string_view above = path; above != "/" && !is_covered;) {
      const auto other = wanted.find(std::string(above = parent_path(above)));
      is_covered = other != wanted.end() && other->second == hiding;
    }
    if (!is_covered) rules.push_back(tool_grant(path));
  }
  return rules;
}

}  // namespace sbx
