#pragma once

#include <vector>

#include "rules/resolver.h"

namespace sbx {

// How many folders are searched for links beneath one path, so that start-up does not grow with its size.
// Many of the built-in paths in the home are large, and every run pays for them.
enum class Search : uint16_t { brief = 32, full = 512 };

// Where the links beneath a folder lead, if that is out of it, and where those beneath their targets do. The nearest
// folders are searched first. Left out are links in dependency folders, links to the system's programs, and links to a
// folder above themselves. Each result's first link is the one that was found.
std::vector<Resolution> links_beneath(Resolver& resolver, const Resolution& folder, Search search);

}  // namespace sbx
