#include "profile/files/mount_aliases.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

Strings aliases_of(const std::vector<FileRule>& rules, const std::string& more_mounts) {
  Strings paths;
  for (const FileRule& rule : restrictions_under_aliases(rules, "1 0 8:1 / / rw - ext4 a rw\n" + more_mounts)) {
    paths.push_back(rule.path);
  }
  return paths;
}

TEST(MountAliases, ARestrictionHoldsUnderEveryNameOfItsPath) {
  const std::vector<FileRule> hidden{{.path = "/home/me/.ssh"}};
  EXPECT_EQ(aliases_of(hidden, "2 1 8:1 / /mnt/whole rw\n3 1 8:1 /home /my\\040homes rw\n"),
            (Strings{"/mnt/whole/home/me/.ssh", "/my homes/me/.ssh"}));
  EXPECT_EQ(aliases_of(hidden, "2 1 8:1 /var/home /home rw\n"), Strings{"/var/home/me/.ssh"});
}

TEST(MountAliases, AMountOfAPartIsRestrictedUnlessThatPartIsGranted) {
  const std::string part = "2 1 8:1 /data/sub /sub rw\n";
  EXPECT_EQ(aliases_of({{.path = "/data"}}, part), Strings{"/sub"});
  EXPECT_EQ(aliases_of({{.path = "/data", .effect = Effect::protect}}, part), Strings{"/sub"});
  EXPECT_EQ(aliases_of({{.path = "/data"}, {.path = "/data/sub", .effect = Effect::read}}, part), Strings{});
  EXPECT_EQ(aliases_of({{.path = "/data"}, {.path = "/sub", .effect = Effect::write}}, part), Strings{});
  EXPECT_EQ(aliases_of({{.path = "/"}}, part), Strings{});
}

TEST(MountAliases, OtherFilesAreLeftAlone) {
  const std::vector<FileRule> hidden{{.path = "/home/me/.ssh"}};
  EXPECT_EQ(aliases_of(hidden, "2 1 8:2 / /mnt rw\n3 1 8:1 /homework /srv rw\n"), Strings{});
  EXPECT_EQ(aliases_of(hidden, "2 1 8:1 / /mnt rw\n3 2 0:9 / /mnt/home rw\n"), Strings{});
}

TEST(MountAliases, NeitherAGrantNorARuleThatWasTakenBackSpreads) {
  EXPECT_EQ(aliases_of({{.path = "/a"}, {.path = "/a", .effect = Effect::write, .layer = 1}}, "2 1 8:1 / /mnt rw\n"),
            Strings{});
}

}  // namespace
}  // namespace sbx
