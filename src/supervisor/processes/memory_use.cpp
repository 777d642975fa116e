#include "supervisor/processes/memory_use.h"

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"

namespace sbx {
namespace {

// The sum of those lines of a /proc file, which are in kB. Nothing if it has none of them.
std::optional<uint64_t> sum_of(const std::string& path, std::initializer_list<std::string_view> keys) {
  const std::string text = read_file(AT_FDCWD, path, 1 << 20).value_or({});
  std::optional<uint64_t> bytes;
  for (const std::string_view line : split(text, '\n')) {
    const size_t colon = line.find(':');
    if (!contains(keys, line.substr(0, colon))) continue;
    const size_t digits = std::min(line.find_first_of("0123456789", colon), line.size());
    bytes =
        bytes.value_or(0) + 1024 * parse_number<uint64_t>(line.substr(digits, line.rfind(' ') - digits)).value_or(0);
  }
  return bytes;
}

struct Holder {
  std::string folder;  // in /proc
  uint64_t at_most = 0;
};

// Once a process's first thread has ended, only the others show its memory.
Holder look_at(pid_t pid) {
  const auto resident = [](const std::string& folder) {
    return sum_of(folder + "/status", {"RssAnon", "RssShmem", "VmSwap"});
  };
  const std::string own = process_path(pid, ".");
  if (const std::optional<uint64_t> bytes = resident(own)) return {own, *bytes};
  for (const DirectoryEntry& thread : list_directory(AT_FDCWD, own + "/task").value_or({})) {
    const std::string folder = own + "/task/" + thread.name;
    if (const std::optional<uint64_t> bytes = resident(folder)) return {folder, *bytes};
  }
  return {own, 0};
}

bool sample_exceeds(uint64_t bytes) {
  std::vector<Holder> holders;
  uint64_t total = 0;
  for (const pid_t pid : descendants_of(::getpid())) total += holders.emplace_back(look_at(pid)).at_most;
  // That sum is cheap, but counts a page once for each process that shares it. The true share takes a walk of the
  // page tables, so it is asked for only while it can change the verdict.
  for (const Holder& holder : holders) {
    if (total <= bytes) break;
    const std::optional<uint64_t> share = sum_of(holder.folder + "/smaps_rollup", {"Pss_Anon", "Pss_Shmem", "SwapPss"});
    total = total - holder.at_most + share.value_or(holder.at_most);
  }
  return total > bytes;
}

}  // namespace

bool descendants_use_more_than(uint64_t bytes) {
  if (!sample_exceeds(bytes)) return false;
  // Between vfork and exec, a child shows all of its parent's memory as its own.
  ::usleep(10'000);
  return sample_exceeds(bytes);
}

}  // namespace sbx
