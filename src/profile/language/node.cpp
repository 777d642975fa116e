#include "profile/language/node.h"

#include <algorithm>
#include <numeric>

#include "base/failure.h"
#include "base/files.h"

namespace sbx {
namespace {

const Node& typed(const Node& node, Node::Type type, const std::string& wanted) {
  if (node.type == type) return node;
  std::string found = node.text;
  if (node.type == Node::Type::table) found = "a table";
  if (node.type == Node::Type::list) found = "a list";
  if (node.type == Node::Type::text) found = "the text '" + node.text + "'";
  node.refuse("'" + node.key + "' takes " + wanted + ", not " + found);
}

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void Node::refuse(const std::string& problem) const { throw Failure(origin + ": " + problem); }

const std::string& Node::as_text() const {
  if (text.find('\0') != std::string::npos) refuse("'" + key + "' holds a NUL character");
  return typed(*this, Type::text, "text in quotes").text;
}

bool Node::as_boolean() const { return typed(*this, Type::boolean, "true or false").text == "true"; }

const std::vector<Node>& Node::as_list() const { return typed(*this, Type::list, "a list").items; }

const std::vector<Node>& Node::as_table() const { return typed(*this, Type::table, "a table").items; }

Strings Node::as_texts() const {
  Strings texts;
  for (const Node& item : as_list()) texts.push_back(item.as_text());
  return texts;
}

const std::string& Node::as_one_of(std::span<const std::string_view> words) const {
  if (!contains(words, as_text()))
    refuse("unknown value '" + text + "'; " + suggest(text, {words.begin(), words.end()}));
  return text;
}

const Node* Table::find(std::string_view key) {
  if (!contains(asked_, key)) asked_.emplace_back(key);
  const auto found = std::ranges::find(entries_, key, &Node::key);
  return found == entries_.end() ? nullptr : &*found;
}

const std::vector<Node>& Table::list(std::string_view key) {
  const Node* node = find(key);
  return node == nullptr ? no_items_ : node->as_list();
}

std::vector<const Node*> Table::unasked() const {
  std::vector<const Node*> rest;
  for (const Node& entry : entries_) {
    if (!contains(asked_, entry.key)) rest.push_back(&entry);
  }
  return rest;
}

void Table::refuse_unasked() const {
  for (const Node* entry : unasked()) entry->refuse("unknown key '" + entry->key + "'; " + suggest(entry->key, asked_));
}

const std::string* nearest_word(std::string_view wrong, const Strings& words) {
  const std::string typed_word = lowercase(wrong.substr(0, 64));
  const auto distance = [&](const std::string& word) { return edit_distance(typed_word, word); };
  const auto nearest = std::ranges::min_element(words, {}, distance);
  if (nearest == words.end() || distance(*nearest) * 2 > std::max(typed_word.size(), nearest->size())) return nullptr;
  return &*nearest;
}

std::string suggest(std::string_view wrong, const Strings& words) {
  const std::string* nearest = nearest_word(wrong, words);
  return nearest != nullptr ? "did you mean '" + *nearest + "'?" : "the choices are " + join(words, ", ");
}

std::string read_document(const std::string& path) {
  Result<std::string> text = read_file(AT_FDCWD, path, max_document_size);
  if (text) return std::move(*text);
  if (text.failed_with(EFBIG)) throw Failure(path + " is larger than 1 MiB");
  if (text.failed_with(EINVAL)) throw Failure(path + " is not a regular file");
  throw Failure("cannot read " + path + ": " + error_text(text.error().code));
}

std::string_view document_body(std::string_view text, const std::string& name) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff") ||
      text.substr(0, 2).find('\0') != std::string::npos) {
    throw Failure(name + ":1: the file is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace sbx
