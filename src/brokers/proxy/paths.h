#pragma once

#include <string>

// How a server might read the path of a request, which is given without its query.
namespace sbx::proxy {

// Whether no server, however often it decodes, could take the path for one above itself.
bool stays_beneath(std::string path);

// The path as the most lenient server would read it, with a final slash.
std::string normalised(const std::string& path);

}  // namespace sbx::proxy
