#pragma once

#include <string>
#include <vector>

#include "migrate/translation.h"

namespace sbx {

// sandbox-runtime's and Claude Code's lists of paths, turned into sbx's one rule for each path. There, reading and
// writing have lists of their own; in sbx a grant of writing also gives reading, and one of reading takes writing away.
// Paths are given as sbx spells them.
class SrtPaths {
 public:
  enum class Denial : uint8_t {
    reopenable,  // a grant at or beneath it counts
    firm,
  };

  explicit SrtPaths(const SettingsSource& source);

  void hide(const std::string& path, Denial denial);
  void hide_credential(const std::string& path, Denial denial);
  void protect_whatever_is_granted(const std::string& path) { protected_.push_back(entry(path)); }
  void allow_read(const Node& setting, const std::string& path);
  void allow_write(const Node& setting, const std::string& path);

  [[nodiscard]] bool is_hidden(const std::string& path) const;  // by the denials so far
  [[nodiscard]] bool has_writable() const { return !writable_.empty(); }
  void write_to(Translation& out) const;

 private:
  struct Entry {
    std::string path;
    Strings names;  // from the root, to compare paths that are spelled from different places
    Node setting;
    Denial denial = Denial::reopenable;
    bool is_credential = false;
  };

  [[nodiscard]] Entry entry(const std::string& path, const Node& setting = {}) const;
  [[nodiscard]] static size_t deepest(const std::vector<Entry>& entries, const Entry& inner);

  std::string home_, workspace_;
  std::vector<Entry> hidden_, protected_, readable_, writable_;
};

}  // namespace sbx
