#include "rules/protected_names.h"

#include <map>

#include "base/text.h"

namespace sbx {
namespace {

constexpr std::string_view text =
#include "protected_names.inc"
    ;

ProtectedNames read_names() {
  ProtectedNames names;
  const std::map<std::string_view, std::vector<std::string_view>*> sections = {
      {"[top]", &names.at_top},
      {"[any depth]", &names.at_any_depth},
      {"[dependency folders]", &names.dependency_folders},
      {"[user]", &names.of_user}};
  std::string_view section;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with('[')) section = line;
    if (line.starts_with('[') || line.starts_with('#')) continue;
    for (const std::string_view name : split(line, ' ')) sections.at(section)->push_back(name);
  }
  return names;
}

}  // namespace

const ProtectedNames& protected_names() {
  static const ProtectedNames names = read_names();
  return names;
}

}  // namespace sbx
