#pragma once

#include <string>
#include <vector>

#include "profile/profile_chain.h"

// A project's profile as an upper bound on another profile. Its author may be hostile, so nothing here can make a
// policy allow more than it would without the project.
namespace sbx {

enum class Text : uint8_t {
  current,
  last_trusted,
  last_used,  // the last trusted one, where it was the run's profile: a parent that it only implies counts too
};

struct Restrictions {
  Layer layer;                      // its grants count only as limits to its own restrictions
  std::vector<PathRequest> access;  // none, read and write: no path gets more than these give it
  bool is_closed = false;           // its parent is narrower than workspace-write, and so counts as a whole
  int layers = 0;
  Strings files;  // that it was read from
  SBX_WIRE(layer, access, is_closed, layers, files)

  [[nodiscard]] bool limits_files() const;
};

// The profile is that of the work tree `top`, which is the workspace or lies above it.
Restrictions restrictions_of(ProfileChain chain, const std::string& top, const std::string& workspace, Text text);

// Tightens a profile's settings, all but `access`. Flags come after this. Throws Failure.
void tighten(Layer& settings, const Restrictions& project, const Layer& flags, const Environment& environment);

// Leaves each path the lesser of the access that `files` and `bound` give it. Every protection in `files` stays.
// Neither one's private temporary directory counts.
void bound_access(FilePolicy& files, const FilePolicy& bound, const Places& places);

}  // namespace sbx
