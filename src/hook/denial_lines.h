#pragma once

#include "rules/decide.h"

namespace sbx::shell {

// To stderr. If a line editor has the terminal, the line goes above the one being typed, which stays as it is.
void print_denial(const Denial& denial, bool terminal_takes_escapes);

}  // namespace sbx::shell
