#include "rules/commands.h"

#include <algorithm>
#include <utility>

#include "base/path.h"
#include "rules/read_only_commands.h"
#include "rules/strictness.h"

namespace sbx {

using namespace std::string_view_literals;

namespace {

bool matches(const CommandRule& rule, const Strings& argv) {
  if (rule.prefix.size() > argv.size()) return false;
  for (size_t i = 0; i < rule.prefix.size(); ++i) {
    if (!contains(rule.prefix[i], i == 0 ? base_name(argv[0]) : std::string_view(argv[i]))) return false;
  }
  return true;
}

struct Wrapped {
  Strings argv;            // empty if the command wraps none, or none that is plain to see
  bool altered = false;    // it gets other variables, or the wrapper may not be the system's
  bool has_globs = false;  // the shell will put file names in place of some words
};

// Only one simple command: no operator, expansion, escape or comment.
Wrapped words_of_shell_text(std::string_view text) {
  Wrapped command;
  bool in_word = false;
  char quote = 0;
  for (const char letter : text) {
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) command.argv.emplace_back();
    if (letter == quote) {
      quote = 0;
    } else if (quote == 0 && (letter == '\'' || letter == '"')) {
      quote = letter;
    } else if ((quote != '\'' && contains("$`\\"sv, letter)) || (quote == 0 && contains(";&|<>(){}#!\n"sv, letter))) {
      return {};
    } else {
      command.has_globs = command.has_globs || (quote == 0 && contains("*?["sv, letter));
      command.argv.back() += letter;
    }
  }
  return quote == 0 ? command : Wrapped{};
}

Wrapped unwrap(const Strings& argv) {
  if (argv.size() < 2) return {};
  const std::string_view program = base_name(argv[0]);
  Wrapped inner;
  if (program == "env") {
    inner.argv.assign(argv.begin() + 1, argv.end());
  } else if (contains(std::array{"sh"sv, "bash"sv, "dash"sv, "zsh"sv}, program) && argv.size() == 3 &&
             (argv[1] == "-c" || argv[1] == "-lc")) {
    inner = words_of_shell_text(argv[2]);
  }
  const auto first = std::ranges::find_if(inner.argv, [](const std::string& word) { return !contains(word, '='); });
  inner.altered = first != inner.argv.begin() || !is_system_program(argv[0]);
  inner.argv.erase(inner.argv.begin(), first);
  return inner;
}

CommandVerdict judge(const Policy& policy, const Strings& argv, bool foresee_questions,
                     const IsPlanted& is_planted = {}) {
  constexpr int max_wrappers = 8;
  std::optional<CommandVerdict> question;
  std::optional<CommandVerdict> permission;
  Wrapped command{.argv = argv};
  bool may_be_planted = false;
  for (int depth = 0; depth < max_wrappers && !command.argv.empty(); ++depth) {
    may_be_planted = may_be_planted || (is_planted && is_planted(command.argv.front()));
    const CommandRule* rule = strictest_rule(policy.commands, command.argv);
    if (rule != nullptr && rule->ruling == Ruling::forbid) return verdict_of(*rule);
    if (rule != nullptr && rule->ruling == Ruling::ask) {
      if (depth == 0 || foresee_questions) question = verdict_of(*rule);
    } else if (rule != nullptr && !command.altered) {
      permission = verdict_of(*rule);
    } else if (!command.altered && !may_be_planted && is_read_only(command.argv, command.has_globs)) {
      permission = {Ruling::allow, "known to be read-only"};
    }
    Wrapped inner = unwrap(command.argv);
    inner.altered = inner.altered || command.altered || command.has_globs;
    command = std::move(inner);
  }
  if (question) return *question;
  if (permission) return *permission;
  if (policy.approval.ask == Ask::untrusted)
    return {Ruling::ask, "no rule allows it, and it is not known to be read-only"};
  return {Ruling::allow, "no rule matches"};
}

}  // namespace

const CommandRule* strictest_rule(const std::vector<CommandRule>& rules, const Strings& argv) {
  const CommandRule* strictest = nullptr;
  for (const CommandRule& rule : rules) {
    if (matches(rule, argv) && (strictest == nullptr || is_stricter(rule.ruling, strictest->ruling))) strictest = &rule;
  }
  return strictest;
}

CommandVerdict verdict_of(const CommandRule& rule) {
  return {rule.ruling, rule.reason.empty() ? "the rule at " + rule.origin : rule.reason};
}

CommandVerdict judge_command(const Policy& policy, const Strings& argv, const IsPlanted& is_planted) {
  return judge(policy, argv, false, is_planted);
}

CommandVerdict foresee_command(const Policy& policy, const Strings& argv) { return judge(policy, argv, true); }

}  // namespace sbx
