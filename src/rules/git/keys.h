#pragma once

#include <algorithm>
#include <span>

#include "base/text.h"
#include "rules/git/config.h"

// What git does with the value of each config key.
namespace sbx {

inline bool matches_any(std::span<const std::string_view> patterns, std::string_view key) {
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_wildcard(pattern, key); });
}

// No value of it makes git run a program or look elsewhere, so `commit` lets it change in any repository.
bool is_preference(std::string_view key);

// Its value is the name of a remote, or else is taken for an address.
bool names_remote(std::string_view key);

// Its value is a program, or a line for the shell.
bool names_program(const GitSetting& setting);

// It makes a partial clone, in which even `git status` fetches what it lacks.
bool fetches_unasked(const GitSetting& setting);
bool is_reached_by_ssh(const GitSetting& setting);

// Making or cloning a repository may set it. It runs no program, and looks nowhere but at a remote's address.
bool suits_new_repository(const GitSetting& setting);

}  // namespace sbx
