#include "rules/subtree_rules.h"

#include <gtest/gtest.h>

#include <random>

#include "rules/decide.h"

namespace sbx {
namespace {

// Any mixture of fields, since a sandbox can send any policy.
class RandomMatches {
 public:
  PathMatch next() {
    const auto rule = [&](Effect effect) {
      const auto kind = static_cast<PathKind>(below(static_cast<size_t>(PathKind::closed) + 1));
      return &rules_.emplace_back(FileRule{.path = "/", .effect = effect, .kind = kind});
    };
    const std::array effects{Effect::none, Effect::read, Effect::write, Effect::write, Effect::write};
    const std::array parts{GitPart::data,   GitPart::fixed,   GitPart::config,    GitPart::object,
                           GitPart::mirror, GitPart::dot_git, GitPart::reference, GitPart::common_directory};
    return {.access = below(10) == 0 ? nullptr : rule(effects.at(below(effects.size()))),
            .protection = below(5) == 0 ? rule(Effect::protect) : nullptr,
            .pin = below(5) == 0 ? rule(Effect::pin) : nullptr,
            .git = below(3) == 0 ? parts.at(below(parts.size())) : GitPart::outside,
            .on_the_way = below(5) == 0,
            .leads_to_protected = below(5) == 0,
            .shows_names = below(2) == 0};
  }

 private:
  size_t below(size_t count) { return random_() % count; }

  std::mt19937 random_{1};  // NOLINT(cert-msc*): the same cases each time
  std::deque<FileRule> rules_;
};

constexpr std::array every_operation{Operation::read,   Operation::list,    Operation::touch,
                                     Operation::write,  Operation::rewrite, Operation::change,
                                     Operation::remove, Operation::replace, Operation::plant};

bool is_allowed(Operation operation, const PathMatch& match) { return decide(operation, match) == Verdict::allowed; }

TEST(MatchWithin, AllowsNothingThatEitherRefuses) {
  RandomMatches matches;
  int allowed = 0;
  for (int round = 0; round < 3000; ++round) {
    const PathMatch outer = matches.next(), inner = matches.next();
    for (const Operation operation : every_operation) {
      const PathMatch both = match_within(outer, inner, operation);
      allowed += is_allowed(operation, both) ? 1 : 0;
      ASSERT_TRUE(!is_allowed(operation, both) || is_allowed(operation, inner)) << round;
      // A handler may ask about another operation than the one that it matched for.
      for (const Operation other : every_operation)
        ASSERT_TRUE(!is_allowed(other, both) || is_allowed(other, outer)) << round;
    }
  }
  EXPECT_GT(allowed, 3000);
}

TEST(MatchWithin, TheSameRulesChangeNothing) {
  RandomMatches matches;
  for (int round = 0; round < 1000; ++round) {
    const PathMatch match = matches.next();
    for (const Operation operation : every_operation) {
      ASSERT_EQ(decide(operation, match_within(match, match, operation)), decide(operation, match)) << round;
    }
  }
}

TEST(PolicyWithin, AWiderPolicyGainsNothing) {
  const Policy outer{.network = {.netlink = false}, .process = {.hide_others = true, .debug = false}};
  const Policy wider{.files = {.git = GitMode::write, .unrestricted = true},
                     .network = {.enabled = true},
                     .commands = {{.prefix = {{"rm"}}, .ruling = Ruling::ask}}};
  EXPECT_EQ(wire::encode(policy_within(outer, wider)), wire::encode(outer));
}

TEST(GitWithin, KeepsWhatBothAllow) {
  const GitAccess outer{.sign = true, .push = {"agent/*", "main"}};
  const GitAccess both = git_within(outer, {.may_ask = false, .pushes = Strings{"agent/one", "other"}});
  EXPECT_TRUE(both.sign && !both.fetch);
  EXPECT_EQ(both.push, Strings{"agent/one"});
  EXPECT_EQ(both.push_ceiling, both.push);
  EXPECT_EQ(wire::encode(git_within(outer, {})), wire::encode(outer));
  EXPECT_FALSE(git_within(outer, rights_within({.signs = false}, {})).sign);
}

}  // namespace
}  // namespace sbx
