#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "rules/policy.h"

namespace sbx {

// A TOML string that stands for exactly this text, which must be UTF-8.
std::string toml_string(std::string_view text);
std::string toml_list(const Strings& texts);

// A profile being written for a person to read. Values are given as TOML.
class ProfileText {
 public:
  struct Line {
    std::string value;
    std::string remark;
    bool live = true;  // false: commented out
  };

  void explain(const std::string& remark) { heading_.push_back(remark); }
  void extend(std::string parent) { parent_ = std::move(parent); }

  // A later line replaces an earlier one, but a commented one never replaces a live one.
  void set(const std::string& section, const std::string& key, Line line);
  void add(const std::string& section, const std::string& list, Line line);

  // Of two rules for one path, none beats write, which beats read.
  void set_access(const std::string& path, Effect effect, std::string remark = {}, bool live = true);

  void add_rule(const CommandRule& rule);
  void add_secret(const Secret& secret);

  [[nodiscard]] std::string text() const;

 private:
  struct Key {
    bool is_list = false;
    std::vector<Line> lines;
  };
  Strings heading_;
  std::string parent_ = "bare";  // `read-only` would close the home, which the imported policy may read
  std::map<std::string, std::map<std::string, Key>> sections_;
  std::map<std::string, std::pair<bool, int>> strength_;  // of each path's rule
  std::string tables_;
};

}  // namespace sbx
