#include "journal/store/digest.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

namespace sbx::journal {
namespace {

uint32_t big_endian(std::string_view bytes) {
  uint32_t number = 0;
  for (const unsigned char byte : bytes) number = number << 8 | byte;
  return number;
}

// The mode, object, flags and name of each entry. The whole text, unless it is a plain index with SHA-1 names.
std::string entries_of_index(std::string text) {
  constexpr size_t header = 12, mode_at = 24, object_at = 40, name_at = 62;
  constexpr uint32_t extended = 0x4000, name_length = 0xfff;
  const std::string_view index = text;
  if (!index.starts_with("DIRC") || index.size() < header || big_endian(index.substr(4, 4)) > 3) return text;
  std::string entries;
  size_t start = header;
  for (uint32_t left = big_endian(index.substr(8, 4)); left > 0; --left) {
    if (start + name_at > index.size()) return text;
    const uint32_t flags = big_endian(index.substr(start + name_at - 2, 2));
    const size_t name = start + name_at + ((flags & extended) != 0 ? 2 : 0);
    const size_t end = index.find('\0', name);
    if (end == std::string_view::npos || end - name != (flags & name_length)) return text;
    entries.append(index.substr(start + mode_at, 4))
        .append(index.substr(start + object_at, end + 1 - start - object_at));
    start += (end - start + 8) / 8 * 8;
  }
  // A split index has most of its entries in another file.
  return index.substr(std::min(start, index.size())).starts_with("link") ? text : entries;
}

}  // namespace

uint64_t digest_of(std::string_view bytes) {
  const char* const start = bytes.data();
  return std::max<uint64_t>(start == nullptr ? XXH64("", 0, 0) : XXH64(start, bytes.size(), 0), 1);
}

std::string digest_text(std::string_view bytes) {
  std::array<char, 16> digits{};
  return {digits.begin(), std::to_chars(digits.begin(), digits.end(), digest_of(bytes), 16).ptr};
}

uint64_t digest_of_file(int file, uint64_t size, std::string_view path) {
  if (size > largest_digested) return 0;
  std::string text(size + 1, '\0');
  if (::pread(file, text.data(), text.size(), 0) != static_cast<ssize_t>(size)) return 0;
  text.pop_back();
  const bool is_index = path.ends_with("/index") && path.find("/.git/") != std::string_view::npos;
  return digest_of(is_index ? entries_of_index(std::move(text)) : text);
}

bool have_same_bytes(int one, int other) {
  constexpr size_t piece = 64 << 10;
  std::array<char, piece> first, second;  // NOLINT(*-member-init): filled by the calls
  for (off_t offset = 0;;) {
    const ssize_t length = ::pread(one, first.data(), piece, offset);
    if (length < 0 || ::pread(other, second.data(), piece, offset) != length) return false;
    if (length == 0) return true;
    if (!std::equal(first.begin(), first.begin() + length, second.begin())) return false;
    offset += length;
  }
}

}  // namespace sbx::journal
