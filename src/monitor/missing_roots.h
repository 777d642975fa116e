#pragma once

#include <map>

#include "base/fd.h"
#include "base/result.h"
#include "rules/file_tree.h"

namespace sbx {

// The writable roots that are not there yet, as with `--write ../new`. A Landlock rule needs a file to hang on, and one
// on the parent would open all that lies beside the root. So an empty folder and an empty file wait out of sight with
// the root's rules on them, and the one that the command makes is moved into place.
class MissingRoots {
 public:
  explicit MissingRoots(const Policy& policy);
  MissingRoots(const MissingRoots&) = delete;
  MissingRoots(MissingRoots&&) = delete;
  MissingRoots& operator=(const MissingRoots&) = delete;
  MissingRoots& operator=(MissingRoots&&) = delete;
  ~MissingRoots() { discard(); }

  // The waiting folders and files, for the Landlock rules.
  [[nodiscard]] std::vector<int> descriptors() const;
  [[nodiscard]] std::vector<int> descriptors(const FileTree& readable) const;

  // Makes one of the roots, or a folder on the way to one; EACCES for any other path. `mode` has the type.
  // `in_mounts` is a process among the sandbox's own mounts, or 0 if it has none.
  Status make(const std::string& path, mode_t mode, pid_t in_mounts);

  void discard();

 private:
  struct Waiting {
    Fd parent;  // of `name`, a private folder on the root's own mount that holds the other two
    std::string name;
    Fd folder, file;
  };

  void prepare(const std::string& root, const std::string& state);
  Result<Fd> join_staging(const std::string& state);
  Status make_entry(const std::string& path, mode_t mode, pid_t in_mounts);

  std::map<std::string, Waiting> waiting_;  // by root
  Fd staging_;                              // in sbx's state
};

}  // namespace sbx
