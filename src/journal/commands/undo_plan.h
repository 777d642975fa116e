#pragma once

#include <map>

#include "journal/commands/selection.h"
#include "journal/store/contents.h"

namespace sbx::journal {

struct UndoPlan {
  std::vector<Action> actions;     // in the order in which they must be done
  std::map<std::string, Fd> held;  // by path: content that is only in the tree, where an action may remove it
  std::vector<Change> effects;     // from what is there now to what will be
  Strings conflicts;               // these have changed since; there are no actions unless the request forces
  Strings lost;                    // these cannot be brought back, and stay as they are
  Strings crowded;                 // folders that the steps made, and that stay for what else is in them
};

// Looks at the tree, and changes nothing. Throws Failure.
UndoPlan plan_undo(const Selection& selection, const Request& request, const Journal& journal, Tree& tree,
                   Contents& contents);

inline Contents::Match match_for(const Request& request) {
  return request.force ? Contents::Match::same_file : Contents::Match::exact;
}

}  // namespace sbx::journal
