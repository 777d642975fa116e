#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/text.h"

namespace sbx {

// Whether `--allow gpu` covers this path: NVIDIA's and AMD's nodes, DRI, WSL's device and the accelerators.
inline bool is_gpu_path(std::string_view path) {
  constexpr std::string_view devices = "/dev/";
  constexpr auto names = std::to_array<std::string_view>({"nvidia*", "dri", "kfd", "dxg", "accel"});
  if (!path.starts_with(devices)) return false;
  path.remove_prefix(devices.size());
  const std::string_view top = path.substr(0, path.find('/'));
  return std::ranges::any_of(names, [&](std::string_view pattern) { return matches_wildcard(pattern, top); });
}

}  // namespace sbx
