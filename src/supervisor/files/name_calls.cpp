#include <climits>
#include <cstdio>

#include "base/files.h"
#include "supervisor/files/gate.h"
#include "supervisor/handlers.h"

namespace sbx {
namespace {

// The arguments at `first` and after it are a directory and a path.
Decision<Entry> named_entry(Call& call, Sandbox& sandbox, size_t first) {
  return sandbox.guard.find_entry(call, call.integer(first), call.argument(first + 1));
}

}  // namespace

Reply make_directory(Call& call, Sandbox& sandbox) {
  const Decision<Entry> entry = named_entry(call, sandbox, 0);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::MakeDirectory{call, *entry, static_cast<mode_t>(call.argument(2))});
}

Reply make_node(Call& call, Sandbox& sandbox) {
  const auto mode = static_cast<mode_t>(call.argument(2));
  if (S_ISCHR(mode) || S_ISBLK(mode) || S_ISDIR(mode)) return Errno{EPERM};
  const Decision<Entry> entry = named_entry(call, sandbox, 0);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::MakeNode{call, *entry, mode});
}

Reply make_symlink(Call& call, Sandbox& sandbox) {
  const Result<std::string> target = call.text(call.argument(0), PATH_MAX);
  if (!target) return target.error();
  if (target->empty()) return Errno{ENOENT};
  const Decision<Entry> entry = named_entry(call, sandbox, 1);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::MakeSymlink{call, *entry, *target});
}

Reply make_link(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(4);
  if ((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) != 0) return Errno{EINVAL};
  const int lookup_flags = (flags & AT_EMPTY_PATH) | ((flags & AT_SYMLINK_FOLLOW) != 0 ? 0 : AT_SYMLINK_NOFOLLOW);
  const Decision<Entry> source = sandbox.guard.find_file(call, call.integer(0), call.argument(1), lookup_flags);
  if (!source) return source.refusal();
  const Decision<Entry> entry = named_entry(call, sandbox, 2);
  if (!entry) return entry.refusal();
  return pass_gate(sandbox, change::MakeLink{call, *entry, *source});
}

Reply remove_entry(Call& call, Sandbox& sandbox) {
  const int flags = call.integer(2);
  if ((flags & ~AT_REMOVEDIR) != 0) return Errno{EINVAL};
  const Decision<Entry> entry = named_entry(call, sandbox, 0);
  if (!entry) return entry.refusal();
  // The kernel refuses ".", ".." and "/", each with an error of its own.
  if (!entry->names_entry()) return status_of(::unlinkat(entry->parent.get(), entry->spelled().c_str(), flags));
  return pass_gate(sandbox, change::Remove{call, *entry, flags});
}

Reply rename_entry(Call& call, Sandbox& sandbox) {
  const auto flags = static_cast<unsigned>(call.argument(4));
  const bool exchanges = (flags & RENAME_EXCHANGE) != 0;
  if ((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE | RENAME_WHITEOUT)) != 0 ||
      (exchanges && flags != RENAME_EXCHANGE)) {
    return Errno{EINVAL};
  }
  const Decision<Entry> from = named_entry(call, sandbox, 0);
  if (!from) return from.refusal();
  const Decision<Entry> to = named_entry(call, sandbox, 2);
  if (!to) return to.refusal().denial ? to.refusal() : from->failing_with(to.refusal().error);
  if (!from->names_entry() || !to->names_entry()) {
    // As above.
    return status_of(
        ::renameat2(from->parent.get(), from->spelled().c_str(), to->parent.get(), to->spelled().c_str(), flags));
  }
  return pass_gate(sandbox, change::Move{call, *from, *to, flags});
}

}  // namespace sbx
