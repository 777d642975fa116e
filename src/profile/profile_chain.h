#pragma once

#include <functional>
#include <string>
#include <vector>

#include "profile/language/layer.h"

// Finding a profile and everything that it extends.
namespace sbx {

struct ProfileFile {
  std::string path;  // absolute, as it was reached
  std::string text;
  SBX_WIRE(path, text)
  bool operator==(const ProfileFile&) const = default;
};

struct ProfileChain {
  std::string name;  // the one that was asked for; for a file, its path
  Layer merged;
  int layers = 0;
  int built_in_layers = 0;               // they come first, as a built-in extends only built-ins
  Strings built_ins;                     // their names, the base first
  bool has_implied_parent = false;       // the last file has no `extends`
  Strings files;                         // every file that was read
  std::vector<ProfileFile> named_files;  // those that were named by path, not found on the search path
  SBX_WIRE(name, merged, layers, built_in_layers, built_ins, has_implied_parent, files, named_files)
};

// The file of this name in the first folder that has one, or empty.
std::string find_profile_file(const std::string& name, const Strings& folders);

// Gives the text of a file that is named by path. Throws Failure.
using ProfileReader = std::function<std::string(const std::string& path)>;

// A reference with a slash or the ending .toml is a file. Any other is a built-in, or NAME.toml in one of the folders.
// Throws Failure.
ProfileChain load_profile_chain(const std::string& reference, const Strings& folders, const std::string& home,
                                const ProfileReader& read = read_document);

}  // namespace sbx
