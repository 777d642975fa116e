#pragma once

#include <functional>
#include <vector>

#include "base/environment.h"
#include "rules/resolver.h"

namespace sbx {

struct ToolchainSearch {
  std::string home;                                   // with links resolved
  std::function<bool(const std::string&)> is_closed;  // and so in need of a grant
  std::function<bool(const Resolution&)> may_be_planted;
};

// What :tools opens: the paths that the tools' files name, each folder on $PATH with the installation that it belongs
// to, and the programs that links there lead to. Left out is whatever holds much else besides, such as ~/.local, and
// whatever is reached through a link that a sandbox could have made.
std::vector<Resolution> toolchain_paths(const Strings& named, const Environment& environment,
                                        const ToolchainSearch& search);

}  // namespace sbx
