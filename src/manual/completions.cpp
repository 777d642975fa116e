#include "manual/completions.h"

#include <algorithm>

namespace sbx::manual {
namespace {

using Kind = Completion::Kind;

// As _sbx_offer takes it.
std::string bash_offer(const Completion& completion) {
  Strings words = completion.words;
  if (completion.kind == Kind::files) words.emplace_back(":files");
  if (completion.kind == Kind::folders) words.emplace_back(":folders");
  if (completion.kind == Kind::command) words.emplace_back(":command");
  return shell_quote(join(words, " "));
}

std::string zsh_escaped(std::string_view text) {
  return replaced(replaced(replaced(text, "[", "\\["), "]", "\\]"), ":", "\\:");
}

std::string zsh_action(const Completion& completion) {
  const std::string words = join(completion.words, " ");
  if (completion.kind == Kind::folders) return "_files -/";
  if (completion.kind == Kind::files) return words.empty() ? "_files" : "_sbx_word_or_file " + words;
  return words.empty() ? " " : '(' + words + ')';
}

std::string zsh_flag_spec(const Flag& flag, const std::string& spelling) {
  const std::string help = '[' + zsh_escaped(flag.help) + ']';
  if (flag.value_name.empty()) return spelling + help;
  return '*' + spelling + (spelling.starts_with("--") ? '=' : '+') + help + ':' + zsh_escaped(flag.value_name) + ':' +
         zsh_action(flag.completion);
}

Strings zsh_operand_specs(const Command& command) {
  Strings items;
  for (const Usage& usage : command.subcommands) {
    items.push_back(std::string(usage.name) + "\\:\"" + replaced(usage.summary, "`", "") + '"');
  }
  if (!items.empty()) return {"1:subcommand:((" + join(items, " ") + "))"};
  if (command.operands.kind == Kind::command) return {"*:::command:_normal"};
  if (command.operands.kind != Kind::words_only) return {"*:operand:" + zsh_action(command.operands)};
  if (command.operands.words.empty()) return {};
  return {"1:operand:" + zsh_action(command.operands), "2:file:_files"};
}

std::string fish_quoted(std::string_view text) {
  return '\'' + replaced(replaced(text, "\\", "\\\\"), "'", "\\'") + '\'';
}

std::string fish_flag(const Flag& flag) {
  std::string options = flag.letter == 0 ? "" : std::string(" -s ") + flag.letter;
  options.append(" -l ").append(flag.name);
  if (flag.completion.kind == Kind::folders) {
    options += " -x -a '(__fish_complete_directories)'";
  } else if (!flag.value_name.empty()) {
    options += flag.completion.kind == Kind::files ? " -r -F -a " : " -x -a ";
    options += fish_quoted(join(flag.completion.words, " "));
  }
  return options + " -d " + fish_quoted(flag.help);
}

}  // namespace

std::string bash_grammar(const Command& command) {
  Strings switches;
  std::string values;
  for (const Flag& flag : command.flags) {
    for (const std::string& spelling : spellings(flag)) {
      if (flag.value_name.empty()) {
        switches.push_back(spelling);
      } else {
        values += "\n        [" + spelling + "]=" + bash_offer(flag.completion);
      }
    }
  }
  return "    '" + command.name + "')\n      operands=" + bash_offer(command.operands) + " switches='" +
         join(switches, " ") + "'\n      values=(" + values + ")\n      ;;\n";
}

std::string zsh_grammar(const Command& command) {
  std::string text = "  '" + command.name + "')\n";
  // After a command's first word, every flag is the command's own.
  if (command.operands.kind == Kind::command) text += "    options=(-A '-*')\n";
  text += "    specs=(\n";
  const auto add = [&](const std::string& spec) { text += "      " + shell_quote(spec) + '\n'; };
  for (const Flag& flag : command.flags) {
    for (const std::string& spelling : spellings(flag)) add(zsh_flag_spec(flag, spelling));
  }
  for (const std::string& spec : zsh_operand_specs(command)) add(spec);
  return text + "    )\n    ;;\n";
}

std::string fish_grammar(const Command& command) {
  const std::string complete = "complete -c " + command.name.substr(0, command.name.find(' '));
  const std::string before_operands = complete + " -n '__sbx_takes_flags " + command.name + '\'';
  std::string text = "set -g __sbx_valued_" + replaced(replaced(command.name, " ", "_"), "-", "_");
  for (const Flag& flag : command.flags) {
    if (!flag.value_name.empty()) text += ' ' + join(spellings(flag), " ");
  }
  text += '\n';
  for (const Flag& flag : command.flags) text += before_operands + fish_flag(flag) + '\n';
  if (command.operands.kind == Kind::command) {
    return text + complete + " -n '__sbx_operands " + command.name + " >/dev/null' -f -a '(__sbx_command " +
           command.name + ")'\n";
  }
  for (const std::string& word : command.operands.words) {
    const auto usage = std::ranges::find(command.subcommands, word, &Usage::name);
    const std::string_view summary = usage == command.subcommands.end() ? "" : usage->summary;
    text.append(before_operands).append(" -f -a ").append(word).append(" -d ").append(fish_quoted(summary)) += '\n';
  }
  return text;
}

}  // namespace sbx::manual
