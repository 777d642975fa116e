#include "monitor/audit/redaction.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

std::string cleaned(const Strings& words, const Environment& outside = {}, const Policy& policy = {}) {
  return join(Redactor(policy, outside).words(words), "|");
}

TEST(Redaction, BlanksTheValuesOfSecretVariablesOnly) {
  const Environment outside{{"API_TOKEN", "hunter2-abc"}, {"OLD_TOKEN", "hunter2"}, {"HOME", "/home/me"}};
  EXPECT_EQ(cleaned({"echo", "xhunter2-abcx", "/home/me"}, outside), "echo|x[redacted]x|/home/me");
}

TEST(Redaction, KnowsTheSecretsThatThePolicyNames) {
  const Environment outside{{"A", "first-value"}, {"B", "second-value"}};
  const Policy policy{.network = {.secrets = {{"A"}}, .routes = {{.value = "Bearer ${B}"}}},
                      .environment = {.set = {{"DB_PASSWORD", "third-value"}}}};
  EXPECT_EQ(cleaned({"first-value second-value third-value"}, outside, policy), "[redacted] [redacted] [redacted]");
}

TEST(Redaction, BlanksWhatHasTheFormOfASecret) {
  EXPECT_EQ(cleaned({"login", "--password", "abc", "--api-key=abc", "me"}),
            "login|--password|[redacted]|--api-key=[redacted]|me");
  EXPECT_EQ(cleaned({"TOKEN='abc' curl -H \"Authorization: Bearer abc\" https://me:abc@a.org/?page=1&key=abc"}),
            "TOKEN='[redacted]' curl -H \"Authorization: Bearer [redacted]\" "
            "https://[redacted]@a.org/?page=1&key=[redacted]");
}

TEST(Redaction, LeavesOrdinaryCommandsAlone) {
  const Strings words{"sh", "-c", "CC=gcc make --jobs 4 token.o && git clone ssh://git@a.org/keys", "", "a=", "--"};
  EXPECT_EQ(cleaned(words), join(words, "|"));
}

}  // namespace
}  // namespace sbx
