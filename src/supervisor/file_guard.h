#pragma once

#include <fcntl.h>

#include <array>

#include "base/allowance.h"
#include "base/channel.h"
#include "policy/decide.h"
#include "supervisor/folders.h"
#include "supervisor/locks.h"
#include "supervisor/lookup.h"
#include "supervisor/repositories.h"
#include "supervisor/shared_memory.h"
#include "supervisor/surroundings.h"
#include "supervisor/terminals.h"

namespace sbx {

// Asks the policy about places, adds what only a running sandbox knows, and reports refusals.
class FileGuard {
 public:
  FileGuard(const Policy& policy, Surroundings& around, const Channel& monitor);

  // These read the path from the caller's memory. `flags` are AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  Result<Place> entry(Call& call, int directory, uint64_t path);
  Result<Place> file(Call& call, int directory, uint64_t path, int flags);
  // A lookup that a mount stopped is a refusal, and is reported as one.
  Errno explain(Errno error, const Lookup& lookup, Operation operation);

  Standing standing(const Place& place, Operation operation);
  // For a path that a file names. Nothing holds it in place meanwhile.
  Standing standing_at(const std::string& path, Operation operation);
  // False if no directory of this name, wherever it lies, has a rule beneath it.
  bool may_be_on_the_way(std::string_view name);
  bool allows(Operation operation, const Place& place, const Standing& standing);
  // EACCES, reported, unless it is allowed.
  Result<Standing> permit(Operation operation, const Place& place);
  Errno refuse(Denial denial);
  // For an operation that `allows` has refused.
  Errno report(Operation operation, const std::string& path, const Standing& standing);

  // For a place that has just got a new entry, with its standing from before.
  void made(const Place& place, const Standing& standing);

  Terminals terminals;
  Repositories repositories;
  Folders folders;
  Locks locks;  // `allows` refuses everything once one could not be had
  SharedMemory shared_memory;

 private:
  struct Stream {
    struct stat info {};
    int mode = O_ACCMODE;
  };
  struct ClosedFolder {
    Fd folder;
    mode_t mode;  // to put back
  };
  std::vector<ClosedFolder> open_the_way(const std::string& path);
  [[nodiscard]] bool is_own_stream(Operation operation, const Place& place) const;
  [[nodiscard]] std::optional<bool> judge_process_file(Operation operation, const Place& place) const;

  const FileTree& tree();  // built at the first need, which a short command may never have

  const Policy& policy_;
  const Surroundings& around_;
  const Channel& monitor_;
  std::shared_ptr<const FileTree> tree_;
  std::optional<std::set<std::string>> names_on_the_way_;
  std::array<Stream, 3> streams_;
  Allowance waits_for_lines_{10};  // a flood of denials must not hold up every other call
};

// Gives the supervisor the caller's umask, so that the kernel applies it, or a default ACL, as it would for the caller.
Status adopt_umask(const Call& call);

}  // namespace sbx
