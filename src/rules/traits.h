#pragma once

#include <cstdint>

namespace sbx {

// A set of these selects the rows of the tables of trapped and of refused calls.
using Traits = uint32_t;

namespace trait {
// What goes to the supervisor.
constexpr Traits supervised = 1U << 0U;
constexpr Traits trap_changes = 1U << 1U;
constexpr Traits trap_listings = 1U << 2U;  // and error messages: both because paths are hidden
constexpr Traits trap_reads = 1U << 3U;
constexpr Traits trap_signals = 1U << 4U;
constexpr Traits trap_kill = 1U << 5U;
constexpr Traits trap_ipc = 1U << 6U;
constexpr Traits trap_exec = 1U << 7U;
constexpr Traits trap_forks = 1U << 8U;
constexpr Traits trap_datagrams = 1U << 24U;
// What the policy takes away.
constexpr Traits offline = 1U << 9U;
constexpr Traits no_debug = 1U << 10U;
constexpr Traits no_netlink = 1U << 11U;
// What is refused because nothing could tell its good uses from its bad ones.
constexpr Traits no_ip_sockets = 1U << 12U;
constexpr Traits no_unix_sockets = 1U << 13U;
constexpr Traits no_ipc = 1U << 14U;
constexpr Traits no_truncation = 1U << 15U;
constexpr Traits no_group_signals = 1U << 16U;
constexpr Traits no_other_pids = 1U << 17U;
}  // namespace trait

}  // namespace sbx
