#pragma once

#include <string>
#include <string_view>

namespace sbx::journal {

struct Hunks {
  std::string text;  // in the unified format, with three lines of context
  size_t added = 0, removed = 0;
};

Hunks compare_texts(std::string_view before, std::string_view after);

}  // namespace sbx::journal
