// The only file that includes Boost.Program_options.
#include "profile/flags.h"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <optional>
#include <sstream>

#include "base/failure.h"
#include "profile/language/node.h"

namespace sbx {
namespace {

namespace po = boost::program_options;

constexpr unsigned help_width = 100;

// Boost is shown one word at a time, so it must not insist on a value that is in the next.
struct FlagValue : po::typed_value<std::string> {
  explicit FlagValue(std::string_view name) : typed_value(nullptr) { value_name(std::string(name)); }
  [[nodiscard]] unsigned min_tokens() const override { return 0; }
};

po::options_description declare(const std::vector<FlagGroup>& groups) {
  po::options_description all(help_width);
  for (const FlagGroup& group : groups) {
    po::options_description description(std::string(group.title), help_width);
    for (const Flag& flag : group.flags) {
      std::string names(flag.name);
      if (flag.letter != 0) names += {',', flag.letter};
      const std::string help(flag.help);
      if (flag.value_name.empty()) {
        description.add_options()(names.c_str(), help.c_str());
      } else {
        description.add_options()(names.c_str(), new FlagValue(flag.value_name), help.c_str());  // Boost owns it
      }
    }
    all.add(description);
  }
  return all;
}

bool looks_like_flag(const std::string& word) { return word.size() > 1 && word.starts_with('-') && word != "--"; }

// Nothing for a flag that was not declared.
std::optional<po::option> read_flag(const po::options_description& flags, const std::string& word) {
  namespace style = po::command_line_style;
  try {
    po::option option = po::command_line_parser(Strings{word})
                            .options(flags)
                            .style(style::unix_style & ~style::allow_guessing & ~style::allow_sticky)
                            .allow_unregistered()
                            .run()
                            .options.at(0);
    // Boost takes --=x for an operand, and ---p for -p.
    if (option.unregistered || option.string_key.empty() || word.starts_with("---")) return std::nullopt;
    return option;
  } catch (const po::error& error) {
    throw Failure(error.what());
  }
}

// In `--write --net` a value is missing, while `-c -x` and `--read -px` have theirs.
bool can_be_value(const po::options_description& flags, const std::string& word) {
  if (!looks_like_flag(word)) return word != "--";
  return (word.size() > 2 && !word.starts_with("--")) || !read_flag(flags, word);
}

[[noreturn]] void refuse_unknown(const po::options_description& flags, const std::string& word) {
  Strings names;
  for (const auto& flag : flags.options()) names.push_back("--" + flag->long_name());
  const std::string name = word.substr(0, word.find('='));
  const std::string* nearest = nearest_word(name, names);
  throw Failure("unknown option '" + name + "'; " +
                (nearest != nullptr ? "did you mean '" + *nearest + "'?" : "see --help"));
}

}  // namespace

// Given the whole line, Boost would take flags from among the command's own arguments, and in quadratic time.
CommandLine parse_command_line(const std::vector<FlagGroup>& groups, const Strings& arguments) {
  const po::options_description flags = declare(groups);
  CommandLine line;
  auto word = arguments.begin();
  for (; word != arguments.end() && looks_like_flag(*word); ++word) {
    const std::optional<po::option> option = read_flag(flags, *word);
    if (!option) refuse_unknown(flags, *word);
    GivenFlag given{option->string_key, join(option->value, ""), {*word}};
    const std::string value_name = flags.find(given.name, false).format_parameter();
    if (!value_name.empty() && option->value.empty()) {
      if (++word == arguments.end() || !can_be_value(flags, *word)) {
        throw Failure(given.words.front() + " needs a value: " + value_name);
      }
      given.value = given.words.emplace_back(*word);
    }
    line.flags.push_back(std::move(given));
  }
  line.operands.assign(word != arguments.end() && *word == "--" ? word + 1 : word, arguments.end());
  return line;
}

std::string describe_flags(const std::vector<FlagGroup>& groups) {
  std::ostringstream text;
  text << declare(groups);
  return text.str();
}

}  // namespace sbx
