#include "brokers/proxy/paths.h"

#include <algorithm>

#include "base/encodings.h"
#include "base/text.h"

namespace sbx::proxy {
namespace {

std::string fully_decoded(std::string path) {
  constexpr int most_rounds = 4;
  for (int round = 0; round < most_rounds; ++round) path = percent_decoded(path);
  return path;
}

}  // namespace

bool stays_beneath(std::string path) {
  path = fully_decoded(std::move(path));
  if (percent_decoded(path) != path || printable(path) != path || lowercase(path).find("%u0") != std::string::npos) {
    return false;
  }
  std::ranges::replace(path, '\\', '/');
  return std::ranges::none_of(split(path, '/'), [](std::string_view segment) {
    segment = segment.substr(0, segment.find_first_of(";?#"));
    return segment.starts_with("..") && segment.find_first_not_of(". ") == std::string_view::npos;
  });
}

std::string normalised(const std::string& path) {
  std::string decoded = lowercase(fully_decoded(path));
  std::ranges::replace(decoded, '\\', '/');
  std::string normal = "/";
  for (std::string_view segment : split(decoded, '/')) {
    segment = segment.substr(0, segment.find_first_of(";?#"));
    segment = segment.substr(0, segment.find_last_not_of(". ") + 1);
    if (!segment.empty()) normal.append(segment) += '/';
  }
  return normal;
}

}  // namespace sbx::proxy
