// A start-up file is a program, so nothing can be taken out of it. It is searched as plain text, comments and aliases
// included, once a star stands for each expansion: what comes from elsewhere is no secret of this file.
#include <algorithm>

#include "base/text.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"

namespace sbx::scrub {
namespace {

size_t name_size(std::string_view text) {
  const auto is_in_name = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  return static_cast<size_t>(std::ranges::find_if_not(text, is_in_name) - text.begin());
}

class Masker {
 public:
  // The line, and after it what each of its expansions holds.
  static std::string mask(std::string_view line) {
    Masker masker(line);
    const std::string outer = masker.read_until('\n', 0);
    return outer + '\n' + masker.inner_;
  }

 private:
  explicit Masker(std::string_view line) : rest_(line), is_alias_(line.find("alias ") != npos) {}

  std::string_view take(size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  std::string read_until(char end, size_t depth) {
    if (depth > 32) throw Unclear();
    std::string text;
    bool in_double_quotes = false;
    while (!rest_.empty()) {
      const char letter = take(1)[0];
      if (letter == end) break;
      if (letter == '"') in_double_quotes = !in_double_quotes;
      if (letter == '$') {
        text += expansion(depth + 1);
      } else if (letter == '`') {
        text += command('`', depth + 1);
      } else if (letter == '(' && text.ends_with(' ') && !in_double_quotes) {
        text += command(')', depth + 1);  // fish
      } else if (letter == '\\') {
        text.append("\\").append(take(1));
      } else if (letter == '\'' && !in_double_quotes && !is_alias_) {
        text.append("'").append(take(std::min(rest_.find('\''), rest_.size()) + 1));
      } else {
        text += letter;
      }
    }
    return text;
  }

  std::string command(char end, size_t depth) {
    const std::string text = read_until(end, depth);
    inner_ += text + '\n';
    const bool prints_literal = (text.starts_with("echo ") || text.starts_with("printf ")) && !contains(text, '*');
    return prints_literal ? "literal" : "*";
  }

  std::string expansion(size_t depth) {
    if (rest_.starts_with('(')) return take(1), command(')', depth);
    if (rest_.starts_with('\'')) return "";
    if (!rest_.starts_with('{')) return take(name_size(rest_)).empty() ? "$" : "*";
    take(1);
    const std::string name(take(name_size(rest_)));
    std::string rest = read_until('}', depth);
    if (rest.starts_with(':')) rest.erase(0, 1);
    // ${NAME:-default} and ${NAME:=default}
    const bool has_default = rest.size() > 1 && (rest[0] == '-' || rest[0] == '=');
    inner_ += has_default ? name + '=' + rest.substr(1) + '\n' : rest + '\n';
    return has_default ? rest.substr(1) : "*";
  }

  std::string_view rest_;
  bool is_alias_;  // its single quotes hold a command, which is expanded later
  std::string inner_;
};

// fish's `set -gx NAME value` and csh's `setenv NAME value`.
bool sets_secret_by_words(std::string line) {
  const bool is_comment = trimmed(line).starts_with('#');
  std::ranges::replace(line, '\t', ' ');
  const std::vector<std::string_view> words = split(line, ' ');
  for (size_t at = 0; at < words.size(); ++at) {
    if (!is_listed("set setenv", words[at].substr(words[at].find_last_of("#;'\"") + 1))) continue;
    size_t name = at + 1;
    bool only_asks = false;
    for (; name < words.size() && words[name].starts_with('-'); ++name) {
      only_asks = only_asks || is_listed("-q --query -e --erase", words[name]);
    }
    if (only_asks || name + 1 >= words.size() || words[name].ends_with(';')) continue;
    const bool is_prose = is_comment && name == at + 1 && lowercase(words[name]) == words[name] &&
                          !contains(words[name], '_');  // "# set key bindings"
    if (!is_prose && holds_secret(std::string(words[name]).append("=").append(words[name + 1]))) return true;
  }
  return false;
}

// Most lines are prose or keywords. A secret comes after a sign, an option or one of a few words, or is a long word.
bool is_mere_words(std::string_view line) {
  constexpr size_t shortest_token = 19;
  size_t run = 0;
  for (const char letter : line) {
    run = letter == ' ' || letter == '\t' ? 0 : run + 1;
    if (run == shortest_token || letter == '=' || letter == ':' || letter == '-' || letter == '<') return false;
  }
  return line.find("set") == npos && line.find("earer") == npos;
}

}  // namespace

bool shell_reveals_secret(std::string_view text) {
  std::string whole;
  for (const char letter : text) {
    if (letter == '\n' && whole.ends_with('\\')) {
      whole.pop_back();
    } else {
      whole += letter;
    }
  }
  return std::ranges::any_of(split(whole, '\n'), [](std::string_view line) {
    if (is_mere_words(line)) return false;
    if (trimmed(line) == "key=(") return false;  // zsh's usual table of the keyboard's keys
    const std::string masked = Masker::mask(line);
    return holds_secret(masked) || std::ranges::any_of(split(masked, '\n'), [](std::string_view part) {
             return sets_secret_by_words(std::string(part));
           });
  });
}

}  // namespace sbx::scrub
