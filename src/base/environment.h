#pragma once

#include <unistd.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace sbx {

using Environment = std::map<std::string, std::string, std::less<>>;

inline Environment own_environment() {
  Environment variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals != std::string_view::npos) variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return variables;
}

// Empty if the variable is not set.
inline std::string value_of(const Environment& variables, std::string_view name) {
  const auto found = variables.find(name);
  return found == variables.end() ? std::string() : found->second;
}

inline Strings assignments(const Environment& variables) {
  Strings lines;
  for (const auto& [name, value] : variables) lines.push_back(name + '=' += value);
  return lines;
}

// The null-terminated array that exec takes. It points into `strings`.
inline std::vector<char*> c_array(Strings& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace sbx
