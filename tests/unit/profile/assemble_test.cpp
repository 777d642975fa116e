#include "policy_fixture.h"
#include "profile/built_in_profiles.h"
#include "profile/places.h"
#include "profile/project/trust.h"

namespace sbx {
namespace {

using Profiles = PolicyFixture;

TEST_F(Profiles, EveryBuiltInLoads) {
  ASSERT_GE(built_in_profiles().size(), 7U);
  for (const BuiltInProfile& profile : built_in_profiles()) {
    request.profile = profile.name;
    EXPECT_EQ(load().unconfined, profile.name == "danger-full-access") << profile.name;
  }
}

TEST_F(Profiles, BuiltInsGrantWhatTheirNamesSay) {
  const auto access = [&](const std::string& profile) {
    request.profile = profile;
    return std::vector{reads("out/f"), reads("home/.ssh/id"), writes("w/f"), writes("/tmp/f"), writes("out/f")};
  };
  EXPECT_EQ(access("bare"), (std::vector{false, false, false, false, false}));
  EXPECT_EQ(access("read-only"), (std::vector{true, false, false, false, false}));
  EXPECT_EQ(access("workspace-write"), (std::vector{true, false, true, true, false}));
  EXPECT_EQ(access("strict"), (std::vector{false, false, true, false, false}));
  EXPECT_FALSE(writes("w/.gitattributes"));
  EXPECT_FALSE(load().process.debug);
  EXPECT_EQ(access("external"), (std::vector{true, true, true, true, true}));
  EXPECT_FALSE(load().network.enabled);
}

TEST_F(Profiles, TheDefaultDependsOnWhereTheRunStarts) {
  std::filesystem::current_path(at("w/src"));
  EXPECT_EQ(load().profile, "workspace-write");
  EXPECT_EQ(load().files.workspace, at("w"));
  EXPECT_EQ(load().places.start, at("w/src"));

  file("home/.git/HEAD");
  for (const char* place : {"home", "out"}) {
    std::filesystem::current_path(at(place));
    EXPECT_EQ(load().profile, "read-only") << place;
  }
  request.workspace = "../w";
  EXPECT_EQ(load().profile, "workspace-write");
  EXPECT_EQ(load().places.start, at("w"));
  request.workspace = at("w/.git/HEAD");
  EXPECT_TRUE(mentions(refusal(), "as the workspace: Not a directory"));
}

TEST_F(Profiles, TheUsersFolderComesBeforeTheMachinesAndNeitherShadowsABuiltIn) {
  file("etc/profiles/default.toml", "process.max_lines = 1");
  EXPECT_EQ(load().process.max_lines, 1U);
  file("home/.config/sbx/profiles/default.toml", "process.max_lines = 2");
  EXPECT_EQ(load().process.max_lines, 2U);
  file("home/.config/sbx/profiles/strict.toml", "process.max_lines = 3");
  request.profile = "strict";
  EXPECT_FALSE(load().process.max_lines);
  request.profile = "defualt";
  EXPECT_TRUE(mentions(refusal(), "did you mean 'default'?"));
}

TEST_F(Profiles, FlagsAreTheLastLayer) {
  file("base.toml", "extends = 'workspace-write'\nfilesystem.src = 'none'");
  use_profile("extends = './base.toml'\nfilesystem.src = 'read'");
  EXPECT_TRUE(reads("w/src/f"));
  EXPECT_FALSE(writes("w/src/f"));
  flag("write", "src");
  EXPECT_TRUE(writes("w/src/f"));
  request.more_features.push_back({Feature::gpu});
  EXPECT_TRUE(load().process.gpu && load().process.debug);
}

TEST_F(Profiles, BrokenChainsAreRefused) {
  file("q.toml", "\nextends = 'out/../p.toml'");
  use_profile("extends = 'q.toml'");
  EXPECT_TRUE(mentions(refusal(), "q.toml:2: 'extends' goes round in a cycle"));
  use_profile("extends = 'danger-full-access'");
  EXPECT_TRUE(mentions(refusal(), "cannot be extended"));
  use_profile("extends = 'absent.toml'");
  EXPECT_TRUE(mentions(refusal(), "p.toml:1: cannot read"));
  use_profile(std::string((1U << 20) + 1, '#'));
  EXPECT_TRUE(mentions(refusal(), "larger than 1 MiB"));
  for (int i = 0; i < 40; ++i) file(std::to_string(i) + ".toml", "extends = '" + std::to_string(i + 1) + ".toml'");
  use_profile("extends = '0.toml'");
  EXPECT_TRUE(mentions(refusal(), "nested deeper than 32"));
}

TEST_F(Profiles, TheFilesThatSbxObeysCannotBeChanged) {
  file("w/base*.toml", "extends = 'workspace-write'\napproval.command = ['sh', 'ask.sh', '-v']");
  for (const char* name : {"w/ask.sh", "w/ceiling.toml"}) file(name);
  use_profile("extends = 'w/base*.toml'");
  request.requirements = {"ceiling.toml"};
  for (const char* name : {"w/base*.toml", "w/ask.sh", "w/ceiling.toml"}) EXPECT_FALSE(writes(name)) << name;
  EXPECT_TRUE(writes("w/base2.toml"));
  const Strings command = load().approval.command;
  EXPECT_TRUE(command.at(0).ends_with("/bin/sh"));
  EXPECT_EQ(command.at(1), at("w/ask.sh"));
}

TEST_F(Profiles, CredentialsStayHiddenWhereverVariablesMoveThem) {
  environment["CARGO_HOME"] = at("out/cargo");
  environment["AWS_SHARED_CREDENTIALS_FILE"] = "/dev/null";
  environment["GNUPGHOME"] = top;
  file("out/cargo/config.toml");
  EXPECT_FALSE(reads("out/cargo/credentials.toml"));
  EXPECT_TRUE(reads("out/cargo/config.toml"));
  EXPECT_TRUE(writes("/dev/null"));
  if (const std::string home = account_home(); !home.empty()) {
    EXPECT_FALSE(reads(child_path(home, ".ssh/id")));
  }
}

TEST_F(Profiles, ARestrictionIsHeldOrRefusedNeverIgnored) {
  flag("deny", at("out"));
  request.profile = "external";
  EXPECT_FALSE(reads("out/f"));
  EXPECT_TRUE(writes("home/f"));
  request.profile = "danger-full-access";
  EXPECT_TRUE(mentions(refusal(), "--deny cannot hold"));

  use_profile("network.deny_domains = ['a.org']");
  EXPECT_EQ(refusal(), "accepted");
  flag("net");
  EXPECT_TRUE(mentions(refusal(), "deny_domains cannot hold"));
}

TEST_F(Profiles, NetworkSettingsAreCheckedAndSorted) {
  use_profile("[network]\nallow_ports = [80, 'DB:5432', 'localhost:81']\nallow_sockets = ['s', '@a']");
  const NetworkPolicy network = load().network;
  EXPECT_EQ(network.allow_ports, (std::vector<uint16_t>{80, 81}));
  EXPECT_EQ(wire::encode(network.forwards), wire::encode(std::vector<Forward>{{"db", 5432}}));
  EXPECT_EQ(network.allow_sockets, (Strings{at("w/s"), "@a"}));
  EXPECT_FALSE(network.proxy);
  flag("allow-domain", "a.org");
  EXPECT_TRUE(load().network.proxy);
  flag("allow-port", "other:5432");
  EXPECT_TRUE(mentions(refusal(), "already leads to another host"));
  use_profile("[network]\nallow_domains = ['https://a.org']");
  EXPECT_TRUE(mentions(refusal(), "p.toml:2: 'https://a.org' is not a domain pattern"));
}

TEST_F(Profiles, ASocketIsNotAllowedThroughALinkThatACommandCouldHaveMade) {
  for (const char* name : {"w/link", "home/link"}) std::filesystem::create_symlink(at("out/s"), at(name));
  flag("allow-socket", "~/link");
  EXPECT_EQ(load().network.allow_sockets, Strings{at("out/s")});
  flag("allow-socket", "link");
  EXPECT_TRUE(mentions(refusal(), "lies in a writable tree"));
}

class Trusting : public PolicyFixture {
 protected:
  void SetUp() override {
    PolicyFixture::SetUp();
    state = find_places(environment).state;
    file("w/base.toml", "process.max_lines = 7\nnetwork.allow_ports = [80]");
    file("w/.sbx/profile.toml", "extends = '../base.toml'");
  }
  void trust() { record_trust(load_profile_chain(at("w/.sbx/profile.toml"), {}, "").named_files, state); }
  bool is_used() { return load().profile == at("w/.sbx/profile.toml"); }
  std::string state;
};

TEST_F(Trusting, AWorkspacesProfileCountsOnlyWhileItIsAsRecorded) {
  EXPECT_FALSE(is_used());
  EXPECT_TRUE(mentions(notices, "sbx trust"));
  trust();
  EXPECT_EQ(load().process.max_lines, 7U);
  EXPECT_EQ(notices, "");
  file("w/base.toml", "network.enabled = true");
  EXPECT_FALSE(is_used());
  EXPECT_TRUE(mentions(notices, "base.toml has changed"));
  trust();
  EXPECT_TRUE(is_used());
  EXPECT_TRUE(revoke_trust(at("w/.sbx/profile.toml"), state));
  EXPECT_FALSE(is_used());
}

TEST_F(Trusting, ARecordOfTheFirstVersionOpens) {
  trust();
  const auto field = [](const std::string& bytes) { return std::to_string(bytes.size()) + '\n' + bytes + '\n'; };
  file("w/.sbx/profile.toml", "network.enabled = true");
  file(std::filesystem::directory_iterator(state + "/trusted")->path(),
       "sbx trust record 1\n" + field(at("w/.sbx/profile.toml")) + "22\nnetwork.enabled = true\nend\n");
  EXPECT_TRUE(load().network.enabled);
}

TEST_F(Trusting, ARecordCutShortAnywhereMeansNotTrusted) {
  trust();
  const std::string record = std::filesystem::directory_iterator(state + "/trusted")->path();
  const std::string whole = read_document(record);
  for (size_t length = 0; length < whole.size(); ++length) {
    file(record, whole.substr(0, length));
    ASSERT_EQ(check_trust(at("w/.sbx/profile.toml"), state).doubt, "its trust record is damaged") << length;
  }
  EXPECT_FALSE(is_used());
  EXPECT_TRUE(mentions(notices, "damaged"));
  file(record, whole);
  EXPECT_TRUE(is_used());
}

TEST_F(Trusting, TheRecordOfAnotherProfileDoesNotCount) {
  const auto only_record = [&] { return std::filesystem::directory_iterator(state + "/trusted")->path().string(); };
  record_trust({{at("w/base.toml"), read_document(at("w/base.toml"))}}, state);
  const std::string other = read_document(only_record());
  ASSERT_TRUE(revoke_trust(at("w/base.toml"), state));
  trust();
  EXPECT_EQ(check_trust(at("w/.sbx/profile.toml"), state).doubt, "");
  file(only_record(), other);
  EXPECT_EQ(check_trust(at("w/.sbx/profile.toml"), state).doubt, "its trust record is damaged");
}

TEST_F(Trusting, ANestedRunKeepsTheProfileThatTheOuterOneTrusted) {
  trust();
  const Policy outer = load();
  remove_tree(AT_FDCWD, state);
  EXPECT_EQ(load(&outer).profile, outer.profile);
  EXPECT_EQ(load(&outer).places.private_tmp, outer.places.private_tmp);
}

}  // namespace
}  // namespace sbx
