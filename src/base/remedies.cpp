#include "base/files.h"
#include "base/host.h"
#include "base/text.h"

namespace sbx {
namespace {

std::optional<int> setting(const std::string& name) {
  const std::string text = read_file(AT_FDCWD, "/proc/sys/" + name, 64).value_or({});
  return parse_number<int>(std::string_view(text).substr(0, text.find('\n')));
}

bool in_container() { return stat_at(AT_FDCWD, "/.dockerenv") || stat_at(AT_FDCWD, "/run/.containerenv"); }

}  // namespace

std::string landlock_remedy(const Host& host) {
  if (host.landlock.error == EOPNOTSUPP) return "add landlock to the kernel's lsm= boot parameter";
  return "use Linux 5.13 or later with CONFIG_SECURITY_LANDLOCK and, in a container, a seccomp profile that allows "
         "the landlock_* calls (Docker 23 or later)";
}

std::string namespace_remedy() {
  if (setting("kernel/unprivileged_userns_clone") == 0) return "run sysctl kernel.unprivileged_userns_clone=1";
  if (setting("user/max_user_namespaces") == 0) return "run sysctl user.max_user_namespaces=15000";
  const std::string container_flags = "--security-opt seccomp=unconfined --security-opt apparmor=unconfined";
  if (in_container()) return "start the container with " + container_flags;
  if (setting("kernel/apparmor_restrict_unprivileged_userns") == 1) {
    return "load the AppArmor profile that ships with sbx, or run "
           "sysctl kernel.apparmor_restrict_unprivileged_userns=0";
  }
  return "let this process make user namespaces and mount in them; in a container that takes " + container_flags;
}

std::string supervisor_remedy() {
  if (setting("kernel/yama/ptrace_scope") >= 2) return "run sysctl kernel.yama.ptrace_scope=1 (from 3, reboot)";
  return "run sbx outside any other seccomp supervisor; on WSL, set networkingMode=nat in .wslconfig";
}

}  // namespace sbx
