#pragma once

#include <map>
#include <set>
#include <string>

#include "base/channel.h"
#include "protocol/to_monitor.h"
#include "rules/disk.h"

namespace sbx {

// Which `.git` entries, clones and folders of linked worktrees a sandbox made, and where they are.
// The monitor keeps the records.
class Repositories {
 public:
  Repositories(int state, const Channel& monitor) : state_(state), monitor_(monitor) {}

  // `path` is where the entry is.
  Ownership ownership(const Location& entry, const std::string& path);
  void made(const Location& entry, const std::string& path);
  // For a folder.
  void moved(const std::string& from, const std::string& to);

  // A `.git` file is vetted when it is written, so its path must not come to lead elsewhere. These name the file that
  // a new link, or a moved folder, would divert, or are empty.
  std::string diverted_by_link(const std::string& path);
  std::string diverted_by_move(const std::string& from, const std::string& to);

  // Tells the monitor where those that this sandbox made are now.
  void report();

 private:
  struct Known {
    std::string identity;
    std::string pointer;  // the path that it names, if it is a `.git` file
  };
  void read_records();
  void show_monitor(ToMonitor news, const Location& entry) const;
  void remember(const Location& entry, const std::string& path, std::string identity);
  [[nodiscard]] static bool is_still_at(const std::string& path, const Known& known);

  int state_;
  const Channel& monitor_;
  std::map<std::string, Known> known_;  // by path
  std::set<std::string> made_, moved_;  // identities, of which this sandbox knows more than the records may
  timespec records_changed_{};
};

// Where a `.git` file in `folder` leads by its text alone. Empty if ".." comes after a name.
std::string plain_path(std::string_view folder, std::string_view path);

}  // namespace sbx
