#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/gate.h"
#include "supervisor/files/opening.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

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

Status check_type(const OpenRequest& request, mode_t mode) {
  if (request.has(O_CREAT | O_EXCL)) return Errno{EEXIST};
  if (request.has(O_CREAT) && S_ISDIR(mode)) return Errno{EISDIR};
  if (request.has(O_DIRECTORY) && !S_ISDIR(mode)) return Errno{ENOTDIR};
  if (S_ISLNK(mode)) return Errno{ELOOP};
  if (S_ISDIR(mode) && request.writes() && !request.has(O_TMPFILE)) return Errno{EISDIR};
  return Done{};
}

// The kernel's fs.protected_regular: in /tmp another user could have put it in the way.
bool is_planted(const Entry& entry) {
  if (entry.info.st_uid == ::geteuid() || !entry.parent) return false;
  const mode_t shared = S_ISVTX | S_IWOTH;
  const struct stat directory = stat_at(entry.parent.get()).value_or({});
  return (directory.st_mode & shared) == shared && (directory.st_uid != entry.info.st_uid || directory.st_uid != 0);
}

// A settings file without its secrets, in place of the one that is hidden.
std::optional<Reply> serve_stand_in(const Sandbox& sandbox, const OpenRequest& request, const Entry& entry) {
  const std::vector<StandIn>& files = sandbox.policy().files.stand_ins;
  const auto found = std::ranges::find(files, entry.path, &StandIn::path);
  if (found == files.end()) return std::nullopt;
  const Result<Fd> text = memory_file(found->text);
  return Reply::handing_over(text ? open_at(AT_FDCWD, descriptor_path(text->get()), O_RDONLY) : text.error(),
                             request.flags);
}

Reply open_existing(Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& entry) {
  if (const Status fits = check_type(request, entry.info.st_mode); !fits) return fits;
  if (request.has(O_TMPFILE)) {
    Entry unnamed{.path = child_path(entry.path, "#"), .parent = std::move(entry.file), .name = "#"};
    return pass_gate(sandbox, change::CreateUnnamed{call, unnamed, request});
  }
  if (request.writes()) return pass_gate(sandbox, change::OpenForWriting{call, entry, request});
  if (Objection objection = differs_from_approved(sandbox, "read", entry.path)) return std::move(*objection);
  if (std::optional<Reply> served = serve_stand_in(sandbox, request, entry)) return std::move(*served);
  const Decision<PathMatch> match =
      sandbox.guard.permit(S_ISDIR(entry.info.st_mode) ? Operation::list : Operation::read, entry);
  if (!match) return match.refusal();
  return open_permitted(call, sandbox, request, entry);
}

Reply open_or_create(Call& call, Sandbox& sandbox, const OpenRequest& request, Lookup& lookup) {
  Entry& entry = lookup.entry;
  const Follow follow = request.has(O_NOFOLLOW) || request.has(O_EXCL) ? Follow::no : Follow::yes;
  // Another process may make or remove the file between two steps.
  for (int attempt = 0; attempt < 8; ++attempt) {
    if (entry.names_entry() && entry.wants_directory) return entry.failing_with({EISDIR});
    const Status found = lookup.to_file(follow);
    if (entry.names_entry() && entry.wants_directory && (entry.file || lookup.is_missing())) return Errno{EISDIR};
    if (found && !request.has(O_EXCL) && S_ISREG(entry.info.st_mode) && is_planted(entry)) return Errno{EACCES};
    const bool is_checked_out = request.has(O_EXCL) && sandbox.checkouts.has_removed(entry);
    if (found && !is_checked_out) return open_existing(call, sandbox, request, entry);
    if (!found && !lookup.is_missing()) return sandbox.guard.explain(found.error(), lookup, Operation::write);
    Reply created = pass_gate(sandbox, change::CreateFile{call, entry, request});
    if (created.value != -EEXIST || request.has(O_EXCL)) return created;
  }
  return Errno{EAGAIN};
}

// Most directories can be told by their name alone from the few that only the supervisor can list.
bool is_plain_listing(Call& call, Sandbox& sandbox, const OpenRequest& request, std::string text) {
  const bool follows_link = !request.has(O_NOFOLLOW) || text.ends_with('/');
  text.erase(text.find_last_not_of('/') + 1);
  if (!sandbox.work().landlock_lists_devices || sandbox.guard.may_be_on_the_way(base_name(text))) return false;
  return !follows_link || S_ISDIR(call.files().glance(call.integer(0), text).value_or({}).st_mode);
}

// Whether the text shows that a read needs no closer look. Landlock still decides, whatever the text says by then.
bool is_plain_read(Call& call, Sandbox& sandbox, const OpenRequest& request, const std::string& text) {
  if (!sandbox.guard.explains_reads()) {
    const auto is_its_name = [&](const StandIn& file) { return contains(file.names, base_name(text)); };
    return std::ranges::none_of(sandbox.policy().files.stand_ins, is_its_name);
  }
  // A walk of a tree opens one name at a time and follows no link.
  if (!request.has(O_NOFOLLOW) || contains(text, '/') || text.starts_with("..")) return false;
  const std::string directory = call.files().link_text(call.integer(0)).value_or({});
  return directory.starts_with('/') && !sandbox.guard.looks_hidden(text, directory);
}

}  // namespace

// The supervisor closes its copy of a file only after the caller has gone on, and a lock lasts until the last copy is
// closed. By the time that this call is received, that has happened.
Reply take_lock(Call& /*call*/, Sandbox& /*sandbox*/) { return Reply::proceed(Because::nothing_rests_on_it); }

Reply open_terminal_peer(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(2);
  return Reply::handing_over(sandbox.guard.terminals.open_peer(call, call.integer(0), flags), flags);
}

Reply open_file(Call& call, Sandbox& sandbox) {
  const Result<OpenRequest> request = read_request(call);
  if (!request) return request.error();
  // openat2 keeps its flags in memory, where they could turn into access mode 3, which Landlock does not check.
  // Landlock knows nothing of a later policy.
  const bool kernel_decides = sandbox.work().reads != Reads::by_supervisor && !sandbox.guard.file_system.has_deputy() &&
                              !request->writes() && !request->has(O_CREAT) && call.number() == SYS_openat;
  if (request->has(O_PATH)) return Errno{ENOSYS};  // such a descriptor cannot be injected; callers fall back to openat

  const Result<std::string> text = call.text(call.argument(1), PATH_MAX);
  if (!text) return text.error();
  const bool is_listing = request->has(O_DIRECTORY);
  if (kernel_decides && (!is_listing || is_plain_listing(call, sandbox, *request, *text)) &&
      (sandbox.work().reads != Reads::watched || is_plain_read(call, sandbox, *request, *text))) {
    return Reply::proceed(Because::kernel_enforces);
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
    const bool is_worth_a_look = sandbox.work().reads == Reads::watched &&
                                 (!found || (match.effect() == Effect::none && !lookup.entry.is_nameless()));
    if (!only_supervisor_lists && !is_worth_a_look) return Reply::proceed(Because::kernel_enforces);
  }
  if (found) return open_existing(call, sandbox, *request, lookup.entry);
  return sandbox.guard.explain(found.error(), lookup, changes ? Operation::write : Operation::read);
}

}  // namespace sbx
