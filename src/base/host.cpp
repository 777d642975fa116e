#include "base/host.h"

#include <climits>

#include "base/failure.h"
#include "base/fd.h"
#include "base/shortage.h"

namespace sbx {
namespace {

landlock::Handled defined_at(int abi) {
  const auto since = [abi](int first, uint64_t bits) { return abi >= first ? bits : 0; };
  return {
      .files = since(1, landlock::refer - 1) | since(2, landlock::refer) | since(3, landlock::truncate) |
               since(5, landlock::ioctl_dev) | since(9, landlock::resolve_unix),
      .network =
          since(4, landlock::bind_tcp | landlock::connect_tcp) | since(10, landlock::bind_udp | landlock::send_udp),
      .scopes = since(6, landlock::scope_abstract_sockets | landlock::scope_signals),
  };
}

bool accepts(const landlock::Handled& handled) {
  const Fd ruleset(::syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0));
  if (!ruleset && is_shortage(errno)) check(-1, "make a Landlock ruleset");
  return static_cast<bool>(ruleset);
}

landlock::Handled accepted_bits(landlock::Handled claimed) {
  if (accepts(claimed)) return claimed;
  for (const auto field : {&landlock::Handled::files, &landlock::Handled::network, &landlock::Handled::scopes}) {
    for (uint64_t bit = 1; bit <= claimed.*field; bit <<= 1U) {
      landlock::Handled alone;
      alone.*field = bit;
      if (!accepts(alone)) claimed.*field &= ~bit;
    }
  }
  return claimed;
}

LandlockSupport probe_landlock() {
  const long version = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, landlock::query_version);
  if (version < 0) return {.error = errno};
  const int abi = std::min(static_cast<int>(version), landlock_abi_limit());
  const landlock::Handled handles = accepted_bits(defined_at(abi));
  const uint64_t first_rights = defined_at(1).files;
  if ((handles.files & first_rights) != first_rights) return {.error = EOPNOTSUPP};
  return {abi, handles};
}

}  // namespace

[[gnu::weak]] int landlock_abi_limit() { return INT_MAX; }

Host probe_host() { return {.landlock = probe_landlock()}; }

void Host::add_obstacle(const Obstacle& obstacle) {
  std::string& reason = obstacle.to == Obstacle::To::namespaces ? why_no_namespaces
                        : obstacle.to == Obstacle::To::own_proc ? why_no_own_proc
                                                                : why_no_supervisor;
  if (!reason.empty()) throw Failure(obstacle.reason);  // it was not relied on, so trying again would not help
  reason = obstacle.reason;
}

}  // namespace sbx
