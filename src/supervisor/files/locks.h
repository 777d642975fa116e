#pragma once

#include <sys/stat.h>

#include <string_view>
#include <vector>

#include "rules/disk.h"

namespace sbx {

// Keeps the user's other sandboxes from changing what a verdict rests on, until the call has been performed.
// Each lock covers one entry or one folder, so a supervisor that is stopped holds up only calls on that very thing.
class Locks {
 public:
  explicit Locks(int state) : state_(state) {}

  // What the name stands for: nothing, a file, a folder or a link.
  void hold_entry(int directory, std::string_view name);
  // Two at once, in an order that all supervisors agree on.
  void hold_entries(int directory, std::string_view name, int other_directory, std::string_view other_name);
  // Whether git would take the folder for a repository. Many can look at once.
  void hold_parts(const Location& folder, Intent intent);

  // True if a lock could not be had within a few seconds. The call must then be refused.
  [[nodiscard]] bool gave_up() const { return gave_up_; }
  void release();

 private:
  void hold(off_t key, Intent intent);

  int state_;
  std::vector<off_t> held_;
  bool gave_up_ = false;
};

}  // namespace sbx
