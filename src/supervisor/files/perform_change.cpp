#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/xattr.h>

#include <csignal>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/gate.h"
#include "supervisor/files/opening.h"
#include "supervisor/files/package_files.h"
#include "supervisor/files/set_id.h"
#include "supervisor/monitor_queries.h"

// Each acts through the descriptors that were decided on, so a swapped link changes nothing.
namespace sbx {
namespace {

// In a mount namespace each writable tree is a mount of its own, and the kernel moves and links only within one.
// So such a call is made through the host's view of the very same files.
Result<Fd> as_the_host_sees(const Sandbox& sandbox, int descriptor, std::string_view path) {
  if (!sandbox.resources.host_root) return Errno{EXDEV};
  Result<Fd> twin = open_without_links(sandbox.resources.host_root.get(), "." + std::string(path), O_PATH | O_NOFOLLOW);
  const Result<struct stat> wanted = stat_at(descriptor);
  if (!twin || !wanted || !same_file(stat_at(twin->get()).value_or({}), *wanted)) return Errno{EXDEV};
  return twin;
}

// Landlock does not see these changes, so under a later policy only a read-only mount can be in the way.
template <class Act>
Status change_metadata(const Sandbox& sandbox, const Entry& entry, Act act) {
  const Status changed = act(entry.file.get());
  if (!changed.failed_with(EROFS) || !sandbox.guard.file_system.has_deputy()) return changed;
  const Result<Fd> twin = as_the_host_sees(sandbox, entry.file.get(), entry.path);
  return twin ? act(twin->get()) : changed;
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

// The kernel judges by the limit of whoever makes the call, and signals that thread. So the supervisor takes on the
// caller's limit, and passes the signal on.
Reply truncate_as_caller(const Call& call, const FileSystem& file_system, int file, off_t size) {
  const Result<rlim_t> allowed = call.limit(RLIMIT_FSIZE);
  if (!allowed) return allowed.error();
  sigset_t too_large;
  sigemptyset(&too_large);
  sigaddset(&too_large, SIGXFSZ);
  const auto take_signal = [&, now = timespec{}] { return ::sigtimedwait(&too_large, nullptr, &now) == SIGXFSZ; };
  take_signal();
  rlimit own{};
  ::getrlimit(RLIMIT_FSIZE, &own);
  const rlimit callers{*allowed, own.rlim_max};
  if (::setrlimit(RLIMIT_FSIZE, &callers) < 0) return Errno::last();
  Reply reply = status_of(::truncate(descriptor_path(file).c_str(), size));
  if (file_system.has_deputy() && (reply.value == -EACCES || reply.value == -EROFS)) {
    const Result<Fd> writer = file_system.open(file, {}, O_WRONLY | O_NONBLOCK);
    reply = writer ? status_of(::ftruncate(writer->get(), size)) : writer.error();
  }
  ::setrlimit(RLIMIT_FSIZE, &own);
  if (take_signal()) reply.signal = SIGXFSZ;
  return reply;
}

Status note_if_made(Sandbox& sandbox, const Entry& entry, const Permit& permit, const Status& made) {
  if (made) sandbox.guard.made(entry, permit.match);
  return made;
}

Status make_root_folder(const Sandbox& sandbox, const change::MakeDirectory& make) {
  const Result<mode_t> mask = make.call.umask();
  if (!mask) return mask.error();
  return make_root_through_monitor(sandbox.monitor, make.entry.path, S_IFDIR | (make.mode & ACCESSPERMS & ~*mask));
}

// It gets its mode last, since that may not let it be opened.
Result<Fd> make_root_file(const Sandbox& sandbox, const change::CreateFile& create) {
  const auto& [call, entry, open] = create;
  const Result<mode_t> mask = call.umask();
  if (!mask) return mask.error();
  const Status made = make_root_through_monitor(sandbox.monitor, entry.path, S_IFREG | S_IRUSR | S_IWUSR);
  if (!made) return made.error();
  Result<Fd> file = open_at(entry.parent.get(), entry.name, (open.flags & ~(O_CREAT | O_EXCL | O_TRUNC)) | O_NOFOLLOW);
  if (file) ::fchmod(file->get(), open.mode & ACCESSPERMS & ~*mask);
  return file;
}

Reply perform_one(Sandbox& sandbox, const change::MakeDirectory& make, const Permit& permit) {
  const Entry& entry = make.entry;
  if (const Status adopted = adopt_umask(make.call); !adopted) return adopted;
  // The monitor holds ready only the roots that were missing at the start.
  Status made = permit.way == Permit::Way::by_monitor ? make_root_folder(sandbox, make) : Errno{EACCES};
  const FileSystem& file_system = sandbox.guard.file_system;
  if (permit.way != Permit::Way::by_monitor || (made.failed_with(EACCES) && file_system.has_deputy())) {
    made = file_system.make_directory(entry.parent.get(), entry.spelled(), make.mode);
  }
  if (!made) return made;
  sandbox.guard.made(entry, permit.match);
  if (!permit.match.is_scratch) sandbox.guard.folders.made(entry.parent.get(), entry.name);
  return {};
}

Reply perform_one(Sandbox& sandbox, const change::MakeNode& make, const Permit& permit) {
  if (const Status adopted = adopt_umask(make.call); !adopted) return adopted;
  const Status made =
      sandbox.guard.file_system.make_node(make.entry.parent.get(), make.entry.spelled(), make.mode & ~set_id_bits);
  return note_if_made(sandbox, make.entry, permit, made);
}

Reply perform_one(Sandbox& sandbox, const change::MakeSymlink& make, const Permit& permit) {
  const Status made =
      sandbox.guard.file_system.make_symlink(make.target, make.entry.parent.get(), make.entry.spelled());
  return note_if_made(sandbox, make.entry, permit, made);
}

Reply perform_one(Sandbox& sandbox, const change::MakeLink& make, const Permit& permit) {
  const auto& [call, entry, source] = make;
  Status linked = link_file(source.file.get(), entry.parent.get(), entry.spelled().c_str());
  if (linked.failed_with(EXDEV)) {
    const Result<Fd> file = as_the_host_sees(sandbox, source.file.get(), source.path);
    const Result<Fd> folder = as_the_host_sees(sandbox, entry.parent.get(), parent_path(entry.path));
    if (file && folder) linked = link_file(file->get(), folder->get(), entry.spelled().c_str());
  }
  linked = sandbox.guard.file_system.complete(linked, {FileCall::Verb::link, entry.spelled()}, entry.parent.get(),
                                              make.source.file.get());
  return note_if_made(sandbox, entry, permit, linked);
}

Reply perform_one(Sandbox& sandbox, const change::BindSocket& bind, const Permit& permit) {
  const auto& [call, entry, socket, spelling] = bind;
  if (const Status adopted = adopt_umask(call); !adopted) return adopted;
  // Another thread may have changed the caller's directory, and /proc/self means something else here.
  const bool keeps_name = !spelling.empty() && ::chdir(call.link_of(AT_FDCWD).c_str()) == 0 &&
                          same_file(stat_at(AT_FDCWD, spelling.substr(0, spelling.rfind('/') + 1) + ".").value_or({}),
                                    stat_at(entry.parent.get()).value_or({}));
  if (!keeps_name && ::fchdir(entry.parent.get()) < 0) return Errno::last();
  const std::string name = keeps_name ? spelling : entry.spelled();
  sockaddr_un address{.sun_family = AF_UNIX};
  name.copy(std::begin(address.sun_path), sizeof address.sun_path);
  const Status bound = name.size() > sizeof address.sun_path
                           ? Errno{EINVAL}
                           : status_of(::bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address));
  std::ignore = ::chdir("/");
  return note_if_made(
      sandbox, entry, permit,
      sandbox.guard.file_system.complete(bound, {FileCall::Verb::bind, entry.spelled()}, entry.parent.get(), socket));
}

// O_EXCL makes sure that what is opened is the new file that was decided on.
Reply perform_one(Sandbox& sandbox, const change::CreateFile& create, const Permit& permit) {
  const auto& [call, entry, open] = create;
  if (const Status adopted = adopt_umask(call); !adopted) return adopted;
  if (permit.way == Permit::Way::stand_in) {
    return Reply::handing_over(sandbox.git_files.stand_in(entry, permit.match, open.flags, open.mode), open.flags);
  }
  Result<Fd> file = permit.way == Permit::Way::by_monitor ? make_root_file(sandbox, create) : Errno{EACCES};
  const FileSystem& file_system = sandbox.guard.file_system;
  if (permit.way != Permit::Way::by_monitor || (file.failed_with(EACCES) && file_system.has_deputy())) {
    file = file_system.open(entry.parent.get(), entry.name, open.flags | O_EXCL, open.mode & ~set_id_bits);
  }
  if (!file) return file.error();
  sandbox.guard.made(entry, permit.match);
  sandbox.stashes.hide_edits(call, entry);
  Reply reply = hand_over_new_file(std::move(*file), open, entry);
  reply.denial = dropped_set_id(entry, open.mode);
  return reply;
}

Reply perform_one(Sandbox& sandbox, const change::CreateUnnamed& create, const Permit& permit) {
  const auto& [call, entry, open] = create;
  if (const Status adopted = adopt_umask(call); !adopted) return adopted;
  Result<Fd> file =
      sandbox.guard.file_system.open(entry.parent.get(), {}, open.flags & ~O_NOFOLLOW, open.mode & ~set_id_bits);
  if (!file) return file.error();
  entry.file = std::move(*file);
  sandbox.guard.made(entry, permit.match);
  Reply reply = Reply::handing_over(std::move(entry.file), open.flags);
  reply.denial = dropped_set_id({.path = std::string(parent_path(entry.path))}, open.mode);
  return reply;
}

Reply perform_one(Sandbox& sandbox, const change::Remove& remove, const Permit& /*permit*/) {
  return sandbox.guard.file_system.remove(remove.entry.parent.get(), remove.entry.spelled(), remove.flags);
}

Reply perform_one(Sandbox& sandbox, const change::Move& move, const Permit& permit) {
  const Entry& from = move.entry;
  const Entry& to = move.to;
  if (permit.way == Permit::Way::vetted_copy) {
    const Status installed = sandbox.git_files.install(to, permit.match, permit.text, permit.mode);
    if (!installed) return installed;
  }
  FileGuard& guard = sandbox.guard;
  if (permit.way != Permit::Way::as_asked) return guard.file_system.remove(from.parent.get(), from.name);

  if (const Status amended = amend_index(sandbox, move); !amended) return amended;
  const Status renamed =
      guard.file_system.complete(rename_entries(sandbox, from, to, move.flags),
                                 {FileCall::Verb::rename, to.spelled(), from.spelled(), static_cast<int>(move.flags)},
                                 to.parent.get(), from.parent.get());
  if (!renamed) return renamed;
  if (S_ISDIR(permit.moved_type)) guard.repositories.moved(from.path, to.path);
  if (S_ISDIR(permit.exchanged_type)) guard.repositories.moved(to.path, from.path);
  guard.made(to, permit.match);
  guard.made(from, permit.source_match);
  return {};
}

Reply perform_one(Sandbox& sandbox, const change::WriteGitFile& write, const Permit& permit) {
  return sandbox.git_files.install(write.entry, permit.match, permit.text);
}

Reply perform_one(Sandbox& sandbox, const change::OpenForWriting& write, const Permit& permit) {
  const auto& [call, entry, open] = write;
  if (permit.way == Permit::Way::unshared) {
    const Status copied = replace_with_copy(sandbox.guard.file_system, entry);
    return copied ? open_permitted(call, sandbox, open, entry) : Reply(copied);
  }
  if (permit.way == Permit::Way::as_asked) return open_permitted(call, sandbox, open, entry);
  return Reply::handing_over(sandbox.git_files.stand_in(entry, permit.match, open.flags, 0), open.flags);
}

Reply perform_one(Sandbox& sandbox, const change::SetSize& set, const Permit& permit) {
  const FileSystem& file_system = sandbox.guard.file_system;
  if (permit.way == Permit::Way::unshared) {
    if (const Status copied = replace_with_copy(file_system, set.entry); !copied) return copied;
  }
  return truncate_as_caller(set.call, file_system, set.entry.file.get(), set.size);
}

Reply perform_one(Sandbox& sandbox, const change::SetMode& set, const Permit& /*permit*/) {
  const mode_t mode = S_ISDIR(set.entry.info.st_mode) ? set.mode : set.mode & ~set_id_bits;
  const Status changed = change_metadata(sandbox, set.entry, [&](int file) {
    const Status by_descriptor = status_of(::fchmod(file, mode));
    return by_descriptor.failed_with(EBADF) ? status_of(::chmod(descriptor_path(file).c_str(), mode)) : by_descriptor;
  });
  Reply reply = changed;
  if (changed && mode != set.mode) reply.denial = dropped_set_id(set.entry, set.mode);
  return reply;
}

Reply perform_one(Sandbox& sandbox, const change::SetOwner& set, const Permit& /*permit*/) {
  const Status changed = change_metadata(sandbox, set.entry, [&](int file) {
    return status_of(::fchownat(file, "", set.user, set.group, AT_EMPTY_PATH));
  });
  // In a user namespace another user's id is not valid, where on the host it is not permitted.
  return changed.failed_with(EINVAL) ? Errno{EPERM} : changed;
}

Reply perform_one(Sandbox& sandbox, const change::SetTimes& set, const Permit& /*permit*/) {
  return change_metadata(sandbox, set.entry,
                         [&](int file) { return status_of(::utimensat(file, "", set.times.data(), AT_EMPTY_PATH)); });
}

Reply perform_one(Sandbox& sandbox, const change::SetAttribute& set, const Permit& /*permit*/) {
  const Entry& entry = set.entry;
  const std::string& name = set.name;
  const Status changed = change_metadata(sandbox, entry, [&](int file) {
    const std::string path = descriptor_path(file);
    return status_of(set.value ? ::setxattr(path.c_str(), name.c_str(), set.value->data(), set.value->size(), set.flags)
                               : ::removexattr(path.c_str(), name.c_str()));
  });
  // An ACL is a chmod by another name: it can let others run a set-id file.
  if (!changed || !name.starts_with("system.") || (entry.info.st_mode & set_id_bits) == 0) return changed;
  return drop_file_privileges(entry, entry.file.get());
}

Reply perform_one(Sandbox& sandbox, const change::SetFlags& set, const Permit& /*permit*/) {
  return change_metadata(sandbox, set.entry, [&](int file) {
    const Result<Fd> opened = sandbox.guard.file_system.open(file, {}, O_RDONLY | O_NONBLOCK);
    return opened ? status_of(::ioctl(opened->get(), set.request, set.settings.data())) : opened.error();
  });
}

}  // namespace

Reply perform_change(Sandbox& sandbox, const Change& change, const Permit& permit) {
  if (permit.way == Permit::Way::pretend) {
    Reply reply;
    reply.denial = permit.denial;
    return reply;
  }
  const auto perform = [&](const auto& one) {
    if constexpr (requires { sandbox.checkouts.keep(one, *permit.denial); }) {
      if (permit.way == Permit::Way::keep) return sandbox.checkouts.keep(one, *permit.denial);
    }
    return perform_one(sandbox, one, permit);
  };
  return std::visit(perform, change);
}

}  // namespace sbx
