#pragma once

#include <string>

#include "base/environment.h"
#include "rules/policy.h"

namespace sbx {

// The home, config, state and settings folders. None of them need exist.
Places find_places(const Environment& environment);

// The user's home according to /etc/passwd, which no variable changes. Empty if there is none.
std::string account_home();

// Absolute, with every link resolved. Throws Failure, which calls it `what`, if it does not exist.
std::string real_path(const std::string& path, const std::string& what);

// Whether the folder is, or lies above, the workspace, a home or sbx's own files, by whatever name it is reached.
// A variable such as $TMPDIR earns no grant on such a folder.
bool is_too_wide_for_scratch(const std::string& folder, const std::string& workspace, const Places& places);

// Whether the path lies in one of `places.tainted`.
bool is_tainted(std::string_view path, const Places& places);

struct Workspace {
  std::string path;
  std::string start;        // where the command starts
  bool is_project = false;  // named with -C, or a work tree other than the home directory and /
  SBX_WIRE(path, start, is_project)
};

// `named` is the value of -C, or empty. Throws Failure.
Workspace find_workspace(const std::string& named, const Places& places);

// Whether the path lies in the cache, the private temporary folder or the copies of settings.
bool is_sbx_folder(std::string_view path, const Places& places);

}  // namespace sbx
