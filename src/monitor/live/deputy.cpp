#include "monitor/live/deputy.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "base/files.h"
#include "base/path.h"

namespace sbx {
namespace {

using Verb = FileCall::Verb;

bool takes_two_descriptors(Verb verb) { return verb == Verb::link || verb == Verb::rename || verb == Verb::bind; }

bool is_unnamed_file(const FileCall& call) { return call.verb == Verb::open && (call.flags & O_TMPFILE) == O_TMPFILE; }

// A final slash decides some of the kernel's errors. An open would follow a link before it, and no other call does.
std::optional<std::string_view> entry_name(std::string_view name, Verb verb) {
  if (verb != Verb::open && name.ends_with('/')) name.remove_suffix(1);
  const bool is_plain = name != "." && name != ".." && !contains(name, '/') && !contains(name, '\0');
  return is_plain && (!name.empty() || verb == Verb::open) ? std::optional(name) : std::nullopt;
}

// It must not wait for the other end of a FIFO.
Result<Fd> open_without_waiting(const FileCall& call, int place) {
  const int flags = call.flags | O_NONBLOCK | O_NOCTTY;
  Result<Fd> file = call.name.empty() ? open_at(AT_FDCWD, descriptor_path(place), flags & ~O_NOFOLLOW, call.mode)
                                      : open_at(place, call.name, flags | O_NOFOLLOW, call.mode);
  if (file && (call.flags & O_NONBLOCK) == 0) {
    ::fcntl(file->get(), F_SETFL, ::fcntl(file->get(), F_GETFL) & ~O_NONBLOCK);
  }
  return file;
}

Status bind_in_folder(int socket, int folder, const std::string& name) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (name.size() > sizeof address.sun_path) return Errno{EINVAL};
  name.copy(std::begin(address.sun_path), sizeof address.sun_path);
  if (::fchdir(folder) < 0) return Errno::last();
  const Status bound = status_of(::bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address));
  std::ignore = ::chdir("/");
  return bound;
}

Status change_entry(const FileCall& call, int folder, int second) {
  const char* const name = call.name.c_str();
  switch (call.verb) {
    case Verb::make_directory: return status_of(::mkdirat(folder, name, call.mode));
    case Verb::make_node: return status_of(::mknodat(folder, name, call.mode, 0));
    case Verb::make_symlink: return status_of(::symlinkat(call.other.c_str(), folder, name));
    case Verb::remove: return status_of(::unlinkat(folder, name, call.flags));
    case Verb::link:
      return status_of(::linkat(AT_FDCWD, descriptor_path(second).c_str(), folder, name, AT_SYMLINK_FOLLOW));
    case Verb::rename: return status_of(::renameat2(second, call.other.c_str(), folder, name, call.flags));
    case Verb::bind: return bind_in_folder(second, folder, call.name);
    case Verb::open: break;
  }
  return Errno{EINVAL};
}

}  // namespace

bool is_beyond_deputies(std::string_view path) { return is_within(path, "/proc") || is_within(path, "/dev"); }

// The descriptor may be on one of the sandbox's read-only mounts, and its path is believed only if that leads to it.
std::optional<Deputy::Place> Deputy::locate(const Fd& given, std::string_view name) {
  std::string path = read_link(AT_FDCWD, descriptor_path(given.get())).value_or({});
  const Result<struct stat> info = stat_at(given.get());
  struct statfs system {};
  if (!info || !path.starts_with('/') || ::fstatfs(given.get(), &system) < 0 || system.f_type == PROC_SUPER_MAGIC) {
    return std::nullopt;
  }
  const bool has_no_name = S_ISREG(info->st_mode) && info->st_nlink == 0;  // as one from O_TMPFILE
  Result<Fd> found = has_no_name ? duplicate(given.get()) : open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
  if (!found || !same_file(stat_at(found->get()).value_or({}), *info)) return std::nullopt;
  if (has_no_name) path.resize(std::min(path.size(), path.rfind(" (deleted)")));
  return Place{std::move(*found), name.empty() ? path : child_path(path, name)};
}

// The supervisor installs a text by way of a draft beside the file.
bool Deputy::is_within_limits(const std::string& path) const {
  const auto covers_it = [&](const std::string& approved) {
    return is_within(path, approved) ||
           (base_name(path).starts_with(draft_prefix) && parent_path(path) == parent_path(approved));
  };
  return !is_beyond_deputies(path) && (!limits_.paths || std::ranges::any_of(*limits_.paths, covers_it));
}

bool Deputy::may_write(const std::string& path) const {
  return is_within_limits(path) && tree_.match(path, PathDisk(policy_.places.state)).effect() == Effect::write;
}

bool Deputy::may(const FileCall& call, const std::string& path) const {
  if (may_write(path)) return true;
  const std::string& slot = limits_.journal_slot;
  if (call.verb == Verb::link) return !slot.empty() && is_within(path, slot);
  if (!is_within_limits(path)) return false;
  if (call.verb == Verb::make_directory) {
    return std::ranges::any_of(policy_.files.rules, [&](const FileRule& rule) {
      return rule.effect == Effect::write && is_within(rule.path, path);
    });
  }
  const bool only_reads = call.verb == Verb::open && (call.flags & (O_ACCMODE | O_CREAT | O_TRUNC)) == O_RDONLY;
  return only_reads && tree_.match(path, PathDisk(policy_.places.state)).effect() == Effect::read;
}

std::optional<Result<Fd>> Deputy::carry_out(const FileCall& call, const std::vector<Fd>& descriptors) const {
  const std::optional<std::string_view> name = entry_name(call.name, call.verb);
  if (!name || descriptors.size() != (takes_two_descriptors(call.verb) ? 2 : 1)) return std::nullopt;
  if (is_unnamed_file(call) && !name->empty()) return std::nullopt;
  const std::optional<Place> place = locate(descriptors.front(), is_unnamed_file(call) ? "#" : *name);
  if (!place || !may(call, place->path)) return std::nullopt;

  std::optional<Place> source;
  if (call.verb == Verb::link || call.verb == Verb::rename) {
    const std::optional<std::string_view> other = call.verb == Verb::link ? "" : entry_name(call.other, call.verb);
    if (other) source = locate(descriptors.back(), *other);
    if (!source || !may_write(source->path)) return std::nullopt;
  }
  ::umask(call.umask);
  if (call.verb == Verb::open) return open_without_waiting(call, place->descriptor.get());
  const Status changed =
      change_entry(call, place->descriptor.get(), (source ? source->descriptor : descriptors.back()).get());
  return changed ? Result<Fd>(Fd()) : changed.error();
}

void Deputy::serve(const Channel& supervisor, int lifeline) const {
  const std::string policy = wire::encode(policy_);
  for (size_t start = 0; start < policy.size(); start += Channel::largest_body) {
    if (!supervisor.send(FromDeputy::policy, std::string_view(policy).substr(start, Channel::largest_body))) return;
  }
  supervisor.send(FromDeputy::ready);
  std::array<pollfd, 2> events{{{supervisor.get(), POLLIN, 0}, {lifeline, POLLIN, 0}}};
  while (TEMP_FAILURE_RETRY(::poll(events.data(), events.size(), -1)) > 0 && events.back().revents == 0) {
    std::optional<Message> message = supervisor.receive();
    if (!message) return;
    const std::optional<Result<Fd>> result = carry_out(wire::decode<FileCall>(message->body), message->descriptors);
    message.reset();  // or a socket would stay open for a moment after its owner has closed it
    if (!result) {
      supervisor.send(FromDeputy::declined);
    } else if (const Result<Fd>& file = *result; !file) {
      supervisor.send(FromDeputy::failed, wire::encode(file.error().code));
    } else {
      supervisor.send(FromDeputy::done, {}, std::vector<int>(*file ? 1 : 0, file->get()));
    }
  }
}

}  // namespace sbx
