#pragma once

#include <string_view>

namespace sbx::journal {

// What kind of file this is, such as "CI workflow", if people or services run its kind outside any sandbox. Else empty.
std::string_view runs_outside_as(std::string_view path);

}  // namespace sbx::journal
