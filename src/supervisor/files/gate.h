#pragma once

#include "supervisor/files/changes.h"
#include "supervisor/sandbox.h"
#include "supervisor/turns.h"

namespace sbx {

// The one way to change a file for the command.
Reply pass_gate(Sandbox& sandbox, const Change& change);

// The gate's steps, which nothing else may call.

struct Permit {
  enum class Way : uint8_t {
    as_asked,
    pretend,      // nothing changes, and the call succeeds
    drop_source,  // for a Move: what is at the target stays, and the source goes
    stand_in,     // for an open: the command gets a file in memory, see GitFiles
    by_monitor,   // a writable root or the way to one, where the supervisor has no right on the folder above
    keep,         // the entry stays as it is, and git's checkout goes on, see Checkouts
    vetted_copy,  // `text` is installed as the supervisor's own copy
    unshared,     // for a write: it goes to a copy that first takes the file's name, see package_files.h
  };

  PathMatch match;  // of the entry that is made or changed, which for a Move is the target
  Way way = Way::as_asked;
  std::string text;
  std::optional<Denial> denial;  // for a change that is not made, though the call succeeds

  // For a Move.
  PathMatch source_match;  // if something takes the source's place
  mode_t moved_type = 0, exchanged_type = 0;
  std::optional<mode_t> mode;  // of a vetted copy, if not that of the file it replaces
};

// Keeps other calls away from the change's paths. Ends the turn unless it is one that can be made beside them.
void claim_or_go_alone(SharedTurn& turn, const Change& change);

// It takes the locks that its verdict rests on. They hold until the call has been answered.
Decision<Permit> decide_change(Sandbox& sandbox, const Change& change);

// Part of that decision: a way for git to go on after a refusal.
std::optional<Permit> exception_for_git(Sandbox& sandbox, const Change& change, const Refusal& refusal);

// With what a question about it needs.
Reply refuse_change(Sandbox& sandbox, const Change& change, const Refusal& refusal);
// After an answer of `once`. The second is for a read too.
Decision<Permit> hold_to_approved(Sandbox& sandbox, const Change& change, Permit permit);
Objection differs_from_approved(const Sandbox& sandbox, const std::string& operation, const std::string& path);

Reply perform_change(Sandbox& sandbox, const Change& change, const Permit& permit);
// Part of performing a Move, whose source may be an index that lists a protected file.
Status amend_index(Sandbox& sandbox, const change::Move& move);

}  // namespace sbx
