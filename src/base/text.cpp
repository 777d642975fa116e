#include "base/text.h"

#include <sys/random.h>

#include <algorithm>

#include "base/failure.h"
#include "base/unicode.h"

namespace sbx {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

std::string escape(std::string_view bytes, bool (*unwanted)(char32_t)) {
  std::string result;
  while (!bytes.empty()) {
    const Character next = first_character(bytes);
    const size_t length = next.length == 0 || unwanted(next.code) ? 0 : next.length;
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(bytes.front());
      result += {'\\', 'x', hex_digits[byte >> 4], hex_digits[byte & 0xf]};
    }
    result += bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

bool needs_no_quotes(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("_-./:,+@").find(c) != std::string_view::npos;
}

}  // namespace

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t end = std::min(text.find(separator), text.size());
    if (end > 0) pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
  std::string result;
  for (const std::string& piece : pieces) {
    if (&piece != pieces.data()) result += separator;
    result += piece;
  }
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

bool matches_wildcard(std::string_view pattern, std::string_view text) {
  size_t star = pattern.find('*');
  if (star == std::string_view::npos) return pattern == text;
  if (!text.starts_with(pattern.substr(0, star))) return false;
  text.remove_prefix(star);
  pattern.remove_prefix(star + 1);
  // The earliest match of each piece leaves the most for the rest, so nothing needs to be tried twice.
  while ((star = pattern.find('*')) != std::string_view::npos) {
    const size_t found = text.find(pattern.substr(0, star));
    if (found == std::string_view::npos) return false;
    text.remove_prefix(found + star);
    pattern.remove_prefix(star + 1);
  }
  return text.ends_with(pattern);
}

std::string padded(std::string_view text, size_t width) {
  return std::string(text).append(width - std::min(width - 1, text.size()), ' ');
}

std::string printable(std::string_view bytes) { return escape(bytes, steers_terminal); }

std::string valid_utf8(std::string_view bytes) {
  return escape(bytes, [](char32_t) { return false; });
}

std::string shell_quote(std::string_view word) {
  if (!word.empty() && std::ranges::all_of(word, needs_no_quotes)) return std::string(word);
  const bool is_printable = printable(word) == word;
  std::string body;
  for (const char c : word) {
    if (c == '\'') {
      body += is_printable ? "'\\''" : "\\'";
    } else {
      body.append(c == '\\' && !is_printable ? 2 : 1, c);
    }
  }
  return (is_printable ? "'" : "$'") + printable(body) + "'";
}

std::string shell_line(const Strings& words) {
  Strings quoted;
  for (const std::string& word : words) quoted.push_back(shell_quote(word));
  return join(quoted, " ");
}

std::string random_hex(size_t digits) {
  std::string text(digits, '\0');
  if (::getrandom(text.data(), digits, 0) != static_cast<ssize_t>(digits)) throw Failure("cannot get random bytes");
  for (char& c : text) c = hex_digits[c & 0xf];
  return text;
}

}  // namespace sbx
