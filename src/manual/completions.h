#pragma once

#include "manual/commands.h"

// What the templates in packaging/completions need to know of one command, each in its shell's language.
namespace sbx::manual {

std::string bash_grammar(const Command& command);
std::string zsh_grammar(const Command& command);
std::string fish_grammar(const Command& command);

}  // namespace sbx::manual
