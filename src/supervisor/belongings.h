#pragma once

#include <set>
#include <string>

#include "base/fd.h"

namespace sbx {

// Tells a file from every other, and from a later one with its inode number where the file system allows.
// Empty if there is no such file.
std::string identity_of(int directory, const std::string& name = {});

// The sockets and the like that a sandbox made, by keys that can be file names.
class Belongings {
 public:
  // Hooked shells that count as one sandbox share a folder, which none of their commands can write.
  explicit Belongings(Fd shared_folder) : shared_folder_(std::move(shared_folder)) {}

  void add(const std::string& key);
  bool has(const std::string& key);

 private:
  void remember(const std::string& key);

  Fd shared_folder_;
  std::set<std::string> recent_, older_;  // what goes unused for two generations is forgotten, and then refused
};

}  // namespace sbx
