#include "profile/files/index_file.h"

#include <climits>

namespace sbx {
namespace {

// Once it has run past the end, it stays failed and gives nothing.
class Cursor {
 public:
  explicit Cursor(std::string_view bytes) : rest_(bytes) {}

  std::string_view take(size_t count) {
    if (count > rest_.size()) {
      has_failed_ = true;
      rest_ = {};
      return {};
    }
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  uint32_t number(size_t size) {
    uint32_t value = 0;
    for (const char byte : take(size)) value = value << 8 | static_cast<unsigned char>(byte);
    return value;
  }

  // Seven bits a byte, and each further byte adds one. No path is long enough for a fourth.
  size_t offset() {
    size_t value = 0;
    for (int length = 0; length < 3; ++length) {
      const uint32_t byte = number(1);
      value |= byte & 0x7f;
      if ((byte & 0x80) == 0) return value;
      value = (value + 1) << 7;
    }
    return SIZE_MAX;
  }

  std::string_view text() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

  [[nodiscard]] size_t left() const { return rest_.size(); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  std::string_view rest_;
  bool has_failed_ = false;
};

std::string shared_index_name(std::string_view hash) {
  if (hash.find_first_not_of('\0') == std::string_view::npos) return {};
  constexpr std::string_view digits = "0123456789abcdef";
  std::string name = "sharedindex.";
  for (const char byte : hash) name += {digits[static_cast<unsigned char>(byte) >> 4], digits[byte & 0xf]};
  return name;
}

}  // namespace

std::optional<std::string> read_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(const IndexEntry&)>& visit) {
  constexpr uint32_t submodule_mode = 0160000;
  constexpr uint32_t has_more_flags = 0x4000;
  constexpr uint32_t intent_to_add = 0x2000;
  Cursor cursor(bytes);
  if (cursor.take(4) != "DIRC") return std::nullopt;
  const uint32_t version = cursor.number(4);
  if (version < 2 || version > 4) return std::nullopt;

  std::string path;
  for (uint32_t entries = cursor.number(4); entries > 0; --entries) {
    const size_t left_before = cursor.left();
    cursor.take(24);  // times, device and inode
    const uint32_t mode = cursor.number(4);
    cursor.take(12 + hash_size);  // owner, group, size and object
    const uint32_t more_flags = (cursor.number(2) & has_more_flags) != 0 ? cursor.number(2) : 0;
    // Version 4 says how much to drop from the end of the path before. The others pad each entry.
    const size_t dropped = version == 4 ? cursor.offset() : path.size();
    if (dropped > path.size()) return std::nullopt;
    path.resize(path.size() - dropped);
    path += cursor.text();
    if (version != 4) cursor.take((8 - (left_before - cursor.left()) % 8) % 8);
    if (cursor.has_failed() || path.size() > PATH_MAX) return std::nullopt;
    if (!path.empty() && (more_flags & intent_to_add) == 0) visit({path, mode == submodule_mode});
  }
  while (cursor.left() > hash_size) {
    const std::string_view signature = cursor.take(4);
    const std::string_view extension = cursor.take(cursor.number(4));
    if (signature == "link" && extension.size() >= hash_size) return shared_index_name(extension.substr(0, hash_size));
  }
  return cursor.has_failed() ? std::nullopt : std::optional(std::string());
}

}  // namespace sbx
