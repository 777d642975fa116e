#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstring>

#include "base/files.h"
#include "rules/connections.h"
#include "supervisor/files/gate.h"
#include "supervisor/network/socket_calls.h"

namespace sbx {
namespace {

std::string unix_address(const std::string& path) {
  const sa_family_t family = AF_UNIX;
  return std::string(reinterpret_cast<const char*>(&family), sizeof family) + path;
}

// Empty for no name. An abstract name starts with a NUL, and a path ends at one.
Result<std::string> name_in(const std::string& address) {
  if (!address.starts_with(unix_address({})) || address.size() > sizeof(sockaddr_un)) return Errno{EINVAL};
  const std::string name = address.substr(sizeof(sa_family_t));
  return name.starts_with('\0') ? name : name.substr(0, name.find('\0'));
}

// Where files have no birth time, the time of the bind stands in for it.
std::string file_key(int directory, const std::string& name = {}) {
  if (const Result<std::string> birth = birth_identity(directory, name)) return "file-" + *birth;
  const timespec bound = stat_at(directory, name).value_or({}).st_mtim;
  return identity_of(directory, name) + "-" + std::to_string(bound.tv_sec) + "." + std::to_string(bound.tv_nsec);
}

// Each type of socket has abstract names of its own, and /proc shows a name only roughly.
std::string abstract_key(ino_t inode, int type, std::string_view name) {
  std::string key = "abstract-" + std::to_string(inode) + '-' + std::to_string(type) + '-';
  for (const char byte : name)
    key += {static_cast<char>('a' + (byte & 0xf)), static_cast<char>('a' + ((byte >> 4) & 0xf))};
  return key;
}

// The kernel may have chosen the name.
void claim_abstract(Sandbox& sandbox, const Socket& socket) {
  std::string address(sizeof(sockaddr_un), '\0');
  socklen_t size = address.size();
  if (::getsockname(socket.copy.get(), reinterpret_cast<sockaddr*>(address.data()), &size) < 0) return;
  sandbox.owned.add(socket_key(socket.inode), sandbox.subtree());
  sandbox.owned.add(abstract_key(socket.inode, socket.type, name_in(address.substr(0, size)).value_or({})),
                    sandbox.subtree());
}

Reply connect_abstract(Sandbox& sandbox, Socket& socket, const std::string& name) {
  const std::string shown = '@' + name.substr(1);
  const Subtree::Verdict verdict = sandbox.subtree().decide_unix_socket(shown);
  if (verdict.reach != Reach::allowed && !(verdict.level->is_root() && sandbox.work().own_network())) {
    const Result<std::vector<ino_t>> holders = abstract_sockets(name);
    if (!holders || holders->empty()) return Errno{ECONNREFUSED};
    const auto is_own = [&](ino_t inode) { return sandbox.owned.has(socket_key(inode), *verdict.level); };
    const auto holds_it = [&](ino_t inode) {
      return sandbox.owned.has(abstract_key(inode, socket.type, name), *verdict.level);
    };
    if (!std::ranges::all_of(*holders, is_own) || !std::ranges::any_of(*holders, holds_it)) {
      return Refusal(describe("connect", shown, verdict), ECONNREFUSED);
    }
  }
  return connect_to(socket, unix_address(name));
}

}  // namespace

Reply bind_unix(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address) {
  const Result<std::string> name = name_in(address);
  if (!name) return name.error();
  if (name->empty() || name->starts_with('\0')) {
    const Status bound = bind_to(socket, address);
    if (bound) claim_abstract(sandbox, socket);
    return bound;
  }
  // Programs read the name back, so the kernel must get it as it was written, and resolves it again. No sandbox
  // can change where it leads meanwhile: this one is waiting here, and the others for the locks.
  Locks& locks = sandbox.guard.locks;
  Lookup lookup(call);
  lookup.lock_the_way(locks);
  if (const Status found = lookup.to_entry(AT_FDCWD, *name); !found) {
    return sandbox.guard.explain(found.error(), lookup, Operation::plant);
  }
  const Entry& entry = lookup.entry;
  if (!entry.names_entry() || stat_at(entry.parent.get(), entry.name)) return Errno{EADDRINUSE};
  const bool is_way_locked = !locks.gave_up();
  if (!is_way_locked) locks.release();
  const bool keeps_name = is_way_locked && lookup.is_repeatable();
  Reply bound = pass_gate(sandbox, change::BindSocket{call, entry, socket.copy.get(), keeps_name ? *name : ""});
  if (bound.value == 0) sandbox.owned.add(file_key(entry.parent.get(), entry.name), sandbox.subtree());
  return bound;
}

Reply connect_unix(Call& call, Sandbox& sandbox, Socket& socket, const std::string& address) {
  const Result<std::string> name = name_in(address);
  if (!name || name->empty()) return Errno{EINVAL};
  if (name->starts_with('\0')) return connect_abstract(sandbox, socket, *name);

  Lookup lookup(call);
  Status found = lookup.to_entry(AT_FDCWD, *name);
  if (found) found = lookup.to_file(Follow::yes);
  if (!found) return found;
  Entry& entry = lookup.entry;
  if (!S_ISSOCK(entry.info.st_mode)) return Errno{ECONNREFUSED};
  const Subtree::Verdict verdict = sandbox.subtree().decide_unix_socket(entry.path);
  const PathMatch match = sandbox.guard.match(entry, Operation::read);
  // A listed socket needs no read grant, but a rule that hides it still counts.
  if (match.is_denied()) {
    return Refusal({"connect", entry.path, name_rule(Verdict::hidden, match), {}, false, true});
  }
  if (verdict.reach != Reach::allowed && !sandbox.owned.has(file_key(entry.file.get()), *verdict.level)) {
    return Refusal(describe("connect", entry.path, verdict), EACCES);
  }
  const std::string checked = unix_address(descriptor_path(entry.file.get()));
  return connect_to(socket, checked, std::move(entry.file));
}

}  // namespace sbx
