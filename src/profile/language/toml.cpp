// The only file that includes toml11, in either of its major versions 3 and 4.
#include <algorithm>
#include <sstream>
#include <toml.hpp>

#include "base/failure.h"
#include "profile/language/node.h"

namespace sbx {
namespace {

std::string place(const std::string& name, size_t line) { return name + ':' + std::to_string(line); }

std::string place_of(std::string_view text, size_t offset, const std::string& name) {
  return place(name, 1 + static_cast<size_t>(std::ranges::count(text.substr(0, offset), '\n')));
}

[[noreturn]] void refuse_depth(const std::string& origin) {
  throw Failure(origin + ": nested deeper than " + std::to_string(max_document_depth));
}

// The index of the last character of the string or comment that starts here.
size_t end_of_quoted(std::string_view text, size_t start) {
  const char mark = text[start];
  if (mark == '#') return std::min(text.find('\n', start), text.size()) - 1;
  const std::string triple(3, mark);
  const bool multi_line = text.substr(start).starts_with(triple);
  for (size_t at = start + (multi_line ? 3 : 1); at < text.size(); ++at) {
    if (mark == '"' && text[at] == '\\') {
      ++at;
    } else if (!multi_line && text[at] == mark) {
      return at;
    } else if (multi_line && text.substr(at).starts_with(triple)) {
      return std::min(text.find_first_not_of(mark, at), text.size()) - 1;
    }
  }
  return text.size();
}

// toml11 recurses once for each bracket and each part of a dotted key, so they are counted before it runs.
void check_nesting(std::string_view text, const std::string& name) {
  size_t brackets = 0;
  size_t dots = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '#' || letter == '"' || letter == '\'') at = end_of_quoted(text, at);
    if (letter == '[' || letter == '{') ++brackets;
    if ((letter == ']' || letter == '}') && brackets > 0) --brackets;
    if (letter == '.') ++dots;
    if (letter == '\n' || letter == ',' || letter == '=') dots = 0;
    if (brackets + dots > max_document_depth) refuse_depth(place_of(text, at, name));
  }
}

// toml11 goes over the whole line again for each value on it, so that one long line could keep it busy for hours.
void check_line_lengths(std::string_view text, const std::string& name) {
  constexpr size_t max_effort = 100'000'000;  // about 2,000 domains on one line
  size_t effort = 0;
  for (const std::string_view line : split(text, '\n')) {
    effort += line.size() * static_cast<size_t>(std::ranges::count(line, ','));
    if (effort <= max_effort) continue;
    throw Failure(place_of(text, static_cast<size_t>(line.data() - text.data()), name) +
                  ": too many values on one line; give each a line of its own");
  }
}

class Converter {
 public:
  Converter(std::string_view text, const std::string& name) : name_(name) {
    for (size_t at = 0; at < text.size(); ++at) {
      if (text[at] == '\n') line_ends_.push_back(at);
    }
  }

  [[nodiscard]] Node convert(const toml::value& value, const std::string& key, size_t depth) const {
    Node node{.type = Node::Type::other, .key = key, .origin = place(name_, line_of(value))};
    if (depth > max_document_depth) refuse_depth(node.origin);
    if (key.find('\0') != std::string::npos) node.refuse("a key holds a NUL character");
    if (value.is_table()) {
      node.type = Node::Type::table;
      std::vector<std::tuple<size_t, std::string, const toml::value*>> entries;
      for (const auto& [entry_key, entry] : value.as_table()) entries.emplace_back(line_of(entry), entry_key, &entry);
      std::ranges::sort(entries);
      for (const auto& [line, entry_key, entry] : entries) node.items.push_back(convert(*entry, entry_key, depth + 1));
    } else if (value.is_array()) {
      node.type = Node::Type::list;
      for (const toml::value& item : value.as_array()) node.items.push_back(convert(item, key, depth + 1));
    } else if (value.is_string()) {
      node.type = Node::Type::text;
      node.text = toml::get<std::string>(value);
    } else if (value.is_integer()) {
      node.type = Node::Type::integer;
      node.text = std::to_string(value.as_integer());
    } else if (value.is_boolean()) {
      node.type = Node::Type::boolean;
      node.text = value.as_boolean() ? "true" : "false";
    } else {
      node.text = value.is_floating() ? "a fraction" : "a date or a time of day";
    }
    return node;
  }

 private:
  [[nodiscard]] size_t line_of(const toml::value& value) const {
#if TOML11_VERSION_MAJOR >= 4
    return value.location().first_line_number();
#else
    // location() counts lines from the top of the file each time, which is quadratic.
    const auto* region = dynamic_cast<const toml::detail::region*>(toml::detail::get_region(value));
    if (region == nullptr) return 1;
    const auto offset = static_cast<size_t>(region->first() - region->begin());
    return 1 + static_cast<size_t>(std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
#endif
  }

  const std::string& name_;
  std::vector<size_t> line_ends_;
};

size_t error_line(const toml::syntax_error& error) {
#if TOML11_VERSION_MAJOR >= 4
  return error.errors().at(0).locations().at(0).first.first_line_number();
#else
  return error.location().line();
#endif
}

// From "[error] toml::function: cause" and a drawing of the place.
std::string cause_in(std::string_view report) {
  std::string_view cause = report.substr(0, report.find('\n'));
  if (cause.starts_with("[error] ")) cause.remove_prefix(cause.find(' ') + 1);
  if (cause.starts_with("toml::")) cause.remove_prefix(std::min(cause.find(' '), cause.size() - 1) + 1);
  return std::string(cause.substr(0, 200));
}

// Characters that editors and web pages slip in, and that cannot be told from the right ones by eye.
std::string hint_for(std::string_view text, size_t line) {
  while (--line > 0 && contains(text, '\n')) text.remove_prefix(text.find('\n') + 1);
  text = text.substr(0, text.find('\n'));
  const auto has = [&](std::string_view bytes) { return text.find(bytes) != std::string_view::npos; };
  if (has("\u00a0")) return " (the line has a no-break space)";
  if (has("\u201c") || has("\u2018")) return " (the line has curly quotes)";
  return contains(text.substr(0, text.size() - 1), '\r') ? " (lines must end in LF or CRLF, not CR alone)" : "";
}

}  // namespace

Node parse_toml(std::string_view text, const std::string& name) {
  text = document_body(text, name);
  check_nesting(text, name);
  check_line_lengths(text, name);
  std::istringstream stream(std::string(text) + '\n');
  toml::value document;
  try {
    document = toml::parse(stream, name);
  } catch (const toml::syntax_error& error) {
    const size_t last_line = static_cast<size_t>(std::ranges::count(text, '\n')) + (text.ends_with('\n') ? 0 : 1);
    const size_t line = std::clamp<size_t>(error_line(error), 1, std::max<size_t>(last_line, 1));
    throw Failure(place(name, line) + ": not valid TOML: " + cause_in(error.what()) + hint_for(text, line));
  } catch (const std::exception& error) {
    throw Failure(name + ": not valid TOML: " + cause_in(error.what()));
  }
  return Converter(text, name).convert(document, "", 0);
}

}  // namespace sbx
