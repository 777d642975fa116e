#include "profile/language/values.h"

#include <algorithm>

#include "base/path.h"

namespace sbx {
namespace {

struct Unit {
  std::string_view suffix;
  uint64_t factor;
};

std::optional<uint64_t> parse_quantity(std::string_view text, std::initializer_list<Unit> units, uint64_t most) {
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  std::string_view suffix = text.substr(number.size());
  if (suffix.size() > 1 && suffix.starts_with(' ')) suffix.remove_prefix(1);
  const auto* unit = std::ranges::find(units, suffix, &Unit::suffix);
  const size_t point = std::min(number.find('.'), number.size());
  const std::optional<uint64_t> whole = parse_number<uint64_t>(number.substr(0, point));
  if (unit == units.end() || !whole || *whole > most / unit->factor) return std::nullopt;
  uint64_t amount = *whole * unit->factor;
  if (point < number.size()) {
    std::string digits(number.substr(point + 1));
    if (digits.empty() || digits.size() > 3 || unit->factor == 1) return std::nullopt;
    digits.resize(3, '0');
    const std::optional<uint64_t> thousandths = parse_number<uint64_t>(digits);
    if (!thousandths) return std::nullopt;
    amount += *thousandths * unit->factor / 1000;
  }
  return amount == 0 ? std::nullopt : std::optional(amount);
}

// A flag's number arrives as text.
const std::string& numeral(const Node& node) {
  if (node.type != Node::Type::integer && node.type != Node::Type::text) {
    node.refuse("'" + node.key + "' takes a whole number, or text in quotes");
  }
  return node.text;
}

template <class Number>
Number positive(const Node& node, std::optional<Number> number, const std::string& what) {
  if (!number || *number == 0) node.refuse("'" + node.text + "' is not " + what);
  return *number;
}

}  // namespace

std::optional<uint64_t> parse_milliseconds(std::string_view text) {
  constexpr uint64_t most = uint64_t{1} << 42;  // over a century, yet it fits a clock that counts nanoseconds
  return parse_quantity(text, {{"ms", 1}, {"s", 1000}, {"m", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}}, most);
}

std::optional<uint64_t> parse_bytes(std::string_view text) {
  constexpr uint64_t most = uint64_t{1} << 60;
  return parse_quantity(text, {{"", 1}, {"B", 1}, {"KiB", 1U << 10}, {"MiB", 1U << 20}, {"GiB", 1U << 30}}, most);
}

uint64_t read_time(const Node& node) {
  return positive(node, parse_milliseconds(numeral(node)), "a time: write a number above 0 and ms, s, m, h or d");
}

uint64_t read_size(const Node& node) {
  return positive(node, parse_bytes(numeral(node)), "a size: write a number above 0 and KiB, MiB or GiB");
}

uint64_t read_count(const Node& node) {
  return positive(node, parse_number<uint32_t>(numeral(node)), "a count: write a whole number from 1 to 4294967295");
}

uint16_t read_port(const Node& node) {
  return positive(node, parse_number<uint16_t>(numeral(node)), "a port: write a number from 1 to 65535");
}

std::string read_nonempty(const Node& node) {
  if (node.as_text().empty()) node.refuse("an empty value is not allowed here");
  return node.text;
}

std::string read_variable_pattern(const Node& node) {
  if (read_nonempty(node).find('=') != std::string::npos) node.refuse("'" + node.text + "' is not a variable's name");
  return node.text;
}

CommandRule read_command_rule(const Node& node) {
  Table table(node);
  const std::vector<Node>& prefix = table.list("prefix");
  const Node* decision = table.find("decision");
  const Node* reason = table.find("reason");
  table.refuse_unasked();
  if (prefix.empty() || decision == nullptr)
    node.refuse("a rule needs a 'prefix' of one word or more, and a 'decision'");

  CommandRule rule{.ruling = read_word<Ruling>(*decision), .origin = std::string(base_name(node.origin))};
  if (reason != nullptr) rule.reason = reason->as_text();
  for (const Node& word : prefix) {
    rule.prefix.push_back(word.type == Node::Type::list ? word.as_texts() : Strings{word.as_text()});
    if (rule.prefix.back().empty()) word.refuse("an empty list of alternatives matches nothing");
  }
  for (const std::string& program : rule.prefix.front()) {
    if (program.empty() || program.find_first_of("/ ") != std::string::npos) {
      prefix.front().refuse("'" + program + "' is not a program's base name: write one word an item, as in " +
                            R"(["git", "push"])");
    }
  }
  return rule;
}

void check_version(Table& document) {
  const Node* version = document.find("version");
  if (version != nullptr && (version->type != Node::Type::integer || version->text != "1")) {
    version->refuse("this sbx reads only version = 1");
  }
}

bool is_variable_name(std::string_view name) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  return !name.empty() && !is_digit(name.front()) && std::ranges::all_of(lowercase(name), [&](char letter) {
    return letter == '_' || is_digit(letter) || (letter >= 'a' && letter <= 'z');
  });
}

std::string with_tilde(std::string_view path) {
  const std::string_view first = path.substr(0, path.find('/'));
  return first == "$HOME" || first == "${HOME}" ? '~' + std::string(path.substr(first.size())) : std::string(path);
}

std::optional<Strings> referenced_variables(std::string_view value) {
  Strings names;
  for (size_t start = value.find("${"); start != std::string_view::npos; start = value.find("${", start + 2)) {
    const size_t end = value.find('}', start);
    if (end == std::string_view::npos) return std::nullopt;
    if (!is_variable_name(names.emplace_back(value.substr(start + 2, end - start - 2)))) return std::nullopt;
  }
  return names;
}

}  // namespace sbx
