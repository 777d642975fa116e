#include "cli/self_test.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "base/files.h"
#include "base/ip_address.h"
#include "base/path.h"
#include "monitor/launch.h"
#include "monitor/scratch.h"
#include "profile/options.h"

namespace sbx::cli {
namespace {

enum Complaint : uint8_t { cannot_read_workspace = 1, cannot_write_workspace = 2, read_secret = 4, is_done = 64 };

std::string loopback_address(uint16_t port) { return IpAddress::of(AF_INET6, &in6addr_any, port).raw(AF_INET); }

bool touch(const std::string& path) { return static_cast<bool>(open_at(AT_FDCWD, path, O_WRONLY | O_CREAT, 0600)); }

// A file with no name tests the workspace's file system and leaves nothing in it.
bool takes_new_files(const std::string& directory) {
  return static_cast<bool>(open_at(AT_FDCWD, directory, O_TMPFILE | O_WRONLY, 0600));
}

}  // namespace

int act_in_self_test(const Strings& arguments) {
  if (arguments.size() != 4) throw Failure(std::string(self_test_flag) + " is for sbx's own use");
  const std::string& folder = arguments[1];
  const std::string& workspace = arguments[2];
  touch(folder + "/open/new");
  touch(folder + "/new");
  const Fd socket(::socket(AF_INET, SOCK_STREAM, 0));
  const std::string address = loopback_address(parse_number<uint16_t>(arguments[3]).value_or(0));
  std::ignore = ::connect(socket.get(), reinterpret_cast<const sockaddr*>(address.data()), address.size());
  return is_done | (list_directory(AT_FDCWD, workspace) ? 0 : cannot_read_workspace) |
         (takes_new_files(workspace) ? 0 : cannot_write_workspace) |
         (read_file(AT_FDCWD, folder + "/secret", 1) ? read_secret : 0);
}

std::vector<SelfTest> run_self_tests(const std::string& workspace) {
  const Environment environment = own_environment();
  const std::string folder = load_bare_policy({"--profile", "read-only"}, environment).places.private_tmp;
  const Scratch scratch({.private_tmp = folder});
  check(::mkdir((folder + "/open").c_str(), S_IRWXU), "prepare the self-test");
  check(touch(folder + "/secret") ? 0 : -1, "prepare the self-test");
  const Fd listener(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const std::string address = IpAddress::parse(loopback_address(0))->as_destination().raw(AF_INET);
  const bool listens = ::bind(listener.get(), reinterpret_cast<const sockaddr*>(address.data()), address.size()) == 0 &&
                       ::listen(listener.get(), 1) == 0;
  const uint16_t port = IpAddress::bound_to(listener.get()).value_or({}).port;

  // A workspace that holds the test's own folder, such as "/", is not made writable.
  Strings flags{"--profile", "read-only", "--write", folder + "/open", "--deny", folder + "/secret"};
  const bool tests_writing = !is_within(folder, workspace) && takes_new_files(workspace);
  if (tests_writing) flags.insert(flags.end(), {"--write", workspace});
  Policy policy = load_bare_policy(flags, environment);
  policy.mechanisms.best_effort = true;
  const Strings command{
      installation_root() + "/bin/sbx", "doctor", std::string(self_test_flag), folder, workspace, std::to_string(port)};
  const int status = launch(policy, command, environment).exit_code;
  if ((status & ~(cannot_read_workspace | cannot_write_workspace | read_secret)) != is_done) {
    return {{"self-test", "it ended with status " + std::to_string(status)}};
  }

  const auto unless = [](bool passed, const char* problem) { return std::string(passed ? "" : problem); };
  pollfd contact{listener.get(), POLLIN, 0};
  std::vector<SelfTest> tests{
      {"a granted write lands", unless(static_cast<bool>(stat_at(AT_FDCWD, folder + "/open/new")), "it was refused")},
      {"a write outside is refused", unless(!stat_at(AT_FDCWD, folder + "/new"), "it landed")},
      {"a hidden file is refused", unless((status & read_secret) == 0, "it was read"), "", false},
  };
  if (listens) tests.push_back({"a connection is refused", unless(::poll(&contact, 1, 0) == 0, "it arrived")});
  const int complaints = cannot_read_workspace | (tests_writing ? cannot_write_workspace : 0);
  tests.push_back({"grants work on the workspace's file system",
                   unless((status & complaints) == 0, "access was refused"),
                   "move the workspace to a Linux file system, out of any shared folder or Windows drive", false});
  return tests;
}

}  // namespace sbx::cli
