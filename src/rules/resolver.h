#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <unordered_map>

#include "base/files.h"
#include "base/text.h"

namespace sbx {

// A way to a file for the calls that take a directory and a path.
struct Location {
  int base = AT_FDCWD;
  std::string path;

  [[nodiscard]] std::string of(std::string_view name) const { return path + '/' += name; }
};

// Where a path leads, and what it depends on to get there.
struct Resolution {
  std::string path;          // absolute with no link in it; from the first missing name on, as it was spelled
  mode_t type = 0;           // the S_IFMT bits, or 0 if nothing is there
  Strings links;             // where each link that was followed lies
  Strings final_links;       // those among them that stood for the whole path
  Strings detours;           // directories that were entered and then left by ".."
  std::string closed;        // a directory that could not be searched, so links in it went unseen
  bool per_process = false;  // it stopped at /proc/self, which is another place for each process; `path` has the rest

  [[nodiscard]] bool exists() const { return type != 0; }
};

// Resolves paths as the kernel does, and goes on past missing names. It asks about each name only once.
class Resolver {
 public:
  Resolver() = default;
  // Whatever lies in `directory` is reached through `location`, so it does not matter if the directory moves meanwhile.
  Resolver(std::string directory, Location location) : anchor_(std::move(directory)), at_anchor_(std::move(location)) {}

  // `base` is absolute, and is ignored if `path` is too.
  Resolution resolve(std::string_view base, std::string_view path);
  Resolution resolve(std::string_view path) { return resolve("/", path); }

  // For a path that has been resolved.
  [[nodiscard]] Location locate(const std::string& path) const;

 private:
  struct Entry {
    mode_t type = 0;
    int error = 0;
    std::string target;
  };
  const Entry& look_up(const std::string& path);

  std::string anchor_;
  Location at_anchor_;
  std::unordered_map<std::string, Entry> entries_;
};

}  // namespace sbx
