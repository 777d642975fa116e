#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/set_id.h"
#include "supervisor/handlers.h"
#include "supervisor/monitor_queries.h"

namespace sbx {
namespace {

struct OpenRequest {
  int flags = 0;
  mode_t mode = 0;
  uint64_t restrictions = 0;

  [[nodiscard]] bool has(int flag) const { return (flags & flag) == flag; }
  [[nodiscard]] bool writes() const { return (flags & O_ACCMODE) != O_RDONLY || has(O_TRUNC); }
  [[nodiscard]] bool reads() const { return (flags & O_ACCMODE) != O_WRONLY; }
};

// The kernel checks the flags before the path, so with an empty path it says only whether they are valid.
// Under O_EMPTYPATH that path means the directory itself, so none is given.
constexpr int no_directory = -1;
Status check_flags(long returned) {
  return returned < 0 && errno != ENOENT && errno != EBADF ? Status(Errno::last()) : Done{};
}

Result<OpenRequest> read_request(Call& call) {
  if (call.number() == SYS_openat) {
    const OpenRequest request{call.integer(2), static_cast<mode_t>(call.argument(3))};
    const bool is_unusual = (request.flags & O_TMPFILE & ~O_DIRECTORY) != 0 || request.has(O_CREAT | O_DIRECTORY);
    const Status valid = is_unusual ? check_flags(::openat(no_directory, "", request.flags, request.mode)) : Done{};
    if (!valid) return valid.error();
    return request;
  }
  constexpr size_t largest_how = 4096;
  if (call.argument(3) < sizeof(open_how)) return Errno{EINVAL};
  if (call.argument(3) > largest_how) return Errno{E2BIG};
  const Result<std::string> bytes = call.bytes(call.argument(2), call.argument(3));
  if (!bytes) return bytes.error();
  const Status valid = check_flags(::syscall(SYS_openat2, no_directory, "", bytes->data(), bytes->size()));
  if (!valid) return valid.error();
  open_how how{};
  bytes->copy(reinterpret_cast<char*>(&how), sizeof how);
  constexpr uint64_t known = RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS | RESOLVE_BENEATH |
                             RESOLVE_IN_ROOT | RESOLVE_CACHED;
  if (how.flags > INT_MAX || (how.resolve & ~known) != 0) return Errno{EINVAL};
  return OpenRequest{static_cast<int>(how.flags), static_cast<mode_t>(how.mode), how.resolve};
}

// A copy that lingers could make a program busy at exec, or keep a FIFO or a device open.
// It cannot prolong a lock: see take_lock.
Reply hand_over(Result<Fd> opened, const OpenRequest& request, mode_t mode) {
  Reply reply = Reply::handing_over(std::move(opened), request.flags);
  reply.may_linger = S_ISDIR(mode) || (S_ISREG(mode) && (!request.writes() || (mode & 0111) == 0));
  return reply;
}

// Removes a file that has just been made, unless a process outside has taken it up meanwhile.
std::function<void()> removal_of(Entry& entry, int file) {
  return [parent = std::make_shared<Fd>(std::move(entry.parent)), name = entry.name, file] {
    const Result<struct stat> made = stat_at(file);
    const Result<struct stat> present = stat_at(parent->get(), name);
    if (made && present && same_file(*made, *present) && made->st_size == 0) ::unlinkat(parent->get(), name.c_str(), 0);
  };
}

// Handing over can fail with EMFILE, so the file is emptied only after that, and before the caller goes on.
Reply hand_over_and_truncate(const Call& call, const Fd& file, const OpenRequest& request) {
  const int access = request.flags & O_ACCMODE;
  const Result<Fd> writer = access == O_WRONLY || access == O_RDWR
                                ? duplicate(file.get())
                                : open_at(AT_FDCWD, descriptor_path(file.get()), O_WRONLY);
  if (!writer) return writer.error();
  const Result<int> number = call.inject(file.get(), request.has(O_CLOEXEC));
  if (!number) return number.error();
  return ::ftruncate(writer->get(), 0) < 0 ? Errno::last() : Reply::returning(*number);
}

// O_EXCL makes sure that what is opened is the new file that was decided on.
Reply create(Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& entry, const PathMatch& match) {
  if (const Status adopted = adopt_umask(call); !adopted) return adopted;
  if (const Status admitted = sandbox.git_files.admit(entry, match); !admitted) return admitted;
  if (GitFiles::needs_stand_in(match.git)) {
    entry.file.reset();
    return Reply::handing_over(sandbox.git_files.stand_in(entry, match, request.flags, request.mode), request.flags);
  }
  Result<Fd> file = open_at(entry.parent.get(), entry.name, request.flags | O_EXCL, request.mode & ~set_id_bits);
  if (!file) return file.error();
  sandbox.guard.made(entry, match);
  report_dropped_set_id(sandbox.guard, entry, request.mode);
  Reply reply = hand_over(std::move(file), request, S_IFREG | (request.mode & 0777));
  reply.undo = removal_of(entry, reply.file.get());
  return reply;
}

// Judged as a new entry of the directory, under the name that the kernel will show for it.
Reply create_unnamed(Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& directory) {
  Entry entry{.path = child_path(directory.path, "#"), .parent = std::move(directory.file), .name = "#"};
  const Result<PathMatch> match = sandbox.guard.permit(Operation::write, entry);
  if (!match) return match.error();
  if (const Status adopted = adopt_umask(call); !adopted) return adopted;
  Result<Fd> file = open_at(entry.parent.get(), ".", request.flags, request.mode & ~set_id_bits);
  if (!file) return file.error();
  report_dropped_set_id(sandbox.guard, directory, request.mode);
  entry.file = std::move(*file);
  sandbox.guard.made(entry, *match);
  return Reply::handing_over(std::move(entry.file), request.flags);
}

Status check_type(const OpenRequest& request, mode_t mode) {
  if (request.has(O_CREAT | O_EXCL)) return Errno{EEXIST};
  if (request.has(O_CREAT) && S_ISDIR(mode)) return Errno{EISDIR};
  if (request.has(O_DIRECTORY) && !S_ISDIR(mode)) return Errno{ENOTDIR};
  if (S_ISLNK(mode)) return Errno{ELOOP};
  if (S_ISDIR(mode) && request.writes() && !request.has(O_TMPFILE)) return Errno{EISDIR};
  return Done{};
}

// A terminal becomes the controlling one only if the caller opens it itself. That is safe where the sandbox has a
// /dev/pts of its own: whatever the path says by then, Landlock lets the command write only there and to its streams.
bool may_open_terminal_itself(const Call& call, const Sandbox& sandbox, const OpenRequest& request) {
  const Supervision& work = sandbox.resources.work;
  return work.own_mounts() && work.landlock_files != 0 && !sandbox.policy.files.unrestricted &&
         call.number() == SYS_openat && (request.flags & (O_ACCMODE | O_NOCTTY)) == O_RDWR;
}

// The kernel's fs.protected_regular: in /tmp another user could have put it in the way.
bool is_planted(const Entry& entry) {
  if (entry.info.st_uid == ::geteuid() || !entry.parent) return false;
  const mode_t shared = S_ISVTX | S_IWOTH;
  const struct stat directory = stat_at(entry.parent.get()).value_or({});
  return (directory.st_mode & shared) == shared && (directory.st_uid != entry.info.st_uid || directory.st_uid != 0);
}

Reply open_regular_for_writing(const Call& call, Sandbox& sandbox, const OpenRequest& request, const Entry& entry,
                               int flags) {
  const bool has_content_to_lose = request.has(O_TRUNC) && entry.info.st_size > 0;
  Result<Fd> file =
      open_at(AT_FDCWD, descriptor_path(entry.file.get()), has_content_to_lose ? flags & ~O_TRUNC : flags);
  if (!file) return file.error();
  // A sealed memfd refuses to shrink, which must be known before the caller has a descriptor.
  const int seals = has_content_to_lose ? ::fcntl(file->get(), F_GET_SEALS) : -1;
  if (seals > 0 && (seals & F_SEAL_SHRINK) != 0) return Errno{EPERM};
  if (const Status dropped = drop_file_privileges(sandbox.guard, entry, file->get()); !dropped) return dropped;
  if (has_content_to_lose) return hand_over_and_truncate(call, *file, request);
  return hand_over(std::move(file), request, entry.info.st_mode);
}

// A settings file without its secrets, in place of the one that is hidden.
std::optional<Reply> serve_stand_in(const Sandbox& sandbox, const OpenRequest& request, const Entry& entry) {
  const std::vector<StandIn>& files = sandbox.policy.files.stand_ins;
  const auto found = std::ranges::find(files, entry.path, &StandIn::path);
  if (found == files.end() || request.writes()) return std::nullopt;
  const Result<Fd> text = memory_file(found->text);
  return Reply::handing_over(text ? open_at(AT_FDCWD, descriptor_path(text->get()), O_RDONLY) : text.error(),
                             request.flags);
}

Reply open_existing(Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& entry) {
  const mode_t mode = entry.info.st_mode;
  if (const Status fits = check_type(request, mode); !fits) return fits;
  if (request.has(O_TMPFILE)) return create_unnamed(call, sandbox, request, entry);
  if (std::optional<Reply> served = serve_stand_in(sandbox, request, entry)) return std::move(*served);
  const Operation operation = request.writes() ? Operation::write : S_ISDIR(mode) ? Operation::list : Operation::read;
  const Result<PathMatch> match = sandbox.guard.permit(operation, entry);
  if (!match) return match.error();
  if (request.writes() && request.reads() && !sandbox.guard.allows(Operation::read, entry, *match)) {
    return Errno{EACCES};
  }
  if (request.writes() && GitFiles::needs_stand_in(match->git)) {
    return Reply::handing_over(sandbox.git_files.stand_in(entry, *match, request.flags, 0), request.flags);
  }

  if (may_open_terminal_itself(call, sandbox, request) && sandbox.guard.terminals.owns(entry.info)) {
    return Reply::proceed();
  }

  const int flags = (request.flags & ~(O_CREAT | O_NOFOLLOW)) | O_NOCTTY;
  if (Terminals::is_controlling(entry.info)) {
    return Reply::handing_over(sandbox.guard.terminals.open_controlling(call, flags), flags);
  }
  if (S_ISFIFO(mode) && !call.has_free_descriptors(1)) return Errno{EMFILE};  // or the other end would see it open
  if (S_ISFIFO(mode) && !entry.is_nameless() && !request.has(O_NONBLOCK)) {
    return Reply::later([fifo = std::make_shared<Fd>(std::move(entry.file)), flags] {
      return Reply::handing_over(open_at(AT_FDCWD, descriptor_path(fifo->get()), flags), flags);
    });
  }
  if (S_ISREG(mode) && request.writes()) return open_regular_for_writing(call, sandbox, request, entry, flags);
  Result<Fd> file = open_at(AT_FDCWD, descriptor_path(entry.file.get()), flags);
  // The supervisor's own Landlock rules name the files that were there at the start.
  if (file.failed_with(EACCES) && S_ISREG(mode) && ::access(descriptor_path(entry.file.get()).c_str(), R_OK) == 0) {
    file = open_through_monitor(sandbox.monitor, entry.path);
  }
  if (file && Terminals::is_multiplexer(entry.info)) sandbox.guard.terminals.made(file->get());
  return hand_over(std::move(file), request, mode);
}

Reply open_or_create(Call& call, Sandbox& sandbox, const OpenRequest& request, Lookup& lookup) {
  Entry& entry = lookup.entry;
  const Follow follow = request.has(O_NOFOLLOW) || request.has(O_EXCL) ? Follow::no : Follow::yes;
  // Another process may make or remove the file between two steps.
  for (int attempt = 0; attempt < 8; ++attempt) {
    if (entry.names_entry() && entry.wants_directory) return entry.failing_with({EISDIR});
    if (entry.names_entry()) {
      const PathMatch match = sandbox.guard.match(entry, Operation::write);
      if (sandbox.guard.allows(Operation::write, entry, match)) {
        Reply created = create(call, sandbox, request, entry, match);
        if (created.value != -EEXIST || request.has(O_EXCL)) return created;
      }
    }
    const Status found = lookup.to_file(follow);
    if (entry.names_entry() && entry.wants_directory && (entry.file || lookup.is_missing())) return Errno{EISDIR};
    if (found && !request.has(O_EXCL) && S_ISREG(entry.info.st_mode) && is_planted(entry)) return Errno{EACCES};
    if (found) return open_existing(call, sandbox, request, entry);
    if (!lookup.is_missing()) return sandbox.guard.explain(found.error(), lookup, Operation::write);
    if (const Result<PathMatch> match = sandbox.guard.permit(Operation::write, entry); !match) {
      return match.error();
    }
  }
  return Errno{EAGAIN};
}

// Most directories can be told by their name alone from the few that only the supervisor can list.
bool is_plain_listing(Call& call, Sandbox& sandbox, const OpenRequest& request, std::string text) {
  const bool follows_link = !request.has(O_NOFOLLOW) || text.ends_with('/');
  text.erase(text.find_last_not_of('/') + 1);
  if (!sandbox.resources.work.landlock_lists_devices || sandbox.guard.may_be_on_the_way(base_name(text))) return false;
  return !follows_link || S_ISDIR(call.files().glance(call.integer(0), text).value_or({}).st_mode);
}

// Whether the text shows that a read needs no closer look. Landlock still decides, whatever the text says by then.
bool is_plain_read(Call& call, Sandbox& sandbox, const OpenRequest& request, const std::string& text) {
  if (!sandbox.policy.mechanisms.trace) {
    const auto is_its_name = [&](const StandIn& file) { return contains(file.names, base_name(text)); };
    return std::ranges::none_of(sandbox.policy.files.stand_ins, is_its_name);
  }
  // A walk of a tree opens one name at a time and follows no link.
  if (!request.has(O_NOFOLLOW) || contains(text, '/') || text.starts_with("..")) return false;
  const std::string directory = call.files().link_text(call.integer(0)).value_or({});
  return directory.starts_with('/') && !sandbox.guard.hidden_reads().looks_hidden(text, directory);
}

}  // namespace

// The supervisor closes its copy of a file only after the caller has gone on, and a lock lasts until the last copy is
// closed. By the time that this call is received, that has happened.
Reply take_lock(Call& /*call*/, Sandbox& /*sandbox*/) { return Reply::proceed(); }

Reply open_terminal_peer(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(2);
  return Reply::handing_over(sandbox.guard.terminals.open_peer(call, call.integer(0), flags), flags);
}

Reply open_file(Call& call, Sandbox& sandbox) {
  const Result<OpenRequest> request = read_request(call);
  if (!request) return request.error();
  // openat2 keeps its flags in memory, where they could turn into access mode 3, which Landlock does not check.
  const bool kernel_decides = sandbox.resources.work.reads != Reads::by_supervisor && !request->writes() &&
                              !request->has(O_CREAT) && call.number() == SYS_openat;
  if (request->has(O_PATH)) return Errno{ENOSYS};  // such a descriptor cannot be injected; callers fall back to openat

  const Result<std::string> text = call.text(call.argument(1), PATH_MAX);
  if (!text) return text.error();
  const bool is_listing = request->has(O_DIRECTORY);
  if (kernel_decides && (!is_listing || is_plain_listing(call, sandbox, *request, *text)) &&
      (sandbox.resources.work.reads != Reads::watched || is_plain_read(call, sandbox, *request, *text))) {
    return Reply::proceed();
  }
  // As in the kernel, this comes before anything is changed.
  const bool changes = request->writes() || request->has(O_CREAT);
  if (changes && !call.has_free_descriptors(1)) return Errno{EMFILE};
  Lookup lookup(call, request->restrictions);
  Status found = lookup.to_entry(call.integer(0), *text);
  if (found && request->has(O_CREAT)) return open_or_create(call, sandbox, *request, lookup);
  if (found) found = lookup.to_file(request->has(O_NOFOLLOW) ? Follow::no : Follow::yes);
  if (kernel_decides) {
    // Landlock cannot let a directory be listed and keep something beneath it hidden.
    const PathMatch match = found ? sandbox.guard.match(lookup.entry, Operation::list) : PathMatch{};
    const bool only_supervisor_lists =
        is_listing && (match.on_the_way || match.shows_names || match.is(PathKind::device) || lookup.entry.path == "/");
    const bool is_worth_a_look = sandbox.resources.work.reads == Reads::watched &&
                                 (!found || (match.effect() == Effect::none && !lookup.entry.is_nameless()));
    if (!only_supervisor_lists && !is_worth_a_look) return Reply::proceed();
  }
  if (found) return open_existing(call, sandbox, *request, lookup.entry);
  return sandbox.guard.explain(found.error(), lookup, changes ? Operation::write : Operation::read);
}

}  // namespace sbx
