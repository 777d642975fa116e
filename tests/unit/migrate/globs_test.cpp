#include "migrate/globs.h"

#include <gtest/gtest.h>

#include "refusal.h"

namespace sbx {
namespace {

Strings patterns(const std::string& glob) { return covering_patterns({.origin = "f:1"}, glob); }

TEST(Globs, EveryReadingIsCoveredInASpellingThatSbxAccepts) {
  const std::vector<std::pair<std::string, Strings>> cases{{"src/**/*.env", {"src/**/*.env"}},
                                                           {"/a/b/**", {"/a/b"}},
                                                           {"/**", {"/"}},
                                                           {"./**", {"."}},
                                                           {"*.{env,pem}", {"*.env", "*.pem", "*.{env*pem}"}},
                                                           {"{a,b{c,d/e}}", {"a", "bc", "bd/e", "{a*b{c*d/e}}"}},
                                                           {"**.env", {"**/*.env"}},
                                                           {"a**b", {"a*/**/*b", "a*b"}},
                                                           {"a**/b", {"a*/**/b", "ab"}},
                                                           {"?**b", {"*/**/*b", "*b"}},
                                                           {"key**", {"key*"}},
                                                           {"a/***/b", {"a/**/b"}},
                                                           {"a[!]]?.[ch]", {"a*.*"}},
                                                           {"a[/x]b", {"a*"}},
                                                           {R"(app/\[id\])", {"app/[id]", R"(app/\*)"}},
                                                           {R"(a\ b\*)", {"a b*", R"(a\ b\*)"}},
                                                           {"$HOME/.ssh", {"~/.ssh"}},
                                                           {"${HOME}", {"~"}},
                                                           {"routes/$id.tsx", {"routes/$*id.tsx"}},
                                                           {"a\u00a0\t", {"a", "a\u00a0\t*"}},
                                                           {" a ", {"* a *", "a"}},
                                                           {"a/*/../b", {"a/b"}},
                                                           {"/proc/self/environ", {"/proc/*/environ"}}};
  for (const auto& [glob, expected] : cases) EXPECT_EQ(patterns(glob), expected) << glob;
}

TEST(Globs, OneThatStandsForTooManyIsRefused) {
  for (const char* part : {"{a,b}", "a**"}) {
    const std::string glob = join(Strings(40, part), "");
    EXPECT_TRUE(mentions(refusal_of([&] { patterns(glob); }), "f:1: this glob stands for more than 256")) << part;
  }
  EXPECT_TRUE(mentions(refusal_of([&] { patterns(std::string(5000, '[')); }), "longer than 4096"));
}

}  // namespace
}  // namespace sbx
