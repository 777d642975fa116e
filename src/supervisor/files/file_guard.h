#pragma once

#include <fcntl.h>

#include "base/channel.h"
#include "rules/decide.h"
#include "rules/named_paths.h"
#include "supervisor/files/file_system.h"
#include "supervisor/files/folders.h"
#include "supervisor/files/locks.h"
#include "supervisor/files/lookup.h"
#include "supervisor/files/repositories.h"
#include "supervisor/files/shared_memory.h"
#include "supervisor/files/terminals.h"
#include "supervisor/resources.h"
#include "supervisor/subtrees.h"

namespace sbx {

// Asks the policy about entries, and adds what only a running sandbox knows.
class FileGuard {
 public:
  FileGuard(const Subtrees& subtrees, Resources& resources, const Channel& monitor);

  // The caller's, by which everything here decides.
  [[nodiscard]] Subtree& subtree() const { return subtrees_.current(); }
  [[nodiscard]] const Policy& policy() const { return subtree().policy(); }

  // Whether each refused read gets a denial.
  [[nodiscard]] bool explains_reads() const { return policy().mechanisms.trace || policy().approval.ask == Ask::live; }

  // These read the path from the caller's memory. `flags` are AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH.
  Decision<Entry> find_entry(Call& call, int directory, uint64_t path);
  Decision<Entry> find_file(Call& call, int directory, uint64_t path, int flags);
  // A lookup that a mount stopped is a refusal.
  Refusal explain(Errno error, const Lookup& lookup, Operation operation);

  PathMatch match(const Entry& entry, Operation operation);
  // For a path that a file names. Nothing holds it in place meanwhile.
  [[nodiscard]] PathMatch match_at(const std::string& path, Operation operation) const;
  // Whether each policy by itself has the same rules beneath both. A combined match can hide that one of them differs.
  bool each_level_lets_folder_move(const Entry& from, const Entry& to);
  // False if no directory of this name, wherever it lies, has a rule beneath it.
  [[nodiscard]] bool may_be_on_the_way(std::string_view name) const;
  bool allows(Operation operation, const Entry& entry, const PathMatch& match);
  Decision<PathMatch> permit(Operation operation, const Entry& entry);
  // See HiddenReads.
  [[nodiscard]] bool looks_hidden(std::string_view word, const std::string& directory) const;
  [[nodiscard]] std::optional<Denial> refused_read(std::string_view word, const std::string& directory) const;
  // For an operation that `allows` has refused.
  [[nodiscard]] Refusal refusal(Operation operation, const std::string& path, const PathMatch& match) const;

  // For a place that has just got a new entry, with its match from before.
  void made(const Entry& entry, const PathMatch& match);

  FileSystem file_system;
  Terminals terminals;
  Repositories repositories;
  Folders folders;
  Locks locks;  // `allows` refuses everything once one could not be had
  SharedMemory shared_memory;

 private:
  struct ClosedFolder {
    Fd folder;
    mode_t mode;  // to put back
  };
  [[nodiscard]] std::vector<ClosedFolder> open_the_way(const std::string& path) const;
  [[nodiscard]] const Subtree& judge_of(const Entry& entry) const;
  PathMatch match_by(const Subtree& level, const Entry& entry, Operation operation);
  PathMatch match_under(const Subtree& subtree, const Entry& entry, Operation operation);
  bool is_own_stream(Operation operation, const Entry& entry);
  [[nodiscard]] std::optional<bool> judge_process_file(Operation operation, const Entry& entry) const;

  const Subtrees& subtrees_;
  const Resources& resources_;
};

// Gives the supervisor the caller's umask, so that the kernel applies it, or a default ACL, as it would for the caller.
Status adopt_umask(const Call& call);

}  // namespace sbx
