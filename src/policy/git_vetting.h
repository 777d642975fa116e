#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/git_part.h"

// Which texts in a git directory make git run a program or look elsewhere.
namespace sbx {

// Why `proposed` may not replace `current` as this part of a git directory; nothing if it may.
// For config, head, rebase_steps, sequencer_options, merge_strategy and apply_options.
std::optional<std::string> vet_git_file(GitPart part, std::string_view current, std::string_view proposed);

// What git would run in the repository whose `.git` (a directory or a pointer file) this is, such as
// "the hook pre-commit" or "the config key core.fsmonitor"; nothing if it would run nothing.
std::optional<std::string> program_in_repository(const std::string& dot_git);

}  // namespace sbx
