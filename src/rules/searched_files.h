#pragma once

#include <sys/stat.h>

#include "rules/policy.h"

// A settings file is readable if sbx finds no secret in it at the start. An agent runs for hours, and meanwhile the
// user may save one there.
namespace sbx {

FileVersion version_of(const struct stat& file);

// Null unless the file has changed since its search, and nothing but that search makes it readable.
const SearchedFile* changed_since_search(const Policy& policy, const std::string& path, const struct stat& now);

// The rules with each of these hidden, as they would be had it held a secret at the start.
FilePolicy hiding(FilePolicy files, const std::vector<SearchedFile>& searched);

}  // namespace sbx
