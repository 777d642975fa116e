#pragma once

#include <string>

#include "migrate/import.h"
#include "migrate/profile_text.h"
#include "policy/language/node.h"

namespace sbx {

// What both importers build: the profile, and the notes on where it differs from its source.
class Translation {
 public:
  Translation(const std::string& tool, const std::string& file);

  ProfileText profile;

  void note(const Node& setting, const std::string& remark);
  void skip(const Node& setting, const std::string& reason) { note(setting, "not carried over: " + reason); }
  void widen(const Node& setting, const std::string& how);
  void skip_unasked(const Table& table, const std::string& reason = "sbx has no such setting");

  // A glob that restricts, as an sbx pattern that matches as much or more.
  std::string restriction(const Node& setting, std::string_view glob);

  void set_access(const std::string& path, Effect effect);
  void allow_domain(const Node& setting, const std::string& pattern);
  void deny_domain(const Node& setting, const std::string& pattern);

  // Throws Failure if sbx could not read the profile.
  Imported finish() &&;

 private:
  std::string file_;
  Strings notes_;
  bool writes_workspace_ = false;
};

bool has_glob(std::string_view path);

// Without a final `/**` or slash, which say no more than the folder's name does.
std::string without_tail(std::string_view path);

bool is_domain_pattern(const std::string& pattern);

}  // namespace sbx
