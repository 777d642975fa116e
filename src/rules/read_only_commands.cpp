#include "rules/read_only_commands.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/path.h"

namespace sbx {
namespace {

using namespace std::string_view_literals;

enum class Operands : uint8_t { any, none, at_most_one, formats, sed_script };

// Lists have spaces between their words. An option that takes a value ends in `=`.
struct Entry {
  std::string_view programs;
  std::string_view subcommands;  // one of these must come first
  std::string_view only;         // if not empty, the only options allowed
  std::string_view never;        // refused in any spelling: clustered, abbreviated or with a value
  Operands operands = Operands::any;
};

constexpr std::string_view git_leading_options = "--no-pager -P --no-optional-locks";

constexpr std::array entries{
    Entry{.programs = "arch b2sum base64 basename cat cksum cmp column comm cut dirname du echo egrep expand expr "
                      "false fgrep fold grep groups head id ls md5sum nl nproc od paste printenv ps pwd readlink "
                      "realpath rev seq sha1sum sha256sum sha512sum sleep stat tac tail tr true tty uname wc which "
                      "whoami"},
    Entry{.programs = "date", .only = "-u -R -I -r= -d= --utc --date= --iso-8601", .operands = Operands::formats},
    Entry{.programs = "df", .never = "--sync"},
    Entry{.programs = "diff", .never = "-l --paginate"},
    Entry{.programs = "env hostname", .only = "--version", .operands = Operands::none},
    Entry{.programs = "file", .only = "-b -i -L -h -k --brief --mime --mime-type --mime-encoding"},
    Entry{.programs = "find", .never = "-delete -exec -execdir -ok -okdir -fls -fprint -fprint0 -fprintf"},
    Entry{.programs = "jq"},
    Entry{.programs = "printf", .never = "-v"},
    Entry{.programs = "rg", .never = "-z --search-zip --pre --hostname-bin"},
    Entry{.programs = "sed", .only = "-n -E -r -s -z --quiet --silent", .operands = Operands::sed_script},
    Entry{.programs = "sort", .never = "-o -T --output --compress-program --temporary-directory"},
    Entry{.programs = "test", .never = "-v"},
    Entry{.programs = "tree", .never = "-o -R"},
    Entry{.programs = "uniq", .only = "-c -d -D -i -u -z -f= -s= -w= --count", .operands = Operands::at_most_one},
    Entry{.programs = "git",
          .subcommands = "blame diff diff-files diff-index diff-tree log rev-list shortlog show",
          .never = "--output --ext-diff --textconv --show-signature --help"},
    Entry{.programs = "git",
          .subcommands = "cat-file check-ignore count-objects for-each-ref grep ls-files ls-tree merge-base name-rev "
                         "rev-parse show-ref status version",
          .never = "-O --open-files-in-pager --textconv --filters --help"},
    Entry{.programs = "git",
          .subcommands = "branch",
          .only = "-a -r -v -l --all --remotes --verbose --list --show-current --no-color",
          .operands = Operands::none},
    Entry{.programs = "git", .subcommands = "remote", .only = "-v --verbose", .operands = Operands::none},
    Entry{.programs = "git", .subcommands = "tag", .only = "-l -n --list", .operands = Operands::none},
};

bool lists(std::string_view list, std::string_view word) { return contains(split(list, ' '), word); }

// Words that are operands or values are tested too: a needless question is the safe mistake.
bool spells_one_of(std::string_view options, std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return std::ranges::any_of(split(options, ' '), [&](std::string_view option) {
    if (option.starts_with("--")) return name.size() > 2 && option.starts_with(name);
    if (option.size() > 2) return word == option;
    return word.starts_with('-') && !word.starts_with("--") && contains(word, option[1]);
  });
}

// How many words this option takes up, or 0 if it is not listed.
size_t width_of_option(std::string_view listed, const std::string& word) {
  if (word.starts_with("--")) {
    if (const size_t equals = word.find('='); equals != std::string::npos) {
      return lists(listed, word.substr(0, equals + 1)) ? 1 : 0;
    }
    if (lists(listed, word + '=')) return 2;
    return lists(listed, word) ? 1 : 0;
  }
  for (size_t i = 1; i < word.size(); ++i) {
    const std::string option{'-', word[i]};
    if (lists(listed, option + '=')) return i + 1 == word.size() ? 2 : 1;
    if (!lists(listed, option)) return 0;
  }
  return 1;
}

// Line numbers and plain /patterns/, each followed by p, q, d or =. Other commands can write or run things.
bool only_prints(std::string_view script) {
  return std::ranges::all_of(split(script, ';'), [](std::string_view command) {
    bool in_pattern = false;
    for (const char letter : command.substr(0, command.size() - 1)) {
      if (letter == '/') {
        in_pattern = !in_pattern;
      } else if (in_pattern ? contains("\\[\n"sv, letter) : !contains("0123456789,$+~! "sv, letter)) {
        return false;
      }
    }
    return !in_pattern && contains("pqd="sv, command.back());
  });
}

bool operands_fit(Operands allowed, const Strings& operands) {
  switch (allowed) {
    case Operands::any: break;
    case Operands::none: return operands.empty();
    case Operands::at_most_one: return operands.size() <= 1;
    case Operands::formats:
      return std::ranges::all_of(operands, [](const auto& word) { return word.starts_with('+'); });
    case Operands::sed_script: return !operands.empty() && only_prints(operands.front());
  }
  return true;
}

bool arguments_fit(const Entry& entry, std::span<const std::string> words) {
  if (std::ranges::any_of(words, [&](const std::string& word) { return spells_one_of(entry.never, word); }))
    return false;
  if (entry.only.empty()) return true;
  Strings operands;
  for (size_t i = 0; i < words.size();) {
    if (words[i].size() < 2 || !words[i].starts_with('-')) {
      operands.push_back(words[i++]);
      continue;
    }
    const size_t width = width_of_option(entry.only, words[i]);
    if (width == 0) return false;
    i += width;
  }
  return operands_fit(entry.operands, operands);
}

}  // namespace

bool is_system_program(std::string_view program) {
  return !contains(program, '/') || contains(std::array{"/bin"sv, "/usr/bin"sv}, parent_path(program));
}

bool is_read_only(const Strings& argv, bool has_globs) {
  if (argv.empty() || !is_system_program(argv.front())) return false;
  return std::ranges::any_of(entries, [&](const Entry& entry) {
    if (!lists(entry.programs, base_name(argv.front()))) return false;
    if (has_globs && !(entry.only.empty() && entry.never.empty())) return false;
    std::span<const std::string> words = std::span(argv).subspan(1);
    if (!entry.subcommands.empty()) {
      while (!words.empty() && lists(git_leading_options, words.front())) words = words.subspan(1);
      if (words.empty() || !lists(entry.subcommands, words.front())) return false;
      words = words.subspan(1);
    }
    return arguments_fit(entry, words);
  });
}

}  // namespace sbx
