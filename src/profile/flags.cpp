// The only file that includes Boost.Program_options.
#include "profile/flags.h"

#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <sstream>

#include "base/failure.h"
#include "profile/language/node.h"

namespace sbx {
namespace {

namespace po = boost::program_options;

constexpr unsigned help_width = 100;

void declare(po::options_description& description, const Flag& flag) {
  std::string names(flag.name);
  if (flag.letter != 0) names += {',', flag.letter};
  const std::string help(flag.help);
  if (flag.value_name.empty()) {
    description.add_options()(names.c_str(), help.c_str());
  } else {
    description.add_options()(names.c_str(), po::value<std::string>()->value_name(std::string(flag.value_name)),
                              help.c_str());
  }
}

const Flag* find_flag(const std::vector<FlagGroup>& groups, std::string_view word) {
  const bool is_long = word.starts_with("--");
  if (word.size() < 2 || !word.starts_with('-')) return nullptr;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) {
      if (is_long ? word.substr(2, word.find('=') - 2) == flag.name : word[1] == flag.letter) return &flag;
    }
  }
  return nullptr;
}

[[noreturn]] void refuse_unknown(const std::vector<FlagGroup>& groups, const std::string& word) {
  Strings names;
  for (const FlagGroup& group : groups) {
    for (const Flag& flag : group.flags) names.push_back("--" + std::string(flag.name));
  }
  const std::string name = word.substr(0, word.find('='));
  const std::string* nearest = nearest_word(name, names);
  throw Failure("unknown option '" + name + "'; " +
                (nearest != nullptr ? "did you mean '" + *nearest + "'?" : "see --help"));
}

}  // namespace

// Boost would also take flags from among the command's own arguments, so it is shown only the words before them.
// It is told only of the flags that occur, since declaring the rest would cost every run time.
CommandLine parse_command_line(const std::vector<FlagGroup>& groups, const Strings& arguments) {
  std::vector<const Flag*> used;
  std::vector<Strings> occurrences;
  auto end = arguments.begin();
  for (; end != arguments.end() && end->size() > 1 && end->starts_with('-') && *end != "--"; ++end) {
    const Flag* flag = find_flag(groups, *end);
    if (flag == nullptr) refuse_unknown(groups, *end);
    if (!contains(used, flag)) used.push_back(flag);
    occurrences.push_back({*end});
    if (flag->value_name.empty() || (end->starts_with("--") ? contains(*end, '=') : end->size() > 2)) continue;
    const std::string& word = *end++;
    const auto is_flag = [&](const std::string& next) {
      return (next.size() == 2 || next.starts_with("--")) && find_flag(groups, next) != nullptr;
    };
    if (end == arguments.end() || *end == "--" || is_flag(*end)) {
      throw Failure(word + " needs a value: " + std::string(flag->value_name));
    }
    occurrences.back().push_back(*end);
  }
  CommandLine line{.operands = {end != arguments.end() && *end == "--" ? end + 1 : end, arguments.end()}};
  if (used.empty()) return line;

  po::options_description description;
  for (const Flag* flag : used) declare(description, *flag);
  try {
    // One flag at a time, since Boost takes quadratic time over a long line.
    for (const Strings& words : occurrences) {
      const po::parsed_options parsed =
          po::command_line_parser(words)
              .options(description)
              .style(po::command_line_style::unix_style & ~po::command_line_style::allow_guessing &
                     ~po::command_line_style::allow_sticky)
              .run();
      for (const po::option& option : parsed.options) {
        line.flags.push_back(
            {option.string_key, option.value.empty() ? "" : option.value.front(), option.original_tokens});
      }
    }
  } catch (const po::error& error) {
    throw Failure(error.what());
  }
  return line;
}

std::string describe_flags(const std::vector<FlagGroup>& groups) {
  po::options_description all(help_width);
  for (const FlagGroup& group : groups) {
    po::options_description description(std::string(group.title), help_width);
    for (const Flag& flag : group.flags) declare(description, flag);
    all.add(description);
  }
  std::ostringstream text;
  text << all;
  return text.str();
}

}  // namespace sbx
