#include "base/files.h"

#include <gtest/gtest.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <thread>

namespace sbx {
namespace {

// For the calling thread only.
bool refuse_openat2() {
  std::array<sock_filter, 4> code{{{BPF_LD | BPF_W | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)},
                                   {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, SYS_openat2},
                                   {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | ENOSYS},
                                   {BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW}}};
  const sock_fprog filter{code.size(), code.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

void expect_no_link_followed(const std::string& top) {
  EXPECT_TRUE(open_without_links(AT_FDCWD, top + "/folder/file", O_RDONLY));
  EXPECT_TRUE(open_without_links(AT_FDCWD, top + "/to-file", O_PATH | O_NOFOLLOW));
  for (const char* const path : {"/to-folder/file", "/to-file"}) {
    EXPECT_TRUE(open_at(AT_FDCWD, top + path, O_RDONLY)) << path;
    EXPECT_FALSE(open_without_links(AT_FDCWD, top + path, O_RDONLY)) << path;
    EXPECT_FALSE(open_without_links(AT_FDCWD, top + path, O_PATH)) << path;
  }
}

TEST(OpenWithoutLinks, FollowsNoneWithOrWithoutOpenat2) {
  std::string top = std::filesystem::canonical(testing::TempDir()) / "sbx-test.XXXXXX";
  ASSERT_NE(::mkdtemp(top.data()), nullptr);
  std::filesystem::create_directory(top + "/folder");
  std::ofstream(top + "/folder/file") << "text";
  std::filesystem::create_symlink("folder", top + "/to-folder");
  std::filesystem::create_symlink("folder/file", top + "/to-file");

  expect_no_link_followed(top);
  std::thread([&] {
    ASSERT_TRUE(refuse_openat2());
    expect_no_link_followed(top);
  }).join();
  std::filesystem::remove_all(top);
}

}  // namespace
}  // namespace sbx
