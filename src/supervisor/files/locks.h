#pragma once

#include <sys/stat.h>

#include <string_view>

#include "rules/disk.h"

namespace sbx {

// Keeps the user's other sandboxes from changing what a verdict rests on, until the call has been performed.
// Each lock covers one entry or one folder, so a supervisor that is stopped holds up only calls on that very thing.
// They belong to the thread that takes them, and keep the supervisor's other threads away too.
class Locks {
 public:
  explicit Locks(int state) : state_(state) {}

  // What the name stands for: nothing, a file, a folder or a link.
  void hold_entry(int directory, std::string_view name) const;
  // Two at once, in an order that all supervisors agree on.
  void hold_entries(int directory, std::string_view name, int other_directory, std::string_view other_name) const;
  // Whether git would take the folder for a repository. Many can look at once.
  void hold_parts(const Location& folder, Intent intent) const;

  // True if a lock could not be had within a few seconds. The call must then be refused.
  [[nodiscard]] static bool gave_up();
  static void release();

 private:
  void hold(off_t key, Intent intent) const;

  int state_;
};

}  // namespace sbx
