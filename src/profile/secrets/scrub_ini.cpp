// Lines of KEY=VALUE, KEY: VALUE or KEY VALUE, as npm, pip, Yarn 1, Go and Java's properties have them.
#include <algorithm>

#include "base/text.h"
#include "profile/secrets/scrub_formats.h"

namespace sbx::scrub {
namespace {

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

bool is_comment(std::string_view line) { return trimmed(line).find_first_of("#;!") == 0; }
bool is_continued(std::string_view line) { return (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1; }

// As Java reads it: continued lines joined, and "https\://" unescaped.
std::string joined(std::string_view entry) {
  std::string text;
  for (std::string_view line : split(entry, '\n')) {
    if (is_continued(line)) line.remove_suffix(1);
    text += line.substr(text.empty() ? 0 : indent_of(line));
  }
  std::string plain;
  for (const char letter : text) {
    if (plain.ends_with('\\') && (letter == ':' || letter == '=')) plain.pop_back();
    plain += letter;
  }
  return plain;
}

std::optional<std::string> clean_line(std::string_view line, Findings& findings) {
  for (const std::string_view mark : {" #", " ;"}) {
    const size_t start = line.find(mark);
    if (start == npos) continue;
    Findings in_comment;
    in_comment.check_comment(line.substr(start));
    if (!in_comment.any()) continue;
    findings.mark_secret();
    line = line.substr(0, start);
  }
  const auto [name, value] = split_ini_line(line);
  if (!name.empty() && !findings.clean(name, value)) return std::nullopt;
  return findings.clean("", line);
}

// Passes over the further lines of a secret: to the end of a key or a quote, and those that pip joins by their indent.
void skip_rest_of(std::string_view entry, std::string_view& text) {
  const std::string_view value = split_ini_line(entry).value;
  std::string_view end;
  if (value.find_first_of("\"'") == 0 && value.find(value[0], 1) == npos) end = value.substr(0, 1);
  if (entry.find("-----BEGIN") != npos && entry.find("-----END") == npos) end = "-----END";
  while (!end.empty()) {
    if (text.empty()) throw Unclear();
    if (take_line(text).find(end) != npos) break;
  }
  while (!text.empty()) {
    std::string_view rest = text;
    const std::string_view line = take_line(rest);
    if (!trimmed(line).empty() && !is_comment(line)) {
      // To npm an indented KEY=VALUE is a setting like any other.
      const bool is_setting =
          line.find('=') < line.find_last_not_of("= ") && !value.empty() && !split_ini_line(line).name.empty();
      if (indent_of(line) <= indent_of(entry) || is_setting) return;
    }
    text = rest;
  }
}

}  // namespace

IniSetting split_ini_line(std::string_view line) {
  line = trimmed(line);
  if (line.starts_with('[')) return {"", line};
  std::string_view name = line.substr(0, line.find_first_of("= \t"));
  // npm puts a registry or a scope before the name: //host/:_authToken, @team:registry.
  const bool has_prefix = name.find_first_of("/@") <= 1;
  if (!has_prefix) name = name.substr(0, name.find(':'));
  if (line.substr(name.size()).starts_with("://")) return {"", line};
  std::string_view value = trimmed(line.substr(name.size()));
  if (value.starts_with('=') || value.starts_with(':')) value = trimmed(value.substr(1));
  return {has_prefix ? name.substr(name.rfind(':') + 1) : name, value};
}

std::string clean_ini(std::string_view text, Findings& findings) {
  std::string clean;
  while (!text.empty()) {
    std::string_view line = take_line(text);
    if (is_comment(line)) {
      findings.check_comment(line);
      continue;
    }
    std::string entry(line);
    bool hides_secret = false;  // only Java continues a line, so that the next may be a setting of its own
    while (is_continued(line) && !text.empty()) {
      line = take_line(text);
      entry.append("\n").append(line);
      hides_secret = hides_secret || (indent_of(line) == 0 && !clean_line(line, findings));
    }
    const std::string whole = joined(entry);
    const std::optional<std::string> kept = clean_line(whole, findings);
    if (kept && !hides_secret) {
      clean += (*kept == whole ? entry : *kept) + '\n';
    } else {
      skip_rest_of(whole, text);
    }
  }
  return clean;
}

}  // namespace sbx::scrub
