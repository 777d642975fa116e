#pragma once

#include <optional>

#include "base/wire.h"
#include "rules/decide.h"

// What it takes to ask about a refused call, and to give a running sandbox another policy.
namespace sbx {

// What the gate knows of a change that it has refused.
struct RefusedChange {
  static constexpr size_t largest_text = 32 << 10;

  Strings paths;  // all that the call names: two for a move or a link
  bool makes_name = false;
  std::optional<std::string> new_text;  // of a protected file that would be replaced
  SBX_WIRE(paths, makes_name, new_text)
};

// For ToMonitor::access_question. To close its channel is to withdraw it.
struct AccessQuery {
  Denial denial;
  RefusedChange change;  // for a read, `paths` has the file
  std::string caller;    // its command line, which it can word as it likes
  pid_t process = 0;
  int call = 0;             // the system call's number
  uint64_t generation = 0;  // of the policy that refused it; the first is 0
  SBX_WIRE(denial, change, caller, process, call, generation)
};

enum class AccessAnswer : uint8_t {
  no,        // why, if anybody was asked
  once,      // the flags that were approved; the channel of a deputy for this call alone
  granted,   // the supervisor has been sent a policy that has the grant
  outdated,  // nobody was asked, since the supervisor has been sent another policy meanwhile
};

// The supervisor's Landlock rules are fixed at its start. So with each later policy comes a deputy: a helper of the
// monitor that makes the file calls which that policy allows and those rules refuse.
enum class FromDeputy : uint8_t {
  policy,  // first: the next piece of the encoded Policy
  ready,   // then, once
  // One of these answers each FileCall.
  done,      // with the file, for an open
  failed,    // the errno
  declined,  // the policy does not allow it
};

// It travels with the folder that holds `name` and, for the last three verbs, with a second descriptor.
struct FileCall {
  enum class Verb : uint8_t {
    open,  // with no name, the first descriptor is the file itself
    make_directory,
    make_node,
    make_symlink,  // `other` is its target
    remove,
    link,    // to the file that the second descriptor is
    rename,  // from `other`, in the second folder
    bind,    // the socket that the second descriptor is
  };

  Verb verb = Verb::open;
  std::string name, other;
  int flags = 0;
  uint32_t mode = 0, umask = 0;
  SBX_WIRE(verb, name, other, flags, mode, umask)
};

}  // namespace sbx
