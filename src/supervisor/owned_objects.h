#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/fd.h"

namespace sbx {

class Subtree;

// Tells a file from every other, and from a later one with its inode number where the file system allows.
// Empty if there is no such file.
std::string identity_of(int directory, const std::string& name = {});

// The sockets and the like that a sandbox made, by keys that can be file names.
class OwnedObjects {
 public:
  // Hooked shells that count as one sandbox share a folder, which none of their commands can write.
  explicit OwnedObjects(Fd shared_folder);

  // What a subtree makes is its own, and that of each sandbox around it.
  void add(const std::string& key, const Subtree& maker);
  bool has(const std::string& key, const Subtree& owner);

  // The processes of the other shells that share the folder. Their supervisors are not among them.
  [[nodiscard]] bool is_sibling(pid_t pid) const;
  [[nodiscard]] std::vector<pid_t> siblings() const;

  // Takes this sandbox's keys out of the shared folder.
  void withdraw() const;

 private:
  void remember(const std::string& key);
  void publish(const std::string& key) const;
  void unpublish(const std::string& key) const;
  [[nodiscard]] bool is_published(const std::string& key) const;

  Fd shared_folder_;
  std::set<std::string> recent_, older_;  // what goes unused for two generations is forgotten, and then refused
};

}  // namespace sbx
