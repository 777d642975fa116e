#pragma once

#include "rules/file_tree.h"
#include "supervisor/files/file_system.h"
#include "supervisor/files/lookup.h"

// pnpm, uv and Bun fill a project with hard links into the user's store. A write through such a link would change the
// store and every other project. So a file with several names in a dependency folder is copied before it is written,
// and cannot get a name outside those folders.
namespace sbx {

// `match` is that of the path. Folders above the workspace, or above another writable root, do not count.
bool is_in_dependency_folder(const std::string& path, const PathMatch& match, const FilePolicy& policy);

// Whether `entry.file` is a regular file with a name besides the one by which it was reached.
bool has_other_names(const Entry& entry);

// Whether this name is such a file, or a folder that may hold one.
bool brings_linked_file(int directory, const std::string& name);

// Puts a copy of `entry.file` under its name, and makes `entry` refer to the copy.
Status replace_with_copy(const FileSystem& file_system, Entry& entry);

}  // namespace sbx
