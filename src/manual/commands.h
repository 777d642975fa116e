#pragma once

#include "profile/options.h"

namespace sbx::manual {

// A program or a subcommand, with every flag that it takes.
struct Command {
  std::string name;  // "sbx" or "sbx run"
  std::vector<Flag> flags;
  Completion operands;
  std::vector<Usage> subcommands;
};

// The program, and then each of its subcommands.
std::vector<Command> commands_of(const Usage& program);

// "-p" if it has a letter, and "--profile".
Strings spellings(const Flag& flag);

std::string replaced(std::string_view text, std::string_view old, std::string_view replacement);

}  // namespace sbx::manual
