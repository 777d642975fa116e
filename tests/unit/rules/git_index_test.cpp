#include <gtest/gtest.h>

#include "base/text.h"
#include "rules/git/checksum.h"
#include "rules/git/index.h"

namespace sbx {
namespace {

using namespace std::string_literals;

std::string entry(const std::string& rest) { return std::string(62, '\0') + rest + '\0'; }

// Each name drops some bytes from the one before.
std::string version_4(const std::string& count, const std::string& entries) {
  return "DIRC\0\0\0\4"s + count + entries + std::string(20, 'h');
}

std::optional<Strings> paths_in(const std::string& bytes) {
  Strings paths;
  const auto add = [&](const IndexEntry& one) { paths.emplace_back(one.path); };
  return read_index(bytes, 20, add) ? std::optional(paths) : std::nullopt;
}

TEST(IndexFile, NamesShareTheirStartsInVersion4) {
  const std::string tall(200, 'x');
  EXPECT_EQ(paths_in(version_4("\0\0\0\3"s, entry("\0a/b"s) + entry("\1" + tall) + entry("\x80\x48"s + 'c'))),
            (Strings{"a/b", "a/" + tall, "a/c"}));
}

TEST(IndexFile, NoCountOrLengthIsBelieved) {
  EXPECT_FALSE(paths_in(version_4("\xff\xff\xff\xff", entry("\0a"s))));
  EXPECT_FALSE(paths_in(version_4("\0\0\0\1"s, entry("\1a"))));
  EXPECT_FALSE(paths_in(version_4("\0\0\0\1"s, entry(std::string(12, '\xff') + "\1a"))));
  EXPECT_FALSE(paths_in(version_4("\0\0\0\1"s, entry('\0' + std::string(5000, 'a')))));
  EXPECT_FALSE(paths_in(version_4("\0\0\0\1"s, entry("\0a"s) + "link\xff\xff\xff\xff")));
  const std::string whole = version_4("\0\0\0\1"s, entry("\0a"s));
  for (size_t length = 0; length < whole.size() - 20; ++length) EXPECT_FALSE(paths_in(whole.substr(0, length)));
}

TEST(IndexFile, AnEditThatChangesNothingKeepsEveryByte) {
  std::string whole = version_4("\0\0\0\2"s, entry("\0a/b"s) + entry("\1c") + "UNTR\0\0\0\1x"s);
  whole.resize(whole.size() - 20);
  EXPECT_EQ(edit_index(whole + std::string(20, 'h'), 20, [](IndexEntry&) {}), whole + git_checksum(whole, 20));
  EXPECT_FALSE(edit_index(whole.substr(0, 40), 20, [](IndexEntry&) {}));
}

// The lengths lie on both sides of where the padding takes a second block. The values are from Python's hashlib.
TEST(IndexFile, ChecksumsAreTheStandardOnes) {
  const auto checksum = [](size_t length, size_t hash_size) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string text;
    for (const unsigned char byte : git_checksum(std::string(length, 'a'), hash_size)) {
      text += {digits[byte >> 4], digits[byte & 0xf]};
    }
    return text;
  };
  EXPECT_EQ(checksum(0, 20), "da39a3ee5e6b4b0d3255bfef95601890afd80709");
  EXPECT_EQ(checksum(0, 32), "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855");
  EXPECT_EQ(checksum(55, 20), "c1c8bbdc22796e28c0e15163d20899b65621d65a");
  EXPECT_EQ(checksum(55, 32), "9f4390f8d30c2dd92ec9f095b65e2b9ae9b0a925a5258e241c9f1e910f734318");
  EXPECT_EQ(checksum(56, 20), "c2db330f6083854c99d4b5bfb6e8f29f201be699");
  EXPECT_EQ(checksum(56, 32), "b35439a4ac6f0948b6d6f9e3c6af0f5f590ce20f1bde7090ef7970686ec6738a");
  EXPECT_EQ(checksum(128, 20), "ad5b3fdbcb526778c2839d2f151ea753995e26a0");
  EXPECT_EQ(checksum(128, 32), "6836cf13bac400e9105071cd6af47084dfacad4e5e302c94bfed24e013afb73e");
}

}  // namespace
}  // namespace sbx
