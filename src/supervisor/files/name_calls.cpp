#include <algorithm>
#include <climits>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/history.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

// As in the kernel, a name that is taken says so before any refusal.
template <class Make>
Reply make_entry(Sandbox& sandbox, Operation operation, const Result<Entry>& entry, Make make) {
  if (!entry) return entry.error();
  if (!entry->names_entry()) return entry->failing_with({EEXIST});
  FileGuard& guard = sandbox.guard;
  guard.locks.hold_entry(entry->parent.get(), entry->name);  // or it could stand in for a file that is being moved
  const PathMatch match = guard.match(*entry, operation);
  const bool is_allowed = guard.allows(operation, *entry, match);
  // Such a file comes into being only as the supervisor's own copy.
  const bool may_be_folder = match.git == GitPart::dot_git || match.git == GitPart::mirror;
  const bool needs_vetting = (GitFiles::is_vetted(match.git) || GitFiles::needs_stand_in(match.git)) &&
                             !(operation == Operation::change && may_be_folder);
  if (!is_allowed || needs_vetting || match.completes_repository) {
    const Result<struct stat> taken = stat_at(entry->parent.get(), entry->name);
    if (!taken.failed_with(ENOENT)) return taken ? Errno{EEXIST} : taken.error();
  }
  if (!is_allowed) return guard.report(operation, entry->path, match);
  if (needs_vetting) return guard.report(Operation::plant, entry->path, match);
  if (const Status admitted = sandbox.git_files.admit(*entry, match); !admitted) return admitted;
  const Status made = make(entry->parent.get(), entry->spelled().c_str());
  if (made) guard.made(*entry, match);
  if (made && operation == Operation::change && !match.is_scratch) {
    guard.folders.made(entry->parent.get(), entry->name);
  }
  return made;
}

Status keep_pointers_on_course(FileGuard& guard, const Entry& link) {
  const std::string pointer = guard.repositories.diverted_by_link(link.path);
  if (pointer.empty()) return Done{};
  return guard.refuse({"write", link.path, "a link here would lead " + pointer + " elsewhere", {"--git", "write"}});
}

// Whether git or a library for it is trying out if the file system has links. It would record a refusal in the config.
bool is_link_probe(const std::string& name, const std::string& target) {
  const bool is_its_name =
      (name.size() == 7 && name.starts_with('t')) || name.starts_with("_git2_") || name.starts_with("__file_link");
  return is_its_name && !contains(target, '/') && !target.starts_with('.');
}

// In a mount namespace each writable tree is a mount of its own, and the kernel moves and links only within one.
// So such a call is made through the host's view of the very same files.
Result<Fd> as_the_host_sees(const Sandbox& sandbox, int descriptor, std::string_view path) {
  if (!sandbox.resources.host_root) return Errno{EXDEV};
  Result<Fd> twin = open_without_links(sandbox.resources.host_root.get(), "." + std::string(path), O_PATH | O_NOFOLLOW);
  const Result<struct stat> wanted = stat_at(descriptor);
  if (!twin || !wanted || !same_file(stat_at(twin->get()).value_or({}), *wanted)) return Errno{EXDEV};
  return twin;
}

Status link_file(int file, int directory, const char* name) {
  return status_of(::linkat(AT_FDCWD, descriptor_path(file).c_str(), directory, name, AT_SYMLINK_FOLLOW));
}

Status rename_entries(const Sandbox& sandbox, const Entry& from, const Entry& to, unsigned flags) {
  const auto rename = [&](int source, int target) {
    return status_of(::renameat2(source, from.spelled().c_str(), target, to.spelled().c_str(), flags));
  };
  const Status renamed = rename(from.parent.get(), to.parent.get());
  if (!renamed.failed_with(EXDEV)) return renamed;
  const Result<Fd> source = as_the_host_sees(sandbox, from.parent.get(), parent_path(from.path));
  const Result<Fd> target = as_the_host_sees(sandbox, to.parent.get(), parent_path(to.path));
  return source && target ? rename(source->get(), target->get()) : renamed;
}

// Its `commondir` names the folder two above, which was vetted and which a move would change.
bool holds_linked_worktree(const Entry& folder) {
  const Location location{folder.parent.get(), folder.name};
  const auto is_one = [&](const std::string& path) {
    const Result<struct stat> present = stat_at(location.base, path + "/commondir");
    return present ? !S_ISDIR(present->st_mode) : present.failed_with(EACCES);
  };
  if (folded(base_name(parent_path(folder.path))) == "worktrees" && is_one(location.path)) return true;
  if (folded(folder.name) != "worktrees") return false;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(location.base, location.path);
  return !entries ||
         std::ranges::any_of(*entries, [&](const DirectoryEntry& one) { return is_one(location.of(one.name)); });
}

// A directory takes the place of an empty one at most, but what it brings along must be under the same rules there.
Result<PathMatch> permit_folder_move(Sandbox& sandbox, const Entry& from, const PathMatch& source, const Entry& to) {
  FileGuard& guard = sandbox.guard;
  PathMatch target = guard.match(to, Operation::plant);
  if (!guard.allows(Operation::remove, to, target)) return guard.report(Operation::remove, to.path, target);
  const GitPart part = std::exchange(target.git, target.git == GitPart::dot_git ? GitPart::outside : target.git);
  if (!same_rules_beneath(source, target)) return Errno{EXDEV};
  target.git = part;
  if (target.is_scratch || sandbox.policy.files.git == GitMode::write) return target;
  if (holds_linked_worktree(from) || !guard.repositories.diverted_by_move(from.path, to.path).empty())
    return Errno{EXDEV};
  const Status admitted = part == GitPart::dot_git ? sandbox.git_files.admit_folder(from, to) : Done{};
  if (!admitted) return admitted.error();
  return target;
}

// The match of `to`, if an entry of this type may move there from `from`.
Result<PathMatch> permit_move(Sandbox& sandbox, const Entry& from, const Entry& to, mode_t type) {
  FileGuard& guard = sandbox.guard;
  const Result<PathMatch> source = guard.permit(Operation::remove, from);
  if (!source) return source.error();
  Result<PathMatch> target = S_ISDIR(type) ? permit_folder_move(sandbox, from, *source, to)
                                           : guard.permit(S_ISREG(type) ? Operation::replace : Operation::plant, to);
  Status admitted = target ? sandbox.git_files.admit(to, *target) : target.error();
  if (admitted && S_ISLNK(type) && !target->is_scratch) admitted = keep_pointers_on_course(guard, to);
  if (!admitted) return admitted.error();
  return target;
}

}  // namespace

Reply make_directory(Call& call, Sandbox& sandbox) {
  const Result<Entry> entry = sandbox.guard.find_entry(call, call.integer(0), call.argument(1));
  return make_entry(sandbox, Operation::change, entry, [&](int directory, const char* name) {
    const Status adopted = adopt_umask(call);
    return adopted ? status_of(::mkdirat(directory, name, call.argument(2))) : adopted;
  });
}

Reply make_node(Call& call, Sandbox& sandbox) {
  const auto mode = static_cast<mode_t>(call.argument(2) & ~(S_ISUID | S_ISGID));
  if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISDIR(mode)) return Errno{EPERM};
  const Operation operation = S_ISREG(mode) || (mode & S_IFMT) == 0 ? Operation::write : Operation::plant;
  const Result<Entry> entry = sandbox.guard.find_entry(call, call.integer(0), call.argument(1));
  return make_entry(sandbox, operation, entry, [&](int directory, const char* name) {
    const Status adopted = adopt_umask(call);
    return adopted ? status_of(::mknodat(directory, name, mode, 0)) : adopted;
  });
}

Reply make_symlink(Call& call, Sandbox& sandbox) {
  const Result<std::string> target = call.text(call.argument(0), PATH_MAX);
  if (!target) return target.error();
  if (target->empty()) return Errno{ENOENT};
  const Result<Entry> entry = sandbox.guard.find_entry(call, call.integer(1), call.argument(2));
  const bool is_probe =
      entry && is_link_probe(entry->name, *target) && sandbox.guard.match(*entry, Operation::plant).in_new_repository;
  return make_entry(sandbox, is_probe ? Operation::write : Operation::plant, entry,
                    [&](int directory, const char* name) {
                      if (const Status kept = keep_pointers_on_course(sandbox.guard, *entry); !kept) return kept;
                      return status_of(::symlinkat(target->c_str(), directory, name));
                    });
}

Reply make_link(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(4);
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Errno{EINVAL};
  const int lookup_flags = (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  const Result<Entry> source = sandbox.guard.find_file(call, call.integer(0), call.argument(1), lookup_flags);
  if (!source) return source.error();
  const Operation operation = S_ISREG(source->info.st_mode) ? Operation::replace : Operation::plant;
  const Result<Entry> entry = sandbox.guard.find_entry(call, call.integer(2), call.argument(3));
  return make_entry(sandbox, operation, entry, [&](int directory, const char* name) -> Status {
    // With EXDEV, the tools that link to save space copy instead.
    if (!sandbox.guard.permit(Operation::rewrite, *source)) return Errno{stat_at(directory, name) ? EEXIST : EXDEV};
    if (S_ISLNK(source->info.st_mode)) {
      if (const Status kept = keep_pointers_on_course(sandbox.guard, *entry); !kept) return kept;
    }
    const Status linked = link_file(source->file.get(), directory, name);
    if (!linked.failed_with(EXDEV)) return linked;
    const Result<Fd> file = as_the_host_sees(sandbox, source->file.get(), source->path);
    const Result<Fd> target = as_the_host_sees(sandbox, directory, parent_path(entry->path));
    return file && target ? link_file(file->get(), target->get(), name) : linked;
  });
}

Reply remove_entry(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(2);
  if ((flags & ~AT_REMOVEDIR) != 0) return Errno{EINVAL};
  const Result<Entry> entry = sandbox.guard.find_entry(call, call.integer(0), call.argument(1));
  if (!entry) return entry.error();
  if (entry->names_entry()) {
    FileGuard& guard = sandbox.guard;
    if (flags == AT_REMOVEDIR) guard.locks.hold_entry(entry->parent.get(), entry->name);
    const PathMatch match = guard.match(*entry, Operation::remove);
    if (only_pretends_to_remove(call, match)) return Reply();
    if (!guard.allows(Operation::remove, *entry, match)) {
      const Result<struct stat> present = stat_at(entry->parent.get(), entry->name);
      return present ? guard.report(Operation::remove, entry->path, match) : present.error();
    }
    if (match.git == GitPart::reference && !may_remove_reference(call, *entry)) {
      return guard.refuse({"write", entry->path, "a repository's history is protected; delete a reference with git"});
    }
  }
  return status_of(::unlinkat(entry->parent.get(), entry->spelled().c_str(), flags));
}

Reply rename_entry(Call& call, Sandbox& sandbox) {
  const auto flags = static_cast<unsigned>(call.argument(4));
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)) != 0 ||
      (exchanges && flags != RENAME_EXCHANGE)) {
    return Errno{EINVAL};
  }
  FileGuard& guard = sandbox.guard;
  const Result<Entry> from = guard.find_entry(call, call.integer(0), call.argument(1));
  if (!from) return from.error();
  const Result<Entry> to = guard.find_entry(call, call.integer(2), call.argument(3));
  if (!to) return from->failing_with(to.error());
  if (!from->names_entry() || !to->names_entry()) return rename_entries(sandbox, *from, *to, flags);

  // The verdict rests on the type of each entry.
  guard.locks.hold_entries(from->parent.get(), from->name, to->parent.get(), to->name);
  const Result<struct stat> moved = stat_at(from->parent.get(), from->name);
  if (!moved) return to->failing_with(moved.error());
  const Result<struct stat> replaced = flags != 0 ? stat_at(to->parent.get(), to->name) : Errno{ENOENT};
  if (replaced && (flags & RENAME_NOREPLACE) != 0) return Errno{EEXIST};
  if (!replaced && exchanges) return replaced.error();

  // An object's name follows from its content, so the one that is there will do.
  if (flags == 0 && S_ISREG(moved->st_mode) && to->path.find("/objects/") != std::string::npos &&
      only_pretends_to_remove(call, guard.match(*to, Operation::replace))) {
    const Result<PathMatch> source = guard.permit(Operation::remove, *from);
    return source ? status_of(::unlinkat(from->parent.get(), from->name.c_str(), 0)) : source.error();
  }

  const Result<PathMatch> target = permit_move(sandbox, *from, *to, moved->st_mode);
  if (!target) return target.error();
  Result<PathMatch> source = PathMatch{};
  if (exchanges) source = permit_move(sandbox, *to, *from, replaced->st_mode);
  if ((flags & RENAME_WHITEOUT) != 0) source = guard.permit(Operation::plant, *from);
  if (!source) return source.error();
  if ((GitFiles::is_vetted(target->git) && !S_ISDIR(moved->st_mode)) || GitFiles::is_vetted(source->git)) {
    return (flags & ~RENAME_NOREPLACE) == 0 ? sandbox.git_files.replace(*from, *to, *target) : Errno{EINVAL};
  }

  const Status renamed = rename_entries(sandbox, *from, *to, flags);
  if (!renamed) return renamed;
  if (S_ISDIR(moved->st_mode)) guard.repositories.moved(from->path, to->path);
  if (exchanges && S_ISDIR(replaced->st_mode)) guard.repositories.moved(to->path, from->path);
  guard.made(*to, *target);
  guard.made(*from, *source);
  return renamed;
}

}  // namespace sbx
