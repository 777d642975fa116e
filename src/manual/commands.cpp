#include "manual/commands.h"

namespace sbx::manual {

std::vector<Command> commands_of(const Usage& program) {
  Command top{std::string(program.name), program.flags, program.operands, program.subcommands};
  top.flags.insert(top.flags.end(), {{"help", "", "Print the help"}, {"version", "", "Print the version"}});
  for (const Usage& usage : program.subcommands) top.operands.words.emplace_back(usage.name);

  std::vector<Command> commands{top};
  for (const Usage& usage : program.subcommands) {
    Command command{.name = top.name + ' ' + std::string(usage.name), .operands = usage.operands};
    for (const FlagGroup& group : flag_groups(usage)) {
      command.flags.insert(command.flags.end(), group.flags.begin(), group.flags.end());
    }
    commands.push_back(std::move(command));
  }
  return commands;
}

Strings spellings(const Flag& flag) {
  Strings words{"--" + std::string(flag.name)};
  if (flag.letter != 0) words.insert(words.begin(), std::string{'-', flag.letter});
  return words;
}

std::string replaced(std::string_view text, std::string_view old, std::string_view replacement) {
  std::string done;
  for (size_t at = text.find(old); at != std::string_view::npos; at = text.find(old)) {
    done.append(text.substr(0, at)).append(replacement);
    text.remove_prefix(at + old.size());
  }
  return done.append(text);
}

}  // namespace sbx::manual
