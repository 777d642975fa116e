#include "profile/options.h"

#include "policy_fixture.h"

namespace sbx {
namespace {

Options parse(const Strings& arguments) {
  const Usage usage{.flags = {{"json"}, {"quiet"}, {"command", "TEXT", "", {}, 'c'}, {"reason", "TEXT", "", {}, 'r'}},
                    .takes_policy = true};
  return parse_options(usage, arguments).value_or(Options{});
}

TEST(Options, EndAtTheFirstOperand) {
  const Options options =
      parse({"--deny", "read", "--json", "-pdev", "--git=commit", "-r", "", "ls", "--net", "--", ""});
  EXPECT_EQ(options.policy_flags, (Strings{"--deny", "read", "-pdev", "--git=commit"}));
  EXPECT_EQ(options.own_flags, (std::map<std::string, std::string>{{"json", ""}, {"reason", ""}}));
  EXPECT_EQ(options.operands, (Strings{"ls", "--net", "--", ""}));
  EXPECT_EQ(parse({"--", "--help"}).operands, Strings{"--help"});
  EXPECT_EQ(parse({"-c", "-x", "--quiet"}).operands, (Strings{"/bin/sh", "-c", "-x"}));
}

TEST(Options, AValueMayLookLikeAFlag) {
  EXPECT_EQ(parse({"-p", "dev", "--read", "-px", "ls"}).policy_flags, (Strings{"-p", "dev", "--read", "-px"}));
  EXPECT_EQ(parse({"--read=--net", "ls"}).policy_flags, Strings{"--read=--net"});
}

TEST(Options, UsageErrorsNameTheirCause) {
  const std::vector<std::pair<Strings, std::string>> cases{{{"--wrte", "x"}, "did you mean '--write'?"},
                                                           {{"--wri", "x"}, "unknown option"},
                                                           {{"-z"}, "unknown option '-z'"},
                                                           {{"---p", "dev"}, "unknown option '---p'"},
                                                           {{"--=x"}, "unknown option"},
                                                           {{"-p", "-c", "x"}, "-p needs a value: NAME|FILE"},
                                                           {{"--write"}, "--write needs a value"},
                                                           {{"--write", "--", "ls"}, "--write needs a value"},
                                                           {{"--write", "--net", "ls"}, "--write needs a value"},
                                                           {{"--net=no"}, "--net"},
                                                           {{"-c", "a", "b"}, "one or the other"}};
  for (const auto& entry : cases) EXPECT_TRUE(mentions(refusal_of([&] { parse(entry.first); }), entry.second));
}

using Flags = PolicyFixture;

TEST_F(Flags, EachReachesThePolicy) {
  std::filesystem::current_path(at("w/src"));
  const std::vector<std::string_view> words = split(
      "-p strict --read ../../out --deny *.env --protect p --unprotect ../.vscode --git write --git commit --loopback "
      "host --allow-domain a.org --allow-port 1 --listen-port 2 --allow-socket s --env A=b=c --env B --allow gpu "
      "--timeout 3s --max-output 4KiB --max-lines 5 --max-processes 6 --max-memory 7MiB --background keep --ask never "
      "--backend landlock --no-supervisor --best-effort --trace",
      ' ');
  const Policy policy = load_policy({words.begin(), words.end()}, environment);
  EXPECT_TRUE(may(policy, Operation::read, "out/f"));
  EXPECT_FALSE(may(policy, Operation::read, "w/src/a.env"));
  EXPECT_TRUE(may(policy, Operation::read, "w/a.env"));
  EXPECT_FALSE(may(policy, Operation::write, "w/src/p"));
  EXPECT_TRUE(may(policy, Operation::write, "w/.vscode/f"));
  EXPECT_EQ(policy.files.git, GitMode::commit);
  const NetworkPolicy network{.loopback = Loopback::host,
                              .proxy = true,
                              .netlink = false,
                              .allow_domains = {"a.org"},
                              .allow_ports = {1},
                              .listen_ports = {2},
                              .allow_sockets = {at("w/src/s")}};
  EXPECT_EQ(wire::encode(policy.network), wire::encode(network));
  EXPECT_EQ(wire::encode(policy.environment),
            wire::encode(EnvironmentPolicy{Inherit::core, {"B"}, {}, {{"A", "b=c"}}}));
  EXPECT_EQ(wire::encode(policy.process),
            wire::encode(ProcessPolicy{3000, 4096, 5, 6, 7U << 20, Background::keep, true, false, true, false}));
  EXPECT_EQ(policy.approval.ask, Ask::never);
  EXPECT_EQ(wire::encode(policy.mechanisms), wire::encode(Mechanisms{Backend::landlock, false, true, true}));
}

TEST_F(Flags, AnEmptyValueIsNeverTakenForADefault) {
  for (const char* name :
       {"--profile", "--workspace", "--requirements", "--write", "--deny", "--env", "--allow-domain"}) {
    EXPECT_TRUE(mentions(refusal_of([&] { load_policy({name, ""}, environment); }), name));
  }
}

}  // namespace
}  // namespace sbx
