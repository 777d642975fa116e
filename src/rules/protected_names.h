#pragma once

#include <string_view>
#include <vector>

namespace sbx {

// The lists in profiles/protected-names.txt, which says what each is for.
struct ProtectedNames {
  std::vector<std::string_view> at_top, at_any_depth, dependency_folders, of_user;
};

const ProtectedNames& protected_names();

}  // namespace sbx
