#pragma once

#include "supervisor/files/file_guard.h"

// In `commit` mode an existing repository loses no object, and no reference but by git's own ways.
namespace sbx {

// By its program's name, so nothing that matters may rest on it.
bool is_git(pid_t process);
Strings arguments_of(pid_t process);

// When git packs objects it removes or replaces the older copies, and warns or stops if it cannot. So git is told that
// it has, and they stay. Any program can pass for git, which gains it nothing.
bool only_pretends_to_remove(const Call& call, const PathMatch& match);

// In a shared repository git sets an object's mode after it has put it in place.
bool only_shares_object(const Call& call, FileGuard& guard, const Entry& entry, mode_t mode);

// False for a program that removes a reference as a mere file, as `rm -rf .git` does. It guards against accidents.
bool may_remove_reference(const Call& call, const Entry& entry);

}  // namespace sbx
