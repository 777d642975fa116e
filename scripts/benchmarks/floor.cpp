// The least that a sandbox of sbx's design can cost, for the benchmarks to compare with. It confines nothing.
// It has sbx's filter, its three processes and the Landlock rules that a hole in the home takes. Its supervisor has no
// policy: it opens and injects the files that sbx's must, and hands every other call straight back.
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <array>
#include <thread>

#include "base/channel.h"
#include "base/environment.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "plan/filter.h"
#include "shim/execute.h"
#include "shim/ruleset.h"

namespace sbx {
namespace {

Fd home_ruleset() {
  Ruleset ruleset{{.files = landlock::reading}, {{"/", landlock::reading}}};
  const std::string config = value_of(own_environment(), "HOME") + "/.config";
  for (std::string folder = config; folder != "/"; folder = std::string(parent_path(folder))) {
    Grant& siblings = ruleset.grants.emplace_back(Grant{folder, landlock::read_file});
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, folder).value_or({})) {
      siblings.entries.push_back(entry.name);
    }
  }
  return shim::build_ruleset(ruleset);
}

// False if the kernel is to make the call.
bool inject_file(int listener, const seccomp_notif& call, bool opens_all) {
  const auto [directory, address, flags, mode, unused, unused_too] = call.data.args;
  if (call.data.nr != SYS_openat || (!opens_all && (flags & O_CREAT) == 0)) return false;
  std::array<char, 256> path{};  // enough for the benchmarks' files
  const iovec here{path.data(), path.size() - 1};
  const iovec there{reinterpret_cast<void*>(address), here.iov_len};  // NOLINT(performance-no-int-to-ptr)
  const auto thread = static_cast<pid_t>(call.pid);
  if (::process_vm_readv(thread, &here, 1, &there, 1, 0) < 0) return false;
  const auto start = static_cast<int>(directory);
  const std::string base = process_path(thread, start == AT_FDCWD ? "cwd/" : "fd/" + std::to_string(start) + '/');
  const Result<Fd> file = open_at(AT_FDCWD, (path[0] == '/' ? "" : base) + path.data(), static_cast<int>(flags), mode);
  if (!file) return false;
  const seccomp_notif_addfd request{call.id, SECCOMP_ADDFD_FLAG_SEND, static_cast<uint32_t>(file->get()), 0,
                                    static_cast<uint32_t>(flags & O_CLOEXEC)};
  return ::ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &request) >= 0;
}

void serve(int listener, bool opens_all) {
  ::ioctl(listener, seccomp::set_listener_flags, seccomp::sync_wake_up);
  for (seccomp_notif call{}; true; call = {}) {
    if (::ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) {
      pollfd state{listener, 0, 0};
      if (::poll(&state, 1, 0) > 0) return;
    } else if (!inject_file(listener, call, opens_all)) {
      seccomp_notif_resp proceed{.id = call.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
      ::ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &proceed);
    }
  }
}

[[noreturn]] void end_with(pid_t child) {
  int status = 0;
  check(::waitpid(child, &status, 0), "wait");
  ::_exit(WIFEXITED(status) ? WEXITSTATUS(status) : 1);
}

[[noreturn]] void run(const std::string& mode, const Strings& command) {
  if (const pid_t supervisor = check(::fork(), "fork"); supervisor != 0) end_with(supervisor);
  const auto [mine, commands] = Channel::make_pair();
  const bool opens_all = mode == "reads";
  if (const pid_t child = check(::fork(), "fork"); child != 0) {
    const Message handed = mine.receive().value_or(Message{});
    if (!handed.descriptors.empty()) std::thread(serve, handed.descriptors.front().get(), opens_all).detach();
    end_with(child);
  }
  const Traits supervised = trait::supervised | trait::trap_changes | trait::trap_listings;
  const bool is_supervised = mode != "nothing";
  Filter filter = filter_for(trait::offline | (is_supervised ? supervised : 0) | (opens_all ? trait::trap_reads : 0));
  const shim::Applied applied =
      shim::confine({0, home_ruleset().get(), {static_cast<uint16_t>(filter.size()), filter.data()}, is_supervised});
  commands.send(0, {}, applied.listener >= 0 ? std::vector{applied.listener} : std::vector<int>{});
  if (applied.error != 0) throw Failure(shim::describe(applied));
  shim::execute(command, assignments(own_environment()));
}

}  // namespace
}  // namespace sbx

int main(int count, char** arguments) {
  try {
    const sbx::Strings words(arguments, arguments + count);
    if (words.size() < 3 || !sbx::contains(sbx::Strings{"nothing", "changes", "reads"}, words[1])) {
      throw sbx::Failure("usage: floor WHAT_IS_TRAPPED COMMAND..., where the first is nothing, changes or reads");
    }
    sbx::run(words[1], {words.begin() + 2, words.end()});
  } catch (const std::exception& error) {
    sbx::say(error);
    return 1;
  }
}
