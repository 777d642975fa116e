#include "rules/nesting.h"

#include "profile/file_fixture.h"

namespace sbx {
namespace {

class Nesting : public FileFixture {
 protected:
  // Like a nested run, each policy after the first keeps the places of the first.
  Policy policy() { return {.files = expand_file_rules(requests, environment, places)}; }
};

// One way round it loses something, and the other way round nothing.
void expect_narrower(const Policy& wide, const Policy& narrow, const std::string& loss) {
  EXPECT_EQ(narrowing(wide, narrow), loss);
  EXPECT_EQ(narrowing(narrow, wide), std::nullopt) << loss;
  EXPECT_EQ(narrowing(narrow, narrow), std::nullopt) << loss;
}

TEST_F(Nesting, EachFileRestrictionIsNamed) {
  folders({"docs"});
  const Policy wide = policy();
  const std::vector<std::tuple<Effect, std::string, std::string>> cases = {
      {Effect::none, "../out/key", "reading " + at("../out/key")},
      {Effect::read, "docs", "writing " + at("docs")},
      {Effect::protect, "absent", "writing " + at("absent")},
      {Effect::none, "**/*.env", "reading " + at("**/*.env")},
      {Effect::write, "docs", "replacing " + at("docs")}};
  for (const auto& [effect, key, loss] : cases) {
    ask(effect, key);
    expect_narrower(wide, policy(), loss);
    requests.paths.pop_back();
  }
}

TEST_F(Nesting, MissingGrantIsALoss) {
  const Policy narrow = policy();
  ask(Effect::write, "../out");
  expect_narrower(policy(), narrow, "writing " + at("../out"));
}

TEST_F(Nesting, RestrictionOnWhatIsAlreadyOutOfReachIsNoLoss) {
  const Policy outer = policy();
  ask(Effect::protect, "../out");
  EXPECT_EQ(narrowing(outer, policy()), std::nullopt);
}

TEST_F(Nesting, ScratchPlacesInsideTheOuterPrivateDirectoryAreNoLoss) {
  places.private_tmp = at("../out");
  const Policy outer = policy();
  environment = {{"TMPDIR", at("../out")}, {"XDG_CACHE_HOME", at("../out/caches")}};
  ask(Effect::write, ":tmp");
  ask(Effect::write, ":cache");
  EXPECT_EQ(narrowing(outer, policy()), std::nullopt);
}

TEST_F(Nesting, GitModeAndLiftedNamesCount) {
  repository(".git");
  const Policy narrow = policy();
  requests.git = GitMode::commit;
  const Policy commits = policy();
  expect_narrower(commits, narrow, "committing");
  requests.lifted = {{.key = ".idea"}};
  expect_narrower(policy(), commits, "writing " + at(".idea"));
}

TEST(NestingWithoutFiles, NetworkFeaturesAndRulesCount) {
  const Policy plain;
  expect_narrower({.network = {.enabled = true}}, plain, "using the network");
  expect_narrower({.network = {.loopback = Loopback::host}}, {.network = {.allow_ports = {80}}},
                  "reaching the host's loopback");
  expect_narrower({.network = {.allow_ports = {80}}}, plain, "reaching port 80");
  expect_narrower({.network = {.allow_sockets = {"/run/s"}}}, plain, "reaching /run/s");
  const Policy domains = {.network = {.proxy = true, .allow_domains = {"**.a.org"}}};
  expect_narrower(domains, {.network = {.proxy = true, .allow_domains = {"b.a.org"}}}, "reaching **.a.org");
  expect_narrower(domains, {.network = {.proxy = true, .allow_domains = {"**.a.org"}, .deny_domains = {"b.a.org"}}},
                  "reaching b.a.org");
  expect_narrower(plain, {.process = {.debug = false}}, "debugging");
  expect_narrower(plain, {.process = {.max_memory = 1}}, "using more memory");
  expect_narrower({.commands = {{.prefix = {{"git"}, {"push"}}}}}, {.commands = {{.prefix = {{"git"}}}}},
                  "running git");
  expect_narrower({.files = {.unrestricted = true}}, plain, "writing anywhere");
  EXPECT_EQ(narrowing(domains, {.unconfined = true}), std::nullopt);
}

TEST(NestingWithoutFiles, WhatTheProxyOffersCounts) {
  const Policy proxied = {.network = {.proxy = true}};
  expect_narrower({.network = {.proxy = true, .secrets = {{"KEY", {"a.org"}}}}}, proxied, "using the secret KEY");
  expect_narrower({.network = {.proxy = true, .routes = {{.prefix = "/a"}}}}, proxied, "using the route /a");
  expect_narrower(proxied, {.network = {.proxy = true, .domain_ceiling = Strings{"a.org"}}}, "asking for any domain");
  expect_narrower(proxied, {}, "asking the proxy for a domain");
  expect_narrower({.network = {.forwards = {{"db", 5432}}}}, {}, "reaching db");
}

TEST(NestingWithoutFiles, EachFeatureAndApprovalsCount) {
  const Policy plain;
  expect_narrower(plain, {.network = {.netlink = false}}, "using netlink");
  expect_narrower({.network = {.listen_ports = {80}}}, plain, "listening on port 80");
  expect_narrower({.process = {.host_ipc = true}}, plain, "using the host's System V objects");
  expect_narrower({.process = {.gpu = true}}, plain, "using the GPU");
  expect_narrower(plain, {.process = {.hide_others = true}}, "seeing other processes");
  expect_narrower(plain, {.process = {.max_processes = 1}}, "starting more processes");
  expect_narrower(plain, {.approval = {.ask = Ask::never}}, "asking to run a command outside");
  expect_narrower(plain, {.approval = {.ask = Ask::untrusted}}, "running commands unasked");
}

}  // namespace
}  // namespace sbx
