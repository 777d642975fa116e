#include <climits>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

// As in the kernel, a name that is taken says so before any refusal.
template <class Make>
Reply make_entry(FileGuard& guard, Operation operation, const Result<Place>& place, Make make) {
  if (!place) return place.error();
  if (!place->names_entry()) return place->failing_with({EEXIST});
  const Standing standing = guard.standing(*place);
  if (!guard.allows(operation, *place, standing)) {
    const Result<struct stat> taken = stat_at(place->parent.get(), place->name);
    if (!taken.failed_with(ENOENT)) return taken ? Errno{EEXIST} : taken.error();
    std::ignore = guard.permit(operation, *place);
    return Errno{EACCES};
  }
  // These come into being only as the supervisor's own copy.
  if (GitFiles::is_vetted(standing.git) || GitFiles::needs_stand_in(standing.git)) return Errno{EACCES};
  const Status made = make(place->parent.get(), place->spelled().c_str());
  if (made) guard.made(*place, standing);
  return made;
}

// In a mount namespace each writable tree is a mount of its own, and the kernel moves and links only within one.
// So such a call is made through the host's view of the very same files.
Result<Fd> as_the_host_sees(const Sandbox& sandbox, int descriptor, std::string_view path) {
  if (!sandbox.around.host_root) return Errno{EXDEV};
  Result<Fd> twin = open_without_links(sandbox.around.host_root.get(), "." + std::string(path), O_PATH | O_NOFOLLOW);
  const Result<struct stat> wanted = stat_at(descriptor);
  if (!twin || !wanted || !same_file(stat_at(twin->get()).value_or({}), *wanted)) return Errno{EXDEV};
  return twin;
}

Status link_file(int file, int directory, const char* name) {
  return status_of(::linkat(AT_FDCWD, descriptor_path(file).c_str(), directory, name, AT_SYMLINK_FOLLOW));
}

Status rename_places(const Sandbox& sandbox, const Place& from, const Place& to, unsigned flags) {
  const auto rename = [&](int source, int target) {
    return status_of(::renameat2(source, from.spelled().c_str(), target, to.spelled().c_str(), flags));
  };
  const Status renamed = rename(from.parent.get(), to.parent.get());
  if (!renamed.failed_with(EXDEV)) return renamed;
  const Result<Fd> source = as_the_host_sees(sandbox, from.parent.get(), parent_path(from.path));
  const Result<Fd> target = as_the_host_sees(sandbox, to.parent.get(), parent_path(to.path));
  return source && target ? rename(source->get(), target->get()) : renamed;
}

// The standing of `to`, if an entry of this type may move there from `from`.
Result<Standing> permit_move(FileGuard& guard, const Place& from, const Place& to, mode_t type) {
  const Result<Standing> source = guard.permit(Operation::remove, from);
  if (!source) return source.error();
  // A directory takes the place of an empty one at most, and what it brings along is judged below.
  const Operation arrival = S_ISDIR(type) ? Operation::remove : S_ISREG(type) ? Operation::replace : Operation::plant;
  Result<Standing> target = guard.permit(arrival, to);
  if (target && S_ISDIR(type) && !same_rules_beneath(*source, *target)) return Errno{EXDEV};
  return target;
}

}  // namespace

Reply make_directory(Call& call, Sandbox& sandbox) {
  const FileGuard::Lock lock(sandbox.guard);  // or it could take the place of a file that another sandbox is moving
  const Result<Place> place = sandbox.guard.entry(call, call.integer(0), call.argument(1));
  return make_entry(sandbox.guard, Operation::change, place, [&](int directory, const char* name) {
    const Status adopted = adopt_umask(call);
    return adopted ? status_of(::mkdirat(directory, name, call.argument(2))) : adopted;
  });
}

Reply make_node(Call& call, Sandbox& sandbox) {
  const auto mode = static_cast<mode_t>(call.argument(2) & ~(S_ISUID | S_ISGID));
  if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISDIR(mode)) return Errno{EPERM};
  const FileGuard::Lock lock(sandbox.guard);
  const Operation operation = S_ISREG(mode) || (mode & S_IFMT) == 0 ? Operation::write : Operation::plant;
  const Result<Place> place = sandbox.guard.entry(call, call.integer(0), call.argument(1));
  return make_entry(sandbox.guard, operation, place, [&](int directory, const char* name) {
    const Status adopted = adopt_umask(call);
    return adopted ? status_of(::mknodat(directory, name, mode, 0)) : adopted;
  });
}

Reply make_symlink(Call& call, Sandbox& sandbox) {
  const Result<std::string> target = call.text(call.argument(0), PATH_MAX);
  if (!target) return target.error();
  if (target->empty()) return Errno{ENOENT};
  const FileGuard::Lock lock(sandbox.guard);
  const Result<Place> place = sandbox.guard.entry(call, call.integer(1), call.argument(2));
  return make_entry(sandbox.guard, Operation::plant, place, [&](int directory, const char* name) {
    return status_of(::symlinkat(target->c_str(), directory, name));
  });
}

Reply make_link(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(4);
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Errno{EINVAL};
  const FileGuard::Lock lock(sandbox.guard);
  const int lookup_flags = (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  const Result<Place> source = sandbox.guard.file(call, call.integer(0), call.argument(1), lookup_flags);
  if (!source) return source.error();
  const Operation operation = S_ISREG(source->info.st_mode) ? Operation::replace : Operation::plant;
  const Result<Place> place = sandbox.guard.entry(call, call.integer(2), call.argument(3));
  return make_entry(sandbox.guard, operation, place, [&](int directory, const char* name) -> Status {
    // With EXDEV, the tools that link to save space copy instead.
    if (!sandbox.guard.permit(Operation::change, *source)) return Errno{stat_at(directory, name) ? EEXIST : EXDEV};
    const Status linked = link_file(source->file.get(), directory, name);
    if (!linked.failed_with(EXDEV)) return linked;
    const Result<Fd> file = as_the_host_sees(sandbox, source->file.get(), source->path);
    const Result<Fd> target = as_the_host_sees(sandbox, directory, parent_path(place->path));
    return file && target ? link_file(file->get(), target->get(), name) : linked;
  });
}

Reply remove_entry(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(2);
  if ((flags & ~AT_REMOVEDIR) != 0) return Errno{EINVAL};
  const Result<Place> place = sandbox.guard.entry(call, call.integer(0), call.argument(1));
  if (!place) return place.error();
  if (place->names_entry() && !sandbox.guard.allows(Operation::remove, *place, sandbox.guard.standing(*place))) {
    const Result<struct stat> present = stat_at(place->parent.get(), place->name);
    if (!present) return present.error();
    std::ignore = sandbox.guard.permit(Operation::remove, *place);
    return Errno{EACCES};
  }
  return status_of(::unlinkat(place->parent.get(), place->spelled().c_str(), flags));
}

Reply rename_entry(Call& call, Sandbox& sandbox) {
  const auto flags = static_cast<unsigned>(call.argument(4));
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)) != 0 ||
      (exchanges && flags != RENAME_EXCHANGE)) {
    return Errno{EINVAL};
  }
  FileGuard& guard = sandbox.guard;
  const FileGuard::Lock lock(guard);  // the verdict rests on the type of each entry
  const Result<Place> from = guard.entry(call, call.integer(0), call.argument(1));
  if (!from) return from.error();
  const Result<Place> to = guard.entry(call, call.integer(2), call.argument(3));
  if (!to) return from->failing_with(to.error());
  if (!from->names_entry() || !to->names_entry()) return rename_places(sandbox, *from, *to, flags);

  const Result<struct stat> moved = stat_at(from->parent.get(), from->name);
  if (!moved) return to->failing_with(moved.error());
  const Result<struct stat> replaced = flags != 0 ? stat_at(to->parent.get(), to->name) : Errno{ENOENT};
  if (replaced && (flags & RENAME_NOREPLACE) != 0) return Errno{EEXIST};
  if (!replaced && exchanges) return replaced.error();

  const Result<Standing> target = permit_move(guard, *from, *to, moved->st_mode);
  if (!target) return target.error();
  Result<Standing> source = Standing{};
  if (exchanges) source = permit_move(guard, *to, *from, replaced->st_mode);
  if ((flags & RENAME_WHITEOUT) != 0) source = guard.permit(Operation::plant, *from);
  if (!source) return source.error();
  if (GitFiles::is_vetted(target->git) || GitFiles::is_vetted(source->git)) {
    return flags == 0 ? sandbox.git_files.replace(*from, *to, target->git) : Errno{EINVAL};
  }

  const Status renamed = rename_places(sandbox, *from, *to, flags);
  if (renamed) guard.made(*to, *target);
  if (renamed) guard.made(*from, *source);
  return renamed;
}

}  // namespace sbx
