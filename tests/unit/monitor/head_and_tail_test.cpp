#include "monitor/head_and_tail.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace sbx {
namespace {

struct Kept {
  std::string head, tail;
  uint64_t cut = 0;
};

Kept pass(HeadAndTail cap, std::string_view text, size_t piece = 1 << 16) {
  Kept kept;
  for (; !text.empty(); text.remove_prefix(std::min(piece, text.size()))) kept.head += cap.take(text.substr(0, piece));
  kept.tail = cap.tail();
  kept.cut = cap.bytes_cut();
  return kept;
}

size_t lines_in(const std::string& text) {
  return std::ranges::count(text, '\n') + (text.empty() || text.ends_with('\n') ? 0 : 1);
}

TEST(HeadAndTail, KeepsTheFirstAndLastLines) {
  const Kept kept = pass({{}, 4}, "1\n2\n3\n4\n5\n6\n7");
  EXPECT_EQ(kept.head, "1\n2\n");
  EXPECT_EQ(kept.tail, "6\n7");
  EXPECT_EQ(kept.cut, 6U);
}

TEST(HeadAndTail, CutsBetweenLinesWhereItCan) {
  const Kept kept = pass({16, {}}, "11111\n22222\n33333\n44444\n55555\n");
  EXPECT_EQ(kept.head + kept.tail, "11111\n55555\n");
}

TEST(HeadAndTail, SplitsNoCharacter) {
  const Kept kept = pass({8, {}}, "€€€€€€€€");
  EXPECT_EQ(kept.head, "€");
  EXPECT_EQ(kept.tail, "€");
}

TEST(HeadAndTail, BoundsOneEndlessLineUnderACapOnLinesAlone) {
  const Kept kept = pass({{}, 10}, std::string(20 << 20, 'x'));
  EXPECT_EQ(kept.head.size() + kept.tail.size(), 8U << 20);
}

TEST(HeadAndTail, LosesNothingWithinTheCapsAndNeverPassesThem) {
  std::mt19937 random(1);  // NOLINT(cert-msc*)
  for (int round = 0; round < 20000; ++round) {
    std::string text(random() % 60, 'x');
    for (char& letter : text) letter = random() % 4 == 0 ? '\n' : static_cast<char>('a' + random() % 26);
    const size_t bytes = 1 + random() % 70;
    const size_t lines = 1 + random() % 20;
    const Kept kept = pass({bytes, lines}, text, 1 + random() % 20);
    const std::string all = kept.head + kept.tail;
    ASSERT_TRUE(text.starts_with(kept.head) && text.ends_with(kept.tail));
    ASSERT_EQ(all.size() + kept.cut, text.size());
    ASSERT_LE(all.size(), bytes);
    ASSERT_LE(lines_in(all), lines);
    ASSERT_EQ(kept.cut == 0, text.size() <= bytes && lines_in(text) <= lines) << text << bytes << ' ' << lines;
  }
}

}  // namespace
}  // namespace sbx
