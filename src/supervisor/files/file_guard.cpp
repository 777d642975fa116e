#include "supervisor/files/file_guard.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>
#include <span>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/entry_disk.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

bool is_on_procfs(const Entry& entry) {
  struct statfs system {};
  return entry.file && major(entry.info.st_dev) == 0 &&
         (::fstatfs(entry.file.get(), &system) < 0 || system.f_type == PROC_SUPER_MAGIC);
}

// Or what anyone who may open it can do anyway.
bool is_an_open(Operation operation) {
  return only_reads(operation) || operation == Operation::touch || operation == Operation::write;
}

bool keeps_its_name(Operation operation) {
  return is_an_open(operation) || operation == Operation::rewrite || operation == Operation::change;
}

// What follows from any of these is rare, and uses state that has no mutex.
bool is_special(const PathMatch& match) {
  return match.protection != nullptr || match.git != GitPart::outside || match.names_repository ||
         match.completes_repository || match.is(PathKind::shared_memory);
}

template <class Match>
PathMatch match_each_level(const Subtree& subtree, Operation operation, Match match) {
  PathMatch found = match(*subtree.levels().front());
  for (const Subtree* level : std::span(subtree.levels()).subspan(1)) {
    found = match_within(std::move(found), match(*level), operation);
  }
  return found;
}

}  // namespace

FileGuard::FileGuard(const Subtrees& subtrees, Resources& resources, const Channel& monitor)
    : terminals(subtrees.given_policy().files, resources.inherits_terminal),
      repositories(resources.state.get(), monitor),
      folders(std::move(resources.new_folders), monitor),
      locks(resources.state.get()),
      subtrees_(subtrees),
      resources_(resources) {}

Decision<Entry> FileGuard::find_entry(Call& call, int directory, uint64_t path) {
  const Result<std::string> text = call.text(path, PATH_MAX);
  if (!text) return text.error();
  Lookup lookup(call);
  if (const Status found = lookup.to_entry(directory, *text); !found) {
    return explain(found.error(), lookup, Operation::change);
  }
  return std::move(lookup.entry);
}

Decision<Entry> FileGuard::find_file(Call& call, int directory, uint64_t path, int flags) {
  const Result<std::string> text = call.text(path, PATH_MAX);
  if (!text) return text.error();
  Lookup lookup(call);
  const bool is_descriptor = text->empty() && (flags & AT_EMPTY_PATH) != 0;
  Status found = is_descriptor ? lookup.to_descriptor(directory) : lookup.to_entry(directory, *text);
  if (found && !is_descriptor) found = lookup.to_file((flags & AT_SYMLINK_NOFOLLOW) != 0 ? Follow::no : Follow::yes);
  if (!found) return explain(found.error(), lookup, Operation::change);
  return std::move(lookup.entry);
}

Refusal FileGuard::explain(Errno error, const Lookup& lookup, Operation operation) {
  if (!resources_.host_root || (error.code != ENOENT && error.code != EACCES)) return error;
  const std::string path = lookup.heading();
  if (!path.starts_with('/') || (only_reads(operation) && !explains_reads())) return error;
  const PathMatch found = match_at(path, Operation::read);
  if (decide(operation, found) != Verdict::hidden) return error;
  const std::string_view needed = only_reads(operation) || lookup.is_missing() ? path : parent_path(path);
  return stat_at(resources_.host_root.get(), "." + std::string(needed)) ? refusal(operation, path, found) : error;
}

PathMatch FileGuard::match_by(const Subtree& level, const Entry& entry, Operation operation) {
  return level.own_tree().match(entry.path, EntryDisk(entry, repositories, folders, locks, level.mark()), operation);
}

PathMatch FileGuard::match_under(const Subtree& subtree, const Entry& entry, Operation operation) {
  return match_each_level(subtree, operation, [&](const Subtree& level) { return match_by(level, entry, operation); });
}

bool FileGuard::each_level_lets_folder_move(const Entry& from, const Entry& to) {
  return std::ranges::all_of(subtree().levels(), [&](const Subtree* level) {
    PathMatch target = match_by(*level, to, Operation::plant);
    if (target.git == GitPart::dot_git) target.git = GitPart::outside;
    return same_rules_beneath(match_by(*level, from, Operation::remove), target);
  });
}

// Through a link that one of its commands could have made, the agent has no more than they have.
const Subtree& FileGuard::judge_of(const Entry& entry) const {
  const Subtree* const commands = subtrees_.commands();
  if (commands == nullptr || !subtree().is_root()) return subtree();
  const auto may_be_theirs = [&](const std::string& link) {
    const PathMatch match = commands->own_tree().match(link, PathDisk(policy().places.state));
    return match.effect() == Effect::write && !match.is(PathKind::device) && match.protection == nullptr;
  };
  return std::ranges::any_of(entry.links, may_be_theirs) ? *commands : subtree();
}

PathMatch FileGuard::match(const Entry& entry, Operation operation) {
  if (entry.is_nameless()) return {};
  const Subtree& judge = judge_of(entry);
  const auto look = [&] { return match_under(judge, entry, operation); };
  PathMatch found = look();
  if (!only_reads(operation) && is_special(found)) require_alone();
  // A folder that cannot be searched may hold anything, so everything beneath it seems protected. Yet a descriptor
  // that was opened before still works.
  const bool seems_protected = !only_reads(operation) && (found.protection != nullptr || found.git != GitPart::outside);
  if (!seems_protected || !stat_at(AT_FDCWD, entry.path).failed_with(EACCES)) return found;
  const std::vector<ClosedFolder> opened = open_the_way(entry.path);
  if (!opened.empty()) found = look();
  for (const auto& [folder, mode] : opened) ::chmod(descriptor_path(folder.get()).c_str(), mode);
  return found;
}

// Only folders whose mode the command could change itself.
std::vector<FileGuard::ClosedFolder> FileGuard::open_the_way(const std::string& path) const {
  std::vector<ClosedFolder> opened;
  for (size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string above = path.substr(0, end);
    Result<Fd> folder = open_without_links(AT_FDCWD, above, O_PATH | O_DIRECTORY);
    const Result<struct stat> info = folder ? stat_at(folder->get()) : folder.error();
    if (!info) break;
    if ((info->st_mode & S_IXUSR) != 0) continue;
    if (decide(Operation::change, match_at(above, Operation::change)) != Verdict::allowed) break;
    if (::chmod(descriptor_path(folder->get()).c_str(), info->st_mode | S_IXUSR) < 0) break;
    opened.push_back({std::move(*folder), info->st_mode});
  }
  return opened;
}

PathMatch FileGuard::match_at(const std::string& path, Operation operation) const {
  const PathDisk disk(policy().places.state);
  return match_each_level(subtree(), operation,
                          [&](const Subtree& level) { return level.own_tree().match(path, disk, operation); });
}

bool FileGuard::may_be_on_the_way(std::string_view name) const {
  const std::string fold = folded(name);  // empty for "." and ".."
  const auto has_it = [&](const Subtree* level) { return level->own_names_on_the_way().contains(fold); };
  return fold.empty() || std::ranges::any_of(subtree().levels(), has_it);
}

bool FileGuard::looks_hidden(std::string_view word, const std::string& directory) const {
  return std::ranges::any_of(subtree().levels(), [&](const Subtree* level) {
    return HiddenReads(level->own_policy(), level->own_tree(), -1).looks_hidden(word, directory);
  });
}

std::optional<Denial> FileGuard::refused_read(std::string_view word, const std::string& directory) const {
  for (const Subtree* level : subtree().levels()) {
    const HiddenReads reads(level->own_policy(), level->own_tree(), resources_.host_root.get());
    if (std::optional<Denial> denial = reads.refusal_of(word, directory)) return denial;
  }
  return std::nullopt;
}

// A nested sandbox names its own streams, so one counts only as far as the enclosing sandbox could open it.
bool FileGuard::is_own_stream(Operation operation, const Entry& entry) {
  if (operation != Operation::read && operation != Operation::write) return false;
  const int needed = operation == Operation::read ? O_RDONLY : O_WRONLY;
  const auto is_it = [&](const Subtree::Stream& stream) {
    return same_file(stream.info, entry.info) && (stream.mode == needed || stream.mode == O_RDWR);
  };
  const Subtree* level = &subtree();
  for (; std::ranges::any_of(level->streams, is_it); level = level->parent()) {
    if (!level->is_nested()) return true;
  }
  if (level == &subtree() || !S_ISREG(entry.info.st_mode) || is_on_procfs(entry)) return false;
  const PathMatch outside = match_under(*level, entry, operation);
  return decide(operation, outside) == Verdict::allowed && outside.git == GitPart::outside &&
         !outside.is(PathKind::shared_memory);
}

// The kernel would judge these by the supervisor's rights, which reach further than the command's.
std::optional<bool> FileGuard::judge_process_file(Operation operation, const Entry& entry) const {
  if (!is_on_procfs(entry)) return std::nullopt;
  if (!is_within(entry.path, "/proc")) return false;
  const pid_t pid = process_of(entry.path);
  if (pid == 0) return std::nullopt;
  const std::string_view name = base_name(entry.path);
  if (subtree().holds(pid)) {
    constexpr auto own_settings = std::to_array<std::string_view>({"comm", "oom_score_adj", "coredump_filter"});
    if (operation == Operation::write && name == "mem") return policy().process.debug;
    if (operation == Operation::write && contains(own_settings, name)) return true;
    return std::nullopt;
  }
  constexpr auto public_files =
      std::to_array<std::string_view>({"stat", "statm", "status", "cmdline", "comm", "cgroup", "limits", "task",
                                       "children", "mounts", "mountinfo", "oom_score", "oom_score_adj", "wchan"});
  const bool is_public = contains(public_files, name) || (S_ISDIR(entry.info.st_mode) && parse_number<int>(name));
  if (policy().process.hide_others || !only_reads(operation) || !is_public) return false;
  return std::nullopt;
}

bool FileGuard::allows(Operation operation, const Entry& entry, const PathMatch& match) {
  if (Locks::gave_up()) return false;
  if (entry.file) {
    const Operation like = operation == Operation::touch ? Operation::write : operation;
    if (entry.is_nameless()) return keeps_its_name(operation);
    if (is_own_stream(like, entry) || (keeps_its_name(operation) && terminals.owns(entry.info))) return true;
    if (is_an_open(operation) && Terminals::is_multiplexer(entry.info)) return true;  // under any name
    if (const std::optional<bool> verdict = judge_process_file(like, entry)) return *verdict;
  }
  if (decide(operation, match) != Verdict::allowed) return false;
  return only_reads(operation) || !match.is(PathKind::shared_memory) || resources_.work.own_mounts() ||
         shared_memory.owns(match.access->path, entry);
}

Decision<PathMatch> FileGuard::permit(Operation operation, const Entry& entry) {
  PathMatch found = match(entry, operation);
  if (allows(operation, entry, found)) return found;
  return entry.is_nameless() ? Errno{EACCES} : refusal(operation, entry.path, found);
}

Refusal FileGuard::refusal(Operation operation, const std::string& path, const PathMatch& match) const {
  require_alone();
  // Landlock refuses most reads in silence. What a person has hidden is worth a line wherever it can have one.
  const bool is_hidden_by_name = match.is_denied() && match.is(PathKind::plain);
  if (only_reads(operation) && !is_hidden_by_name && !explains_reads()) return Errno{EACCES};
  if (Locks::gave_up()) return Denial{"write", path, "another sandbox is stopped in the middle of changing it"};
  Denial denial = describe(operation, path, match, policy().files, resources_.host_root.get());
  if (decide(operation, match) == Verdict::allowed) denial.rule = "it belongs to a process outside the sandbox";
  return denial;
}

void FileGuard::made(const Entry& entry, const PathMatch& match) {
  if (match.names_repository || match.git == GitPart::new_folder) {
    repositories.made({entry.parent.get(), entry.name}, entry.path);
  }
  // A clone, which a later command can delete with the settings in it.
  if (const Location top{entry.parent.get(), "."}; match.names_repository && !match.is_scratch && folders.is_new(top)) {
    repositories.made(top, std::string(parent_path(entry.path)));
  }
  if (match.is(PathKind::shared_memory) && !resources_.work.own_mounts()) {
    const Result<struct stat> info = entry.file ? stat_at(entry.file.get()) : stat_at(entry.parent.get(), entry.name);
    if (info) shared_memory.made(match.access->path, *info);
  }
}

Status adopt_umask(const Call& call) {
  const Result<mode_t> mask = call.umask();
  if (!mask) return mask.error();
  static std::optional<mode_t> current;  // the kernel tells it only by changing it
  if (current == *mask) return Done{};
  require_alone();
  ::umask(current.emplace(*mask));
  return Done{};
}

}  // namespace sbx
