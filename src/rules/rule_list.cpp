#include "rules/rule_list.h"

namespace sbx {

void RuleList::add(FileRule rule, std::string path) {
  rule.path = std::move(path);
  rules_.push_back(std::move(rule));
}

void RuleList::pin_the_way(const Resolution& place, std::string_view origin) {
  for (const Strings* passed : {&place.links, &place.detours}) {
    for (const std::string& entry : *passed) {
      if (pinned_.insert(entry).second) add({.effect = Effect::pin, .origin = std::string(origin)}, entry);
    }
  }
}

void RuleList::add_at(const FileRule& rule, const Resolution& place) {
  pin_the_way(place, rule.origin);
  // A config file that is a link to /dev/null must not take that device away.
  if (!place.per_process && !contains(usable_devices, place.path)) add(rule, place.path);
}

void RuleList::restrict(const FileRule& rule, const Resolution& place) {
  add_at(rule, place);
  if (rule.pattern.empty()) {
    for (const std::string& link : place.final_links) add(rule, link);
  }
  // Were its mode changed, the links that could not be seen in it would lead past the rule.
  if (!place.closed.empty() && closed_.insert(place.closed).second) {
    add(built_in(Effect::protect, PathKind::plain, "sbx cannot search it"), place.closed);
  }
}

}  // namespace sbx
