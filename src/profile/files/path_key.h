#pragma once

#include <string>
#include <vector>

#include "profile/files/file_rules.h"

// The spelling of a path in a profile or a flag.
namespace sbx {

struct KeyStart {
  std::string directory;  // absolute, and literal whatever bytes it has
  PathKind kind = PathKind::plain;
};

struct PathKey {
  std::vector<KeyStart> starts;  // several for :system and :tmp; none if there is no such place here
  std::string literal;           // relative to each start
  Strings pattern;               // from the first name with a wildcard on
};

// Whether it is the one request that may name :tools. What that stands for depends on all the other rules.
bool grants_tools(const PathRequest& request);

// Throws Failure for a bad key, and for :tools.
PathKey parse_key(const PathRequest& request, const std::string& workspace, const Environment& environment,
                  const Places& places);

// The NAME of a credential that starts with $NAME or ${NAME}. Empty for any other request.
std::string credential_variable(const PathRequest& request);

// The directory that :cache stands for, or empty if there is no home for it.
std::string cache_directory(const std::string& workspace, const Environment& environment, const Places& places);

// Up to 16 hexadecimal digits, for a folder's name.
std::string fingerprint(std::string_view text);

// Names the request that is at fault.
[[noreturn]] void refuse_key(const PathRequest& request, const std::string& reason, std::string advice = {});

}  // namespace sbx
