#pragma once

#include <string>
#include <string_view>

namespace sbx {

struct Character {
  size_t length;  // 0 if the text does not start with valid UTF-8
  char32_t code;
};

Character first_character(std::string_view text);

// Controls, and the invisible characters that reorder or hide text.
bool steers_terminal(char32_t code);

// With \uXXXX for each character that steers a terminal, which both JSON and TOML decode inside a string.
std::string with_unicode_escapes(std::string_view text);

}  // namespace sbx
