#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "rules/git/config.h"
#include "rules/git/part.h"

// Which texts in a git directory make git run a program or look elsewhere.
namespace sbx {

constexpr std::string_view common_directory_text = "../..\n";  // git writes nothing else there

// Why `proposed` may not replace `current` as this part of a git directory; nothing if it may.
// It refuses a part for which the text alone cannot tell. A config may also gain any of the `expected` settings.
std::optional<std::string> vet_git_file(GitPart part, std::string_view current, std::string_view proposed,
                                        const std::vector<GitSetting>& expected = {});

// The settings that `git submodule init` would copy from the .gitmodules in `top` into this config.
std::vector<GitSetting> submodule_settings(const std::string& top, std::string_view gitmodules,
                                           std::string_view config);

// The same for GitPart::new_config, from which any setting may go. `name` is the file's.
std::optional<std::string> vet_new_config(std::string_view name, std::string_view current, std::string_view proposed);

// A config with only those of the settings that a new repository may have.
std::string harmless_part(std::string_view config);

// git sets core.worktree in a submodule, where the `.git` file says the same. Nothing could hold that path in place.
std::string without_work_tree(std::string_view text);

}  // namespace sbx
