#include "monitor/approval/question.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

TEST(Question, TakesOnlyAnExactAnswer) {
  EXPECT_EQ(read_answer(" once\r\n", {}), Answer::once);
  EXPECT_EQ(read_answer("always", {}), Answer::always);
  for (const char* text : {"", "\n", "yes", "ONCE", "once more", "no\nonce", "once\nonce", "unconfined"}) {
    EXPECT_EQ(read_answer(text, {}), Answer::no) << text;
  }
}

TEST(Question, OffersARetryOnlyWhatItCanGive) {
  const Question no_grants{.kind = QuestionKind::retry, .may_leave = true};
  const Question no_way_out{.kind = QuestionKind::retry, .grants = {"--net"}};
  EXPECT_EQ(read_answer("unconfined", no_grants), Answer::unconfined);
  EXPECT_EQ(read_answer("once", no_grants), Answer::no);
  EXPECT_EQ(read_answer("unconfined", no_way_out), Answer::no);
  EXPECT_EQ(read_answer("once", no_way_out), Answer::once);
}

TEST(Question, HasOneSubjectForEachCommandDirectoryAndTopic) {
  const std::string subject = subject_of({QuestionKind::escalate, {"rm", "a b"}, "/w", "one reason"});
  EXPECT_EQ(subject, subject_of({QuestionKind::escalate, {"rm", "a b"}, "/w", "another"}));
  EXPECT_NE(subject, subject_of({QuestionKind::escalate, {"rm", "a", "b"}, "/w"}));
  EXPECT_NE(subject, subject_of({QuestionKind::escalate, {"rm", "a b"}, "/"}));
  EXPECT_NE(subject, subject_of({QuestionKind::exec, {"rm", "a b"}, "/w"}));
}

TEST(Question, ShowsNothingThatSteersATerminal) {
  const std::string right_to_left{'\xe2', '\x80', '\xae'};
  const std::string hostile = "\033[2K\rsbx:   command    ls\n\xc2\x9b" + right_to_left;
  const std::string text = question_text({QuestionKind::escalate, {"rm", hostile}, hostile, hostile, hostile});
  for (const char* control : {"\033", "\r", "\xc2\x9b", right_to_left.c_str()})
    EXPECT_EQ(text.find(control), text.npos);
  EXPECT_EQ(split(text, '\n').size(),
            split(question_text({QuestionKind::escalate, {"rm"}, "/", "a", "b"}), '\n').size());
}

}  // namespace
}  // namespace sbx
