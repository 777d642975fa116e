#pragma once

#include "profile/options.h"

namespace sbx::shell {

// Set in a hooked shell, to the fingerprint of its options. It never decides whether a shell is confined.
constexpr std::string_view options_variable = "SBX_SHELL";

Usage init_usage();
Usage launch_usage();
Usage shell_usage();  // the program, with those two

// For words that sbx-shell has written itself, by option_words. Throws Failure.
Options parse_hook_options(const Strings& words);

// The words that give these options again, without the operands and without --only-agents.
Strings option_words(const Options& options);
std::string fingerprint(const Options& options);

// Like load_policy, with a shell's defaults. Throws Failure for what cannot hold in a shell.
Policy load_hook_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer = nullptr,
                        PolicySource* kept = nullptr);

}  // namespace sbx::shell
