#pragma once

#include <string>
#include <vector>

#include "base/fd.h"
#include "base/kernel.h"
#include "base/text.h"

namespace sbx {

struct Grant {
  std::string path;  // absolute, with no link on the way
  uint64_t rights = 0;
  Strings entries;  // if any: the grant is on these entries of the directory, and not on the directory
};

struct Ruleset {
  landlock::Handled handled;  // no file right: no ruleset
  std::vector<Grant> grants;
};

namespace shim {

// A Landlock ruleset with these grants, and with the standard streams, each as far as it is open.
// A path that has gone or has become a link gets no grant. Empty if the Ruleset handles nothing.
Fd build_ruleset(const Ruleset& ruleset);

// The steps of that. Any process that has the descriptor can add to it, until it is applied.
Fd empty_ruleset(const landlock::Handled& handled);
void add_grants(int built, const Ruleset& ruleset);
void add_standard_streams(int built, const landlock::Handled& handled);

}  // namespace shim
}  // namespace sbx
