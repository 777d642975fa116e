#include "profile/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/failure.h"

namespace sbx {
namespace {

using Json = nlohmann::json;

// The parser does not tell its handler where it is, so the input counts lines as it is read.
struct CountingIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  reference operator*() const { return *at; }
  CountingIterator& operator++() {
    if (after_newline) ++*line;
    after_newline = *at++ == '\n';
    return *this;
  }
  bool operator==(const CountingIterator& other) const { return at == other.at; }

  const char* at;
  size_t* line;  // of the last character that was read
  bool after_newline = false;
};

class Builder final : public nlohmann::json_sax<Json> {
 public:
  explicit Builder(const std::string& name) : name_(name) {}

  Node build(std::string_view text) && {
    Json::sax_parse(CountingIterator{text.data(), &line_}, CountingIterator{text.data() + text.size(), &line_}, this,
                    Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
    const std::vector<Node>& values = open_.front().items;
    if (values.empty() || values.front().type != Node::Type::table) throw Failure(name_ + ":1: not a JSON object");
    return std::move(open_.front().items.front());
  }

  bool null() override { return true; }
  bool boolean(bool value) override { return add(Node::Type::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(Node::Type::integer, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(Node::Type::integer, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override { return add(Node::Type::other, text); }
  bool string(string_t& value) override { return add(Node::Type::text, value); }
  bool binary(binary_t& /*value*/) override { return add(Node::Type::other, "binary data"); }
  bool start_object(size_t /*size*/) override { return open(Node::Type::table); }
  bool start_array(size_t /*size*/) override { return open(Node::Type::list); }
  bool end_array() override { return close(); }

  bool key(string_t& value) override {
    key_ = value;
    return true;
  }

  bool end_object() override {
    std::vector<Node>& entries = open_.back().items;
    std::set<std::string> seen;
    std::ranges::reverse(entries);
    std::erase_if(entries, [&](const Node& entry) { return !seen.insert(entry.key).second; });
    std::ranges::reverse(entries);
    return close();
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) override {
    std::string_view cause = error.what();
    if (const size_t colon = cause.find(": "); colon != std::string_view::npos) cause.remove_prefix(colon + 2);
    throw Failure(origin() + ": not valid JSON: " + std::string(cause.substr(0, 200)));
  }

 private:
  [[nodiscard]] std::string origin() const { return name_ + ':' + std::to_string(line_); }

  [[nodiscard]] Node node(Node::Type type, const std::string& text) const {
    const Node& parent = open_.back();
    return {.type = type, .key = parent.type == Node::Type::list ? parent.key : key_, .text = text, .origin = origin()};
  }

  bool add(Node::Type type, const std::string& text) {
    open_.back().items.push_back(node(type, text));
    return true;
  }

  bool open(Node::Type type) {
    if (open_.size() > max_document_depth) {
      throw Failure(origin() + ": nested deeper than " + std::to_string(max_document_depth));
    }
    open_.push_back(node(type, ""));
    return true;
  }

  bool close() {
    Node finished = std::move(open_.back());
    open_.pop_back();
    open_.back().items.push_back(std::move(finished));
    return true;
  }

  const std::string& name_;
  size_t line_ = 1;
  std::string key_;
  std::vector<Node> open_{Node{}};  // the first holds the document
};

}  // namespace

Node parse_json(std::string_view text, const std::string& name) {
  return Builder(name).build(document_body(text, name));
}

}  // namespace sbx
