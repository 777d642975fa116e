#pragma once

#include <algorithm>
#include <array>
#include <concepts>

#include "rules/policy.h"

// Which of two values of a setting allows less. Ceilings, a project's restrictions and nested runs all ask here.
namespace sbx {

constexpr auto strictest_first(Effect /*type*/) { return std::array{Effect::none, Effect::read, Effect::write}; }
constexpr auto strictest_first(GitMode /*type*/) {
  return std::array{GitMode::read_only, GitMode::commit, GitMode::write};
}
constexpr auto strictest_first(Loopback /*type*/) { return std::array{Loopback::off, Loopback::own, Loopback::host}; }
constexpr auto strictest_first(Inherit /*type*/) { return std::array{Inherit::core, Inherit::safe, Inherit::all}; }
constexpr auto strictest_first(Background /*type*/) { return std::array{Background::end, Background::keep}; }
constexpr auto strictest_first(Ruling /*type*/) { return std::array{Ruling::forbid, Ruling::ask, Ruling::allow}; }

// A value that its table lacks counts as the widest. A limit or a permission is stricter if it is lower or false.
template <class Value>
constexpr bool is_stricter(Value one, Value other) {
  if constexpr (std::integral<Value>) {
    return one < other;
  } else {
    constexpr auto scale = strictest_first(Value{});
    return std::ranges::find(scale, one) < std::ranges::find(scale, other);
  }
}

template <class Value>
constexpr Value stricter_of(Value one, Value other) {
  return is_stricter(other, one) ? other : one;
}

}  // namespace sbx
