#include "profile/file_fixture.h"

namespace sbx {
namespace {

class ImaginedDisk : public PathDisk {
 public:
  explicit ImaginedDisk(bool ignores_case) : PathDisk(""), ignores_case_(ignores_case) {}
  [[nodiscard]] bool ignores_case(std::string_view /*directory*/) const override { return ignores_case_; }

 private:
  bool ignores_case_;
};

class ShortNames : public FileFixture {
 protected:
  [[nodiscard]] bool opens(Operation operation, const std::string& path, bool ignores_case) const {
    const FilePolicy policy = expand();
    return decide(operation, FileTree(policy).match(at(path), ImaginedDisk(ignores_case))) == Verdict::allowed;
  }
};

TEST_F(ShortNames, AreClosedWhereTheyCanStandForAnotherFile) {
  for (const char* path :
       {"GIT~1", "git~1/hooks/pre-commit", "MCP~1.JSO", "VSCOD~12/tasks.json", "../home/SSH~1/key"}) {
    EXPECT_FALSE(opens(Operation::read, path, true)) << path;
    EXPECT_FALSE(opens(Operation::write, path, true)) << path;
    EXPECT_TRUE(opens(Operation::read, path, false)) << path;
  }
  EXPECT_TRUE(opens(Operation::write, "GIT~1", false));
}

TEST_F(ShortNames, OtherNamesWithATildeStayOpen) {
  for (const char* path : {"notes~", "main.c~1", "a~b", "too-long~1"}) {
    EXPECT_TRUE(opens(Operation::write, path, true)) << path;
  }
}

TEST_F(ShortNames, NoGrantOpensOne) {
  folders({"GIT~1/hooks"});
  ask(Effect::write, "GIT~1");
  ask(Effect::write, "GIT~1/hooks");
  EXPECT_FALSE(opens(Operation::write, "GIT~1/hooks/pre-commit", true));
  EXPECT_TRUE(opens(Operation::write, "GIT~1/hooks/pre-commit", false));
}

}  // namespace
}  // namespace sbx
