#include "rules/complaints.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <span>

#include "base/text.h"

namespace sbx {
namespace {

bool has_any(std::string_view line, std::span<const std::string_view> signs) {
  return std::ranges::any_of(signs, [&](std::string_view sign) { return line.find(sign) != std::string_view::npos; });
}

}  // namespace

bool reports_refusal(std::string_view line) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"ermission denied", "ermissionError", "ermissionDenied", "EACCES", "AccessDenied", "Errno 13", "os error 13"});
  return has_any(line, signs);
}

bool reports_failure(std::string_view line) {
  constexpr auto signs = std::to_array<std::string_view>(
      {"error",       "err!",      "fatal",   "fail",    "exception", "panic",   "cannot",        "can't",
       "could not",   "couldn't",  "unable",  "denied",  "eacces",    "refused", "not permitted", "forbidden",
       "unreachable", "not known", "not set", "unbound", "missing",   "required"});
  return has_any(lowercase(line), signs);
}

bool is_warning(std::string_view line) {
  constexpr size_t start = 32;  // room for a program's name, a time or a colour
  return lowercase(line.substr(0, start)).find("warn") != std::string::npos;
}

bool has_word(std::string_view text, std::string_view word) {
  const auto is_in_name = [&](size_t index) {
    return index < text.size() && (std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_');
  };
  for (size_t at = text.find(word); !word.empty() && at != std::string_view::npos; at = text.find(word, at + 1)) {
    if ((at == 0 || !is_in_name(at - 1)) && !is_in_name(at + word.size())) return true;
  }
  return false;
}

}  // namespace sbx
