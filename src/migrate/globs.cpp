#include "migrate/globs.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace sbx {
namespace {

constexpr size_t npos = std::string_view::npos;
constexpr size_t most_patterns = 256;

enum class Backslash : uint8_t { ordinary, escapes };

std::string_view trimmed(std::string_view text) {
  for (size_t size = npos; std::exchange(size, text.size()) != text.size();) {
    for (const std::string_view blank : {" ", "\t", "\r", "\n", "\u00a0"}) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

void add_star(std::string& pattern) {
  if (!pattern.ends_with('*')) pattern += '*';
}

// Where the `[...]` that starts at `at` ends, or npos. A `]` that comes first in it is one of its characters.
size_t class_end(std::string_view glob, size_t at) {
  const size_t end = glob.find(']', at + (glob.substr(at, 3) == "[!]" || glob.substr(at, 3) == "[^]" ? 3 : 2));
  return end != npos ? end : glob.find(']', at + 2);
}

std::string with_stars_only(std::string_view glob, Backslash backslash) {
  std::string pattern;
  for (size_t at = 0; at < glob.size(); ++at) {
    const bool is_escaped = backslash == Backslash::escapes && glob[at] == '\\' && at + 1 < glob.size();
    if (is_escaped) ++at;
    const size_t end = glob[at] == '[' && !is_escaped ? class_end(glob, at) : npos;
    if (end == npos && glob[at] != (is_escaped ? '*' : '?')) {
      pattern += glob[at];
    } else if (end != npos && contains(glob.substr(at, end - at), '/')) {  // it may or may not end the name
      add_star(pattern);
      break;
    } else {
      add_star(pattern);
      at = std::min(glob.find_first_not_of('*', (end == npos ? at : end) + 1), glob.size()) - 1;
    }
  }
  return pattern;
}

// The glob with each choice from its first `{a,b}` to close. Empty if it has none.
Strings brace_choices(const std::string& glob) {
  const size_t close = glob.find('}', glob.find('{'));
  if (close == npos) return {};
  const size_t open = glob.rfind('{', close);
  Strings choices;
  for (size_t start = open + 1; start <= close;) {
    const size_t end = std::min(glob.find(',', start), close);
    choices.push_back(glob.substr(0, open) + glob.substr(start, end - start) + glob.substr(close + 1));
    start = end + 1;
  }
  return choices;
}

// The glob with its first `**` inside a name taken for part of one name, and for several names. Empty if it has none.
Strings depth_choices(const std::string& glob) {
  for (size_t at = glob.find("**"); at != npos; at = glob.find("**", at + 2)) {
    const size_t end = std::min(glob.find_first_not_of('*', at), glob.size());
    const std::string before = glob.substr(0, at);
    const std::string after = glob.substr(end);
    const bool starts_name = before.empty() || before.ends_with('/');
    const bool ends_name = after.empty() || after.starts_with('/');
    if (starts_name && ends_name && end - at == 2) continue;
    if (starts_name) return {join({before, ends_name ? "**" : "**/*", after}, "")};
    if (after.empty()) return {before + '*'};
    // sandbox-runtime lets `**/` match nothing at all, so `a**/b` matches `ab`.
    if (ends_name) return {join({before, "*/**", after}, ""), before + after.substr(1)};
    return {join({before, after}, "*"), join({before, after}, "*/**/*")};
  }
  return {};
}

[[noreturn]] void refuse_as_too_many(const Node& setting) {
  setting.refuse("this glob stands for more than " + std::to_string(most_patterns) + " patterns");
}

// Applies the choices until none is left.
Strings expand(const Node& setting, Strings pending, Strings (*choices_in)(const std::string&)) {
  Strings expanded;
  while (!pending.empty()) {
    std::string glob = std::move(pending.back());
    pending.pop_back();
    const Strings choices = choices_in(glob);
    if (choices.empty()) expanded.push_back(std::move(glob));
    pending.insert(pending.end(), choices.begin(), choices.end());
    if (expanded.size() + pending.size() > most_patterns) refuse_as_too_many(setting);
  }
  return expanded;
}

// sbx refuses a restriction that has `$NAME`, `{a,b}` or a space at either end as mistyped. Where a name really has
// one, a `*` in it still matches.
std::string exact_name(std::string_view name, bool has_braces) {
  const std::string_view core = trimmed(name);
  std::string pattern = core.empty() || !name.starts_with(core) ? "*" : "";
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '*' || (name[at] == ',' && has_braces)) {
      add_star(pattern);
    } else {
      pattern += name[at];
    }
    if (name[at] == '$' && at + 1 < name.size()) pattern += '*';
  }
  if (core.empty() || !name.ends_with(core)) add_star(pattern);
  return pattern;
}

// A spelling that sbx accepts as a restriction.
std::string acceptable(const std::string& pattern) {
  const bool has_braces = pattern.find('}', pattern.find('{')) != npos;
  Strings names;
  for (const std::string_view name : split(pattern, '/')) {
    if (name == ".." && std::ranges::any_of(names, [](const std::string& earlier) { return contains(earlier, '*'); })) {
      if (names.back() != "**") names.pop_back();
    } else if (name != "." || names.empty()) {
      names.push_back(name == "**" ? "**" : exact_name(name, has_braces));
    }
  }
  if (!pattern.starts_with('/')) return names.empty() ? "." : without_tail(join(names, "/"));
  if (names.size() > 1 && names[0] == "proc" && (names[1] == "self" || names[1] == "thread-self")) names[1] = "*";
  return without_tail('/' + join(names, "/"));
}

// None of the tools expands it, but whoever wrote it meant the home directory.
std::string glob_with_tilde(std::string_view glob) {
  const std::string_view first = glob.substr(0, glob.find('/'));
  return first == "$HOME" || first == "${HOME}" ? '~' + std::string(glob.substr(first.size())) : std::string(glob);
}

}  // namespace

Strings covering_patterns(const Node& setting, std::string_view glob) {
  if (glob.size() > PATH_MAX) setting.refuse("a path is longer than " + std::to_string(PATH_MAX) + " bytes");
  Strings spellings{glob_with_tilde(glob)};
  if (trimmed(glob) != glob) spellings.push_back(glob_with_tilde(trimmed(glob)));
  std::ranges::move(expand(setting, spellings, brace_choices), std::back_inserter(spellings));

  Strings patterns;
  for (const std::string& spelling : expand(setting, spellings, depth_choices)) {
    if (spelling.empty()) continue;
    for (const Backslash backslash : {Backslash::ordinary, Backslash::escapes}) {
      patterns.push_back(acceptable(with_stars_only(spelling, backslash)));
    }
  }
  std::ranges::sort(patterns);
  patterns.erase(std::unique(patterns.begin(), patterns.end()), patterns.end());
  if (patterns.size() > most_patterns) refuse_as_too_many(setting);
  return patterns;
}

std::string with_stars_only(std::string_view glob) { return with_stars_only(glob, Backslash::ordinary); }

bool looks_mistyped(std::string_view path) {
  return contains(path, '$') || path.find('}', path.find(',', path.find('{'))) != npos || trimmed(path) != path;
}

bool has_glob(std::string_view path) { return path.find_first_of("*?[") != npos; }

std::string without_tail(std::string_view path) {
  if (path == "**") return ".";
  if (path.ends_with("/**")) path.remove_suffix(2);
  while (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  return std::string(path);
}

}  // namespace sbx
