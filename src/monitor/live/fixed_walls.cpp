#include "monitor/live/fixed_walls.h"

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "monitor/live/deputy.h"

namespace sbx {
namespace {

void compare_files(const Layout& first, const Supervision& work, const Layout& wanted, Strings& sentences) {
  const bool traps_reads = (work.traits & trait::trap_reads) != 0;
  for (const FileRule* grant : wanted.readable) {
    const Effect had = first.match(grant->path).effect();
    if (had == grant->effect || had == Effect::write || grant->source == RuleSource::gpu) continue;
    const std::string path = shell_quote(grant->path);
    // Around a hidden path, Landlock's rules name only the entries that were there.
    const auto lies_in_it = [&](const FileRule* hole) { return is_within(hole->path, grant->path); };
    if (is_beyond_deputies(grant->path)) {
      sentences.push_back("a running sandbox cannot be given " + path);
    } else if (had == Effect::none && !traps_reads) {
      sentences.push_back("files in " + path + " cannot be read or run, as the kernel decides this sandbox's reads");
    } else if (had == Effect::none && work.landlock_files != 0 &&
               (stat_at(AT_FDCWD, grant->path).value_or({}).st_mode & S_IXUSR) != 0) {
      sentences.push_back("programs in " + path + " cannot be run");
    } else if (!traps_reads && std::ranges::any_of(first.holes, lies_in_it)) {
      sentences.push_back("new files in " + path + " may not be readable");
    }
  }
  for (const FileRule* grant : first.readable) {
    if (!traps_reads && wanted.match(grant->path).effect() == Effect::none) {
      sentences.push_back(shell_quote(grant->path) + " can still be read, as the kernel decides this sandbox's reads");
    }
  }
}

bool reaches_more_of_host(const NetworkPolicy& network) {
  const auto is_abstract = [](const std::string& name) { return name.starts_with('@'); };
  return network.enabled || network.loopback == Loopback::host || !network.allow_ports.empty() ||
         !network.listen_ports.empty() || std::ranges::any_of(network.allow_sockets, is_abstract);
}

}  // namespace

Strings what_fixed_walls_prevent(const Policy& first, const Supervision& work, const Policy& wanted) {
  Strings sentences;
  compare_files(Layout(first), work, Layout(wanted), sentences);
  if (work.own_network() && reaches_more_of_host(wanted.network)) {
    sentences.emplace_back("the host's network cannot be reached from this sandbox's network namespace");
  }
  if (first.network.enabled && !wanted.network.enabled) {
    sentences.emplace_back("the network cannot be fully closed in a sandbox that started with it open");
  }
  const ProcessPolicy &had = first.process, &features = wanted.process;
  if (had.debug != features.debug || had.gpu != features.gpu || had.host_ipc != features.host_ipc) {
    sentences.emplace_back("the features of a running sandbox cannot change");
  }
  return sentences;
}

}  // namespace sbx
