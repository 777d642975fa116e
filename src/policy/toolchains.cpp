#include "policy/toolchains.h"

#include <algorithm>

#include "base/path.h"
#include "policy/resolver.h"

namespace sbx {

std::vector<std::string> toolchain_paths(const Strings& named, const Environment& /*environment*/, const Places& places,
                                         const std::string& /*workspace*/) {
  Resolver resolver;
  const std::string home = resolver.resolve(places.home).path;
  Strings paths = named;
  std::erase_if(paths, [&](const std::string& path) { return is_within(home, resolver.resolve(path).path); });
  return paths;
}

}  // namespace sbx
