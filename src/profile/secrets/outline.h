#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/tool.h"

namespace sbx {

// Where the keys, values and comments of a settings file are. Every view points into the text that was read.
struct Outline {
  struct Key {
    std::string name;  // a list's item has none, nor has a YAML document
    size_t parent = 0;
  };
  struct Value {
    size_t key = 0;
    std::string_view spelled;  // with its quotes
    [[nodiscard]] std::string_view inner() const;
  };
  struct Comment {
    size_t key = 0;            // that was being read
    std::string_view spelled;  // with its marks
  };

  std::vector<Key> keys{Key{}};  // the first stands for the whole file, and a parent comes before its children
  std::vector<Value> values;
  std::vector<Comment> comments;
  bool is_whole = false;  // false: the rest could not be read for sure

  // The names on the way to a key, with dots between.
  [[nodiscard]] std::string path_of(size_t key) const;
};

// Without a byte order mark, and with LF line ends.
std::string with_plain_line_ends(std::string_view text);

// Takes text with LF line ends. `shell` stands for a dotenv file, and `git` is read as INI.
// An XML element that has an <id> or a key="..." is named with it, as in "server.central".
Outline outline_of(SettingsFormat format, std::string_view text);

// By the file's name, or else by its text.
SettingsFormat guess_format(std::string_view path, std::string_view text);

}  // namespace sbx
