#include "monitor/live/deputy.h"

#include "policy_fixture.h"

namespace sbx {
namespace {

using Verb = FileCall::Verb;

class DeputyOfASupervisor : public PolicyFixture {
 protected:
  void SetUp() override {
    PolicyFixture::SetUp();
    file("out/file", "granted");
    file("home/secret", "secret");
    file("beside/file", "read-only");
    folder("slot");
    std::filesystem::create_symlink(at("home/secret"), at("out/link"));
    flag("write", at("out"));
    policy = load();
    limits.journal_slot = at("slot");
  }

  // Whether it was made.
  bool makes(FileCall call, const Strings& paths) {
    std::vector<Fd> descriptors;
    for (const std::string& path : paths) descriptors.push_back(std::move(*open_at(AT_FDCWD, at(path), O_PATH)));
    call.umask = ::umask(0);
    ::umask(call.umask);
    const std::optional<Result<Fd>> result = Deputy(policy, limits).carry_out(call, descriptors);
    return result && *result;
  }

  Policy policy;
  Deputy::Limits limits;
};

TEST_F(DeputyOfASupervisor, OpensOnlyWhatThePolicyGrants) {
  EXPECT_TRUE(makes({Verb::open, "file", {}, O_RDWR}, {"out"}));
  EXPECT_TRUE(makes({Verb::open, "", {}, O_RDONLY}, {"beside/file"}));
  for (const int flags : {O_WRONLY, O_RDWR, O_ACCMODE, O_RDONLY | O_TRUNC}) {
    EXPECT_FALSE(makes({Verb::open, "", {}, flags}, {"beside/file"})) << flags;
  }
  EXPECT_FALSE(makes({Verb::open, "new", {}, O_CREAT}, {"beside"}));
  EXPECT_FALSE(makes({Verb::open, "", {}, O_TMPFILE | O_WRONLY}, {"beside"}));
  EXPECT_FALSE(makes({Verb::open, "", {}, O_RDONLY}, {"home/secret"}));
  EXPECT_FALSE(makes({Verb::open, "environ", {}, O_RDONLY}, {"/proc/self"}));
}

TEST_F(DeputyOfASupervisor, TakesOneNameAndFollowsNoLink) {
  for (const std::string name : {"link", "link/", "../home/secret", "..", "."}) {
    EXPECT_FALSE(makes({Verb::open, name, {}, O_RDONLY}, {"out"})) << name;
  }
  EXPECT_FALSE(makes({Verb::make_directory, "../made"}, {"out"}));
  EXPECT_FALSE(makes({Verb::rename, "taken", "../home/secret"}, {"out", "out"}));
  EXPECT_TRUE(makes({Verb::make_directory, "made/"}, {"out"}));
}

TEST_F(DeputyOfASupervisor, MovesAndLinksOnlyWhatIsWritable) {
  EXPECT_FALSE(makes({Verb::link, "taken"}, {"out", "beside/file"}));
  EXPECT_FALSE(makes({Verb::link, "taken"}, {"slot", "home/secret"}));
  EXPECT_FALSE(makes({Verb::link, "given"}, {"beside", "out/file"}));
  EXPECT_FALSE(makes({Verb::rename, "taken", "secret"}, {"out", "home"}));
  EXPECT_FALSE(makes({Verb::rename, "given", "file"}, {"slot", "out"}));
  EXPECT_FALSE(makes({Verb::remove, "file"}, {"beside"}));
  EXPECT_FALSE(makes({Verb::rename, "moved", "file"}, {"out"}));
  EXPECT_TRUE(makes({Verb::link, "kept"}, {"slot", "out/file"}));
  EXPECT_TRUE(makes({Verb::rename, "moved", "file"}, {"w", "out"}));
}

TEST_F(DeputyOfASupervisor, KeepsToThePathsOfOneAnswer) {
  limits.paths = {at("out/approved")};
  EXPECT_FALSE(makes({Verb::make_directory, "other"}, {"out"}));
  EXPECT_FALSE(makes({Verb::open, "file", {}, O_RDONLY}, {"out"}));
  EXPECT_TRUE(makes({Verb::make_directory, "approved"}, {"out"}));
}

}  // namespace
}  // namespace sbx
