#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.h"

namespace sbx {

// One value of a configuration file or a flag, which knows where it was written.
// Each `as_` function throws Failure if the value is of another type.
struct Node {
  enum class Type : uint8_t { table, list, text, integer, boolean, other };

  Type type = Type::table;
  std::string key;          // in its table; a list's items have the list's
  std::string text;         // a scalar's spelling
  std::vector<Node> items;  // in the order of the file
  std::string origin;       // "FILE:LINE", or a flag

  [[noreturn]] void refuse(const std::string& problem) const;
  [[nodiscard]] const std::string& as_text() const;
  [[nodiscard]] bool as_boolean() const;
  [[nodiscard]] const std::vector<Node>& as_list() const;
  [[nodiscard]] const std::vector<Node>& as_table() const;
  [[nodiscard]] Strings as_texts() const;
  [[nodiscard]] const std::string& as_one_of(std::span<const std::string_view> words) const;
};

// Hands out a table's entries by name and remembers which were asked for, so the valid keys are listed only once.
class Table {
 public:
  explicit Table(const Node& node) : entries_(node.as_table()) {}

  const Node* find(std::string_view key);               // null if absent
  const std::vector<Node>& list(std::string_view key);  // empty if absent
  [[nodiscard]] std::vector<const Node*> unasked() const;
  void refuse_unasked() const;

 private:
  const std::vector<Node>& entries_;
  std::vector<Node> no_items_;
  Strings asked_;
};

// Null if none of the words is close to the wrong one.
const std::string* nearest_word(std::string_view wrong, const Strings& words);

// "did you mean 'x'?" if one of the words is close to the wrong one, else a list of them all.
std::string suggest(std::string_view wrong, const Strings& words);

constexpr size_t max_document_size = size_t{1} << 20;
constexpr size_t max_document_depth = 32;

// The content of a regular file of at most max_document_size. Throws Failure.
std::string read_document(const std::string& path);

// Without a UTF-8 byte order mark. Throws Failure for UTF-16.
std::string_view document_body(std::string_view text, const std::string& name);

// Throws Failure with the name and the line.
Node parse_toml(std::string_view text, const std::string& name);

}  // namespace sbx
