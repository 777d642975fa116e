#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

namespace sbx {

struct PolicySource;

// What a sandbox needs in order to take grants while it runs.
struct GrantSetup {
  std::shared_ptr<const PolicySource> source;  // of its policy; with none it takes no grant, and `sbx ps` leaves it out
  pid_t launch = 0;                            // the launcher, if it is a shell of one
  std::string shared_file;                     // the launch's GrantList
};

}  // namespace sbx
