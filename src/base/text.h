#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sbx {

using Strings = std::vector<std::string>;

// The non-empty pieces between separators.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const Strings& pieces, std::string_view separator);
std::string lowercase(std::string_view text);

// With spaces up to the width, and at least one.
std::string padded(std::string_view text, size_t width);

// Only `*` is special: it matches any run of bytes.
bool matches_wildcard(std::string_view pattern, std::string_view text);

// Valid UTF-8 that cannot steer a terminal: every other byte is written as \xNN.
std::string printable(std::string_view bytes);

// Valid UTF-8, for JSON: only the invalid bytes are written as \xNN.
std::string valid_utf8(std::string_view bytes);

// One printable shell word that stands for exactly these bytes. Unprintable ones need $'...'.
std::string shell_quote(std::string_view word);
std::string shell_line(const Strings& words);

// Hexadecimal digits from the kernel's random source.
std::string random_hex(size_t digits);

// The whole text as a number, or nothing.
template <class Number>
std::optional<Number> parse_number(std::string_view text, int base = 10) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class Range, class Value>
bool contains(const Range& range, const Value& wanted) {
  for (const auto& item : range) {
    if (item == wanted) return true;
  }
  return false;
}

}  // namespace sbx
