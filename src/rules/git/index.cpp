#include "rules/git/index.h"

#include <climits>

#include "rules/git/checksum.h"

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

  [[nodiscard]] std::string_view rest() const { return rest_; }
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

namespace entry_bit {
constexpr uint32_t assume_unchanged = 0x8000, has_more_bits = 0x4000, stage = 0x3000;
constexpr uint32_t skip_work_tree = 0x4000, intent_to_add = 0x2000;  // among the further bits
}  // namespace entry_bit

struct StoredEntry {
  IndexEntry entry;
  uint32_t bits = 0, more_bits = 0;
  std::string_view name;  // as it is stored

  [[nodiscard]] bool has_content() const { return !entry.path.empty() && !entry.is_only_intended; }
};

size_t padding_after(size_t entry_size) { return (8 - entry_size % 8) % 8; }

// `path` holds that of the entry before, and then this one's.
std::optional<StoredEntry> read_entry(Cursor& cursor, uint32_t version, size_t hash_size, std::string& path) {
  const size_t left_before = cursor.left();
  StoredEntry stored;
  IndexEntry& entry = stored.entry;
  FileStamp& stamp = entry.stamp;
  for (uint32_t* field : {&stamp.changed, &stamp.changed_nanoseconds, &stamp.modified, &stamp.modified_nanoseconds,
                          &stamp.device, &stamp.inode, &entry.mode, &stamp.owner, &stamp.group, &stamp.size}) {
    *field = cursor.number(4);
  }
  entry.object = cursor.take(hash_size);
  stored.bits = cursor.number(2);
  stored.more_bits = (stored.bits & entry_bit::has_more_bits) != 0 ? cursor.number(2) : 0;
  entry.assumes_unchanged = (stored.bits & entry_bit::assume_unchanged) != 0;
  entry.has_conflict = (stored.bits & entry_bit::stage) != 0;
  entry.is_only_intended = (stored.more_bits & entry_bit::intent_to_add) != 0;
  entry.skips_work_tree = (stored.more_bits & entry_bit::skip_work_tree) != 0;

  // Version 4 says how much to drop from the end of the path before. The others pad each entry.
  const std::string_view from_name = cursor.rest();
  const size_t dropped = version == 4 ? cursor.offset() : path.size();
  if (dropped > path.size()) return std::nullopt;
  path.resize(path.size() - dropped);
  path += cursor.text();
  entry.path = path;
  stored.name = from_name.substr(0, from_name.size() - cursor.left());
  if (version != 4) cursor.take(padding_after(left_before - cursor.left()));
  return cursor.has_failed() || path.size() > PATH_MAX ? std::nullopt : std::optional(stored);
}

void append_number(std::string& bytes, uint32_t value, int size) {
  for (int shift = 8 * (size - 1); shift >= 0; shift -= 8) bytes += static_cast<char>(value >> shift);
}

void append_entry(std::string& bytes, const StoredEntry& stored, uint32_t version) {
  const auto with = [](uint32_t bits, uint32_t bit, bool is_set) { return is_set ? bits | bit : bits & ~bit; };
  const size_t start = bytes.size();
  const IndexEntry& entry = stored.entry;
  const FileStamp& stamp = entry.stamp;
  for (const uint32_t field : {stamp.changed, stamp.changed_nanoseconds, stamp.modified, stamp.modified_nanoseconds,
                               stamp.device, stamp.inode, entry.mode, stamp.owner, stamp.group, stamp.size}) {
    append_number(bytes, field, 4);
  }
  bytes += entry.object;
  uint32_t more_bits = with(stored.more_bits, entry_bit::skip_work_tree, entry.skips_work_tree);
  more_bits = with(more_bits, entry_bit::intent_to_add, entry.is_only_intended);
  const uint32_t bits = with(stored.bits, entry_bit::assume_unchanged, entry.assumes_unchanged);
  append_number(bytes, with(bits, entry_bit::has_more_bits, more_bits != 0), 2);
  if (more_bits != 0) append_number(bytes, more_bits, 2);
  bytes += stored.name;
  if (version != 4) bytes.append(padding_after(bytes.size() - start), '\0');
}

// False if the index is damaged. `on_extension` gets a signature and what follows it.
template <class OnEntry, class OnExtension>
bool parse_index(std::string_view bytes, size_t hash_size, OnEntry on_entry, OnExtension on_extension) {
  Cursor cursor(bytes);
  if (cursor.take(4) != "DIRC") return false;
  const uint32_t version = cursor.number(4);
  if (version < 2 || version > 4) return false;
  std::string path;
  for (uint32_t entries = cursor.number(4); entries > 0; --entries) {
    std::optional<StoredEntry> stored = read_entry(cursor, version, hash_size, path);
    if (!stored) return false;
    on_entry(*stored, version);
  }
  while (cursor.left() > hash_size) {
    const std::string_view signature = cursor.take(4);
    on_extension(signature, cursor.take(cursor.number(4)));
  }
  return !cursor.has_failed();
}

}  // namespace

FileStamp FileStamp::of(const struct stat& file) {
  const auto low = [](auto number) { return static_cast<uint32_t>(number); };
  return {low(file.st_ctim.tv_sec),
          low(file.st_ctim.tv_nsec),
          low(file.st_mtim.tv_sec),
          low(file.st_mtim.tv_nsec),
          low(file.st_dev),
          low(file.st_ino),
          file.st_uid,
          file.st_gid,
          low(file.st_size)};
}

std::optional<std::string> read_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(const IndexEntry&)>& visit) {
  std::string shared;
  const auto on_entry = [&](const StoredEntry& stored, uint32_t /*version*/) {
    if (stored.has_content()) visit(stored.entry);
  };
  const auto on_extension = [&](std::string_view signature, std::string_view body) {
    if (signature == "link" && body.size() >= hash_size) shared = shared_index_name(body.substr(0, hash_size));
  };
  return parse_index(bytes, hash_size, on_entry, on_extension) ? std::optional(shared) : std::nullopt;
}

std::optional<std::string> edit_index(std::string_view bytes, size_t hash_size,
                                      const std::function<void(IndexEntry&)>& edit) {
  constexpr size_t header_size = 12;
  constexpr size_t version_at = 7;
  std::string edited(bytes.substr(0, header_size));
  bool has_other_content = false;
  const auto on_entry = [&](StoredEntry& stored, uint32_t version) {
    const IndexEntry before = stored.entry;
    if (stored.has_content()) edit(stored.entry);
    has_other_content = has_other_content || stored.entry.object != before.object || stored.entry.mode != before.mode;
    if (version == 2 && (stored.entry.skips_work_tree || stored.entry.is_only_intended)) edited[version_at] = 3;
    append_entry(edited, stored, version);
  };
  // Two extensions hold offsets into the file, and one holds the entries' hashes as trees. git does without all three.
  const auto on_extension = [&](std::string_view signature, std::string_view body) {
    if (signature == "EOIE" || signature == "IEOT" || (signature == "TREE" && has_other_content)) return;
    edited += signature;
    append_number(edited, body.size(), 4);
    edited += body;
  };
  if (!parse_index(bytes, hash_size, on_entry, on_extension)) return std::nullopt;
  edited += git_checksum(edited, hash_size);
  return edited;
}

}  // namespace sbx
