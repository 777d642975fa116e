#include "supervisor/file_guard.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/notes.h"
#include "supervisor/place_disk.h"

namespace sbx {
namespace {

bool is_on_procfs(const Place& place) {
  struct statfs system {};
  return place.file && major(place.info.st_dev) == 0 &&
         (::fstatfs(place.file.get(), &system) < 0 || system.f_type == PROC_SUPER_MAGIC);
}

}  // namespace

FileGuard::FileGuard(const Policy& policy, Surroundings& around, const Channel& monitor)
    : terminals(policy.files, around.inherits_terminal),
      repositories(around.state.get(), monitor),
      folders(std::move(around.new_folders)),
      locks(around.state.get()),
      policy_(policy),
      around_(around),
      monitor_(monitor),
      tree_(around.tree) {
  for (int stream = 0; stream <= 2; ++stream) {
    const int flags = ::fcntl(stream, F_GETFL);
    const Result<struct stat> info = stat_at(stream);
    if (flags >= 0 && (flags & O_PATH) == 0 && info && !S_ISDIR(info->st_mode)) {
      streams_.at(stream) = {*info, flags & O_ACCMODE};
    }
  }
}

const FileTree& FileGuard::tree() {
  if (!tree_) tree_ = std::make_shared<FileTree>(policy_.files);
  return *tree_;
}

Result<Place> FileGuard::entry(Call& call, int directory, uint64_t path) {
  const Result<std::string> text = call.text(path, PATH_MAX);
  if (!text) return text.error();
  Lookup lookup(call);
  if (const Status found = lookup.to_entry(directory, *text); !found) {
    return explain(found.error(), lookup, Operation::change);
  }
  return std::move(lookup.place);
}

Result<Place> FileGuard::file(Call& call, int directory, uint64_t path, int flags) {
  const Result<std::string> text = call.text(path, PATH_MAX);
  if (!text) return text.error();
  Lookup lookup(call);
  const bool is_descriptor = text->empty() && (flags & AT_EMPTY_PATH) != 0;
  Status found = is_descriptor ? lookup.to_descriptor(directory) : lookup.to_entry(directory, *text);
  if (found && !is_descriptor) found = lookup.to_file((flags & AT_SYMLINK_NOFOLLOW) != 0 ? Follow::no : Follow::yes);
  if (!found) return explain(found.error(), lookup, Operation::change);
  return std::move(lookup.place);
}

Errno FileGuard::explain(Errno error, const Lookup& lookup, Operation operation) {
  if (!around_.host_root || (error.code != ENOENT && error.code != EACCES)) return error;
  const std::string path = lookup.heading();
  if (!path.starts_with('/') || (only_reads(operation) && !policy_.mechanisms.trace)) return error;
  const Standing found = tree().standing(path, PathDisk(policy_.places.state));
  if (decide(operation, found) != Verdict::hidden) return error;
  const std::string_view needed = only_reads(operation) || lookup.is_missing() ? path : parent_path(path);
  return stat_at(around_.host_root.get(), "." + std::string(needed)) ? report(operation, path, found) : error;
}

Standing FileGuard::standing(const Place& place, Operation operation) {
  if (place.is_nameless()) return {};
  const auto look = [&] {
    return tree().standing(place.path, PlaceDisk(place, repositories, folders, locks), operation);
  };
  Standing found = look();
  // A folder that cannot be searched may hold anything, so everything beneath it seems protected. Yet a descriptor
  // that was opened before still works.
  const bool seems_protected = !only_reads(operation) && (found.protection != nullptr || found.git != GitPart::outside);
  if (!seems_protected || !stat_at(AT_FDCWD, place.path).failed_with(EACCES)) return found;
  const std::vector<ClosedFolder> opened = open_the_way(place.path);
  if (!opened.empty()) found = look();
  for (const auto& [folder, mode] : opened) ::chmod(descriptor_path(folder.get()).c_str(), mode);
  return found;
}

// Only folders whose mode the command could change itself.
std::vector<FileGuard::ClosedFolder> FileGuard::open_the_way(const std::string& path) {
  std::vector<ClosedFolder> opened;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string above = path.substr(0, end);
    Result<Fd> folder = open_without_links(AT_FDCWD, above, O_PATH | O_DIRECTORY);
    const Result<struct stat> info = folder ? stat_at(folder->get()) : folder.error();
    if (!info) break;
    if ((info->st_mode & S_IXUSR) != 0) continue;
    if (decide(Operation::change, standing_at(above, Operation::change)) != Verdict::allowed) break;
    if (::chmod(descriptor_path(folder->get()).c_str(), info->st_mode | S_IXUSR) < 0) break;
    opened.push_back({std::move(*folder), info->st_mode});
  }
  return opened;
}

Standing FileGuard::standing_at(const std::string& path, Operation operation) {
  return tree().standing(path, PathDisk(policy_.places.state), operation);
}

bool FileGuard::may_be_on_the_way(std::string_view name) {
  if (!names_on_the_way_) names_on_the_way_ = tree().names_on_the_way();
  const std::string fold = folded(name);  // empty for "." and ".."
  return fold.empty() || names_on_the_way_->contains(fold);
}

bool FileGuard::is_own_stream(Operation operation, const Place& place) const {
  if (operation != Operation::read && operation != Operation::write) return false;
  const int needed = operation == Operation::read ? O_RDONLY : O_WRONLY;
  return std::ranges::any_of(streams_, [&](const Stream& stream) {
    return same_file(stream.info, place.info) && (stream.mode == needed || stream.mode == O_RDWR);
  });
}

// The kernel would judge these by the supervisor's rights, which reach further than the command's.
std::optional<bool> FileGuard::judge_process_file(Operation operation, const Place& place) const {
  if (!is_on_procfs(place)) return std::nullopt;
  if (!is_within(place.path, "/proc")) return false;
  const pid_t pid = process_of(place.path);
  if (pid == 0) return std::nullopt;
  const std::string_view name = base_name(place.path);
  if (is_in_sandbox(pid)) {
    constexpr auto own_settings = std::to_array<std::string_view>({"comm", "oom_score_adj", "coredump_filter"});
    if (operation == Operation::write && name == "mem") return policy_.process.debug;
    if (operation == Operation::write && contains(own_settings, name)) return true;
    return std::nullopt;
  }
  constexpr auto public_files =
      std::to_array<std::string_view>({"stat", "statm", "status", "cmdline", "comm", "cgroup", "limits", "task",
                                       "children", "mounts", "mountinfo", "oom_score", "oom_score_adj", "wchan"});
  const bool is_public = contains(public_files, name) || (S_ISDIR(place.info.st_mode) && parse_number<int>(name));
  if (policy_.process.hide_others || !only_reads(operation) || !is_public) return false;
  return std::nullopt;
}

bool FileGuard::allows(Operation operation, const Place& place, const Standing& standing) {
  if (locks.gave_up()) return false;
  if (place.file) {
    const Operation like = operation == Operation::touch ? Operation::write : operation;
    if (place.is_nameless()) return operation <= Operation::change;
    if (is_own_stream(like, place) || (operation <= Operation::change && terminals.owns(place.info))) return true;
    if (operation <= Operation::write && Terminals::is_multiplexer(place.info)) return true;  // under any name
    if (const std::optional<bool> verdict = judge_process_file(like, place)) return *verdict;
  }
  if (decide(operation, standing) != Verdict::allowed) return false;
  return only_reads(operation) || !standing.is(PathKind::shared_memory) || around_.work.own_mounts ||
         shared_memory.owns(standing.access->path, place);
}

Result<Standing> FileGuard::permit(Operation operation, const Place& place) {
  Standing found = standing(place, operation);
  if (allows(operation, place, found)) return found;
  return place.is_nameless() ? Errno{EACCES} : report(operation, place.path, found);
}

Errno FileGuard::report(Operation operation, const std::string& path, const Standing& standing) {
  if (only_reads(operation) && !policy_.mechanisms.trace) return Errno{EACCES};
  if (locks.gave_up()) return refuse({"write", path, "another sandbox is stopped in the middle of changing it"});
  // What a tool gets by without would crowd out the denial that matters.
  const auto matches = [&](const std::string& pattern) { return matches_wildcard(pattern, path); };
  if (operation != Operation::remove && !policy_.mechanisms.trace &&
      std::ranges::any_of(policy_.files.harmless_writes, matches)) {
    return Errno{EACCES};
  }
  Denial denial = describe(operation, path, standing, policy_.files, around_.host_root.get());
  if (decide(operation, standing) == Verdict::allowed) denial.rule = "it belongs to a process outside the sandbox";
  return refuse(std::move(denial));
}

Errno FileGuard::refuse(Denial denial) {
  denial.target.resize(std::min<size_t>(denial.target.size(), PATH_MAX));
  std::array<int, 2> ends{-1, -1};
  if (!around_.denials_are_shown || waits_for_lines_.take() < 0 || ::pipe2(ends.data(), O_CLOEXEC) < 0) {
    monitor_.send(Note::denial, wire::encode(denial));
    return Errno{EACCES};
  }
  // The monitor closes the pipe once it has printed the line, which so comes before the command's own complaint.
  constexpr int patience_ms = 100;
  const Fd printed(ends[0]);
  monitor_.send(Note::denial, wire::encode(denial), {Fd(ends[1]).get()});
  pollfd closed{printed.get(), POLLIN, 0};
  ::poll(&closed, 1, patience_ms);
  return Errno{EACCES};
}

void FileGuard::made(const Place& place, const Standing& standing) {
  if (standing.names_repository || standing.git == GitPart::new_worktree) {
    repositories.made({place.parent.get(), place.name}, place.path);
  }
  // A clone, which a later command can delete with the settings in it.
  if (const Location top{place.parent.get(), "."};
      standing.names_repository && !standing.is_scratch && folders.is_new(top)) {
    repositories.made(top, std::string(parent_path(place.path)));
  }
  if (standing.is(PathKind::shared_memory) && !around_.work.own_mounts) {
    const Result<struct stat> info = place.file ? stat_at(place.file.get()) : stat_at(place.parent.get(), place.name);
    if (info) shared_memory.made(standing.access->path, *info);
  }
}

Status adopt_umask(const Call& call) {
  const Result<mode_t> mask = call.umask();
  if (!mask) return mask.error();
  ::umask(*mask);
  return Done{};
}

}  // namespace sbx
