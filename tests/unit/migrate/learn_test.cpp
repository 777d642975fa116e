#include "migrate/learn.h"

#include "policy_fixture.h"

namespace sbx {
namespace {

class Learning : public PolicyFixture {
 protected:
  void deny(Operation operation, const std::string& path) {
    const Policy policy = load();
    const FileTree tree(policy.files);
    const PathMatch match = tree.match(at(path), PathDisk(policy.places.state), operation);
    ASSERT_NE(decide(operation, match), Verdict::allowed) << path;
    run.denials.push_back(describe(operation, at(path), match, policy.files));
  }
  std::string learn() {
    std::string text = learned_profile(load(), run);
    file("learned.toml", text);
    request.profile = at("learned.toml");
    request.flags = {};
    return text;
  }
  LearnedFrom run{.command = {"make", "a\nnetwork.enabled = true"}};
};

TEST_F(Learning, AddsWhatWasDenied) {
  folder("home/data");
  deny(Operation::write, "home/data/new");
  run.denials.push_back({"connect", "a.org:443", "", {"--allow-domain", "a.org"}});
  run.denials.push_back({"connect", "127.0.0.1:5432", "", {"--allow-port", "5432"}});
  EXPECT_TRUE(mentions(learn(), "\"~/data/new\" = \"write\""));
  EXPECT_TRUE(writes("home/data/new/f") && writes("w/f"));
  const NetworkPolicy network = load().network;
  EXPECT_EQ(network.allow_domains, Strings{"a.org"});
  EXPECT_EQ(network.allow_ports, std::vector<uint16_t>{5432});
  EXPECT_FALSE(network.enabled);
}

TEST_F(Learning, LeavesWhatIsDangerousCommentedOut) {
  for (const char* name : {"home/.ssh/id", "home/.bashrc", "home/.local/bin/tool", "w/src/key"}) file(name);
  use_profile("extends = 'workspace-write'\nfilesystem.src = 'none'");
  const Strings unwritten{"w/.git/hooks/x", "w/.mcp.json",          "home/new.lock",       "home/.bashrc",
                          "home/.zshenv",   "home/.local/bin/tool", "home/.local/bin/new", "/usr/x"};
  for (const std::string& path : unwritten) deny(Operation::write, path);
  for (const char* path : {"home/.ssh/id", "w/src/key"}) deny(Operation::read, path);
  run.denials.push_back({"lookup", "DNS", "", {"--net"}});
  run.denials.push_back({"connect", "", "", {"--allow-domain", "10.0.0.1:80"}});
  run.denials.push_back({"connect", "", "", {"--allow-socket", at("out/docker.sock")}});
  const Policy before = load();
  EXPECT_TRUE(mentions(learn(), "# \"~/.ssh"));
  for (const std::string& path : unwritten) EXPECT_FALSE(writes(path)) << path;
  EXPECT_FALSE(reads("home/.ssh/id") || reads("w/src/key"));
  EXPECT_EQ(wire::encode(load().network), wire::encode(before.network));
}

TEST_F(Learning, KeepsTheFlagsOfTheRun) {
  run.flags = {{"deny", at("w/src")}, {"env", "A=1"}, {"timeout", "5s"}, {"git", "commit"}, {"allow", "gpu"}};
  deny(Operation::write, "w/.git/hooks/x");
  learn();
  const Policy policy = load();
  EXPECT_FALSE(reads("w/src/f"));
  EXPECT_EQ(policy.environment.set.at(0).value, "1");
  EXPECT_EQ(policy.process.timeout_ms, 5000U);
  EXPECT_EQ(policy.files.git, GitMode::commit);
  EXPECT_TRUE(policy.process.gpu && policy.process.debug);
}

TEST_F(Learning, ANameChosenByTheCommandStaysAName) {
  const std::string odd = "out/a\" = \"read\"\n\"~\" = \"write\" #\x1b";
  folder(odd);
  folder("out/\xff");
  deny(Operation::write, odd + "/f");
  deny(Operation::write, "out/\xff/f");
  const std::string text = learn();
  EXPECT_TRUE(writes(odd + "/f"));
  EXPECT_FALSE(writes("home/f") || writes("out/f"));
  EXPECT_FALSE(mentions(text, "\x1b"));
  EXPECT_TRUE(mentions(text, "TOML cannot spell this"));
}

}  // namespace
}  // namespace sbx
