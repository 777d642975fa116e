#include <algorithm>
#include <iterator>
#include <set>

#include "profile/language/layer.h"

namespace sbx {
namespace {

// Scalars replace, lists add up, and a group of settings merges member by member.
template <class T>
void overlay(std::optional<T>& lower, std::optional<T>& upper) {
  if (upper) lower = std::move(upper);
}

template <class T>
void overlay(std::vector<T>& lower, std::vector<T>& upper) {
  std::ranges::move(upper, std::back_inserter(lower));
}

template <wire::Record Group>
void overlay(Group& lower, Group& upper) {
  const auto each_pair = [&](auto&... below) {
    std::apply([&](auto&... above) { (overlay(below, above), ...); }, upper.fields());
  };
  std::apply(each_pair, lower.fields());
}

template <class T>
void keep_last_of_each(Settings<T>& settings, std::string T::*key) {
  std::set<std::string> seen;
  std::ranges::reverse(settings);
  std::erase_if(settings, [&](const Given<T>& given) { return !seen.insert(given.value.*key).second; });
  std::ranges::reverse(settings);
}

// A Policy's lists have no layers, so what a later layer takes back is removed here.
void withdraw_overruled(Layer::Variables& lower, const Layer::Variables& upper) {
  for (const Given<std::string>& removed : upper.remove) {
    std::erase_if(lower.pass, [&](const auto& passed) { return matches_wildcard(removed.value, passed.value); });
    std::erase_if(lower.set, [&](const auto& set) { return matches_wildcard(removed.value, set.value.name); });
  }
  for (const Given<std::string>& passed : upper.pass) {
    std::erase_if(lower.remove, [&](const auto& removed) { return removed.value == passed.value; });
    std::erase_if(lower.set, [&](const auto& set) { return set.value.name == passed.value; });
  }
}

}  // namespace

void merge_layer(Layer& merged, Layer upper, int number) {
  for (PathRequest& request : upper.files.paths) request.layer = number;
  for (PathRequest& request : upper.files.lifted) request.layer = number;
  for (PathRequest& request : upper.files.masks) request.layer = number;
  withdraw_overruled(merged.environment, upper.environment);
  if (upper.git.no_other_push) merged.git.push.clear();
  overlay(merged, upper);
  keep_last_of_each(merged.environment.set, &Assignment::name);
  keep_last_of_each(merged.network.secrets, &Secret::variable);
  keep_last_of_each(merged.network.routes, &Route::prefix);
}

}  // namespace sbx
