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

TEST(Question, TakesAPersonsShortAnswers) {
  for (const char* text : {"y", "Y", "yes\r\n", "Once"}) EXPECT_EQ(read_typed_answer(text, {}), Answer::once) << text;
  EXPECT_EQ(read_typed_answer("a", {}), Answer::always);
  EXPECT_EQ(read_typed_answer("s", {.may_save = true}), Answer::save);
  for (const char* text : {"", "n", "s", "u", "yy", "y n"}) EXPECT_EQ(read_typed_answer(text, {}), Answer::no) << text;
  EXPECT_EQ(read_typed_answer("y", {.kind = QuestionKind::retry, .may_leave = true}), Answer::no);
}

TEST(Question, MarksACredentialAndShowsADiffAsText) {
  Question question{.kind = QuestionKind::access, .operation = "write", .target = "/f", .diff = "-a\n+\033[2Kb\n"};
  EXPECT_EQ(question_text(question).find("CREDENTIAL"), std::string::npos);
  question.denials = {{.subject = Denial::Subject::credential}};
  const std::string text = question_text(question);
  EXPECT_NE(text.find("CREDENTIAL"), std::string::npos);
  EXPECT_NE(text.find("sbx:   | -a\nsbx:   | +\\x1b[2Kb\n"), std::string::npos);
}

TEST(Question, ShortensOnlyACommandThatIsRunningAlready) {
  const std::string middle(500, 'm');
  const Strings argv{"sh", middle, "end"};
  EXPECT_NE(question_text({QuestionKind::escalate, argv}).find(middle), std::string::npos);
  const std::string text = question_text({QuestionKind::access, argv});
  EXPECT_EQ(text.find(middle), std::string::npos);
  EXPECT_NE(text.find("m end\n"), std::string::npos);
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
