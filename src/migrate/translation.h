#pragma once

#include <string>

#include "migrate/import.h"
#include "migrate/profile_text.h"
#include "profile/language/node.h"

namespace sbx {

// What both importers build: the profile, and the notes on where it differs from its source.
class Translation {
 public:
  Translation(const std::string& tool, const std::string& file);

  ProfileText profile;

  void note(const Node& setting, const std::string& remark);
  void skip(const Node& setting, const std::string& reason) { note(setting, "not carried over: " + reason); }
  void widen(const Node& setting, const std::string& how);
  void widen_to_flags(const Node& lock);
  void skip_unasked(const Table& table, const std::string& reason = "sbx has no such setting");

  // In a section that restricts commands, a key that sbx does not know may restrict them further, so it counts as
  // wider. `harmless` has the keys, with spaces between, that are known to open nothing by being left out.
  void flag_unasked(const Table& table, std::string_view harmless = {});
  void flag_unknown(const Node& setting);

  // A glob that restricts, as sbx patterns that together match as much or more.
  Strings restriction(const Node& setting, std::string_view glob);

  // Refuses the setting if the file has too many paths.
  void count_path(const Node& setting);

  void set_access(const std::string& path, Effect effect);
  void allow_domain(const Node& setting, const std::string& pattern);
  void deny_domain(const Node& setting, const std::string& pattern);

  // Throws Failure if sbx could not read the profile.
  Imported finish() &&;

 private:
  std::string file_;
  Strings notes_;
  size_t paths_ = 0;
  bool writes_workspace_ = false;
};

inline bool is_true(const Node* node) { return node != nullptr && node->as_boolean(); }

bool is_domain_pattern(const std::string& pattern);

}  // namespace sbx
