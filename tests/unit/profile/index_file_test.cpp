#include "profile/files/index_file.h"

#include <gtest/gtest.h>

#include "base/text.h"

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

}  // namespace
}  // namespace sbx
