#include "hook/invocation.h"

#include <algorithm>

#include "base/failure.h"
#include "base/files.h"
#include "base/processes.h"

namespace sbx::shell {
namespace {

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

void skip(std::string_view& text, std::string_view letters) {
  text.remove_prefix(std::min(text.find_first_not_of(letters), text.size()));
}

std::string_view take_until(std::string_view& text, std::string_view letters) {
  const std::string_view taken = text.substr(0, text.find_first_of(letters));
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

Invocation read_invocation(const Strings& arguments) {
  std::string letters;
  size_t next = 1;
  for (; next < arguments.size(); ++next) {
    std::string_view word = arguments[next];
    if (take(word, "--command=")) return {.text = std::string(word)};
    if (word == "--" || word == "-") {
      ++next;
      break;
    }
    if (!word.starts_with('-') && !word.starts_with('+')) break;
    if (word == "--command" || word == "--interactive") letters += word[2];
    if (word == "--rcfile" || word == "--init-file") ++next;
    if (word.starts_with("--")) continue;
    letters += word;
    next += std::ranges::count(word, 'o') + std::ranges::count(word, 'O');  // each takes an option's name
  }
  Invocation invocation{.forces_interactive = contains(letters, 'i')};
  if (next >= arguments.size()) return invocation;
  if (contains(letters, 'c')) {
    invocation.text = arguments[next];
  } else if (!contains(letters, 's')) {
    invocation.script = arguments[next];
  }
  return invocation;
}

Strings arguments_of(pid_t pid) {
  const Result<std::string> bytes = read_file(AT_FDCWD, process_path(pid, "cmdline"), 16 << 20);
  if (!bytes || bytes->empty()) throw Failure("cannot read the shell's arguments", "sbx needs /proc");
  Strings arguments;
  for (std::string_view rest = *bytes; !rest.empty();) {
    constexpr std::string_view end{"\0", 1};
    arguments.emplace_back(take_until(rest, end));
    take(rest, end);
  }
  return arguments;
}

bool starts_with_hook(std::string_view text) {
  for (skip(text, " \t\n"); take(text, "#"); skip(text, " \t\n")) take_until(text, "\n");
  if (!take(text, "eval ")) return false;
  skip(text, " \t");
  const bool is_quoted = take(text, "\"");
  take(text, "$");
  if (!take(text, "(")) return false;

  skip(text, " \t");
  const std::string_view program = take_until(text, " \t\n;&|");
  if (program.find("sbx-shell") == std::string_view::npos) return false;
  for (int depth = 1; depth > 0; text.remove_prefix(1)) {
    take_until(text, "()");
    if (text.empty()) return false;
    depth += text.front() == '(' ? 1 : -1;
  }
  if (is_quoted && !take(text, "\"")) return false;

  // In a pipeline or in the background, it would confine a subshell.
  skip(text, " \t");
  return text.empty() || contains(std::string_view("\n;#"), text.front()) || take(text, "&&") || take(text, "||");
}

}  // namespace sbx::shell
