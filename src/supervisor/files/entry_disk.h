#pragma once

#include "supervisor/files/folders.h"
#include "supervisor/files/locks.h"
#include "supervisor/files/lookup.h"
#include "supervisor/files/repositories.h"

namespace sbx {

// Finds the ancestors of a place by going up from its descriptor. By path, a move could make a `.git` look absent.
class EntryDisk : public Disk {
 public:
  EntryDisk(const Entry& entry, Repositories& repositories, Folders& folders, Locks& locks, uint64_t subtree)
      : entry_(entry), repositories_(repositories), folders_(folders), locks_(locks), subtree_(subtree) {}

  [[nodiscard]] Ownership ownership(std::string_view directory, const std::string& name) const override;
  [[nodiscard]] bool ignores_case(std::string_view directory) const override;
  [[nodiscard]] RepositoryParts parts(std::string_view directory, Intent intent) const override;
  [[nodiscard]] bool is_new(std::string_view directory) const override;
  [[nodiscard]] std::shared_ptr<const LocalRules> local_rules(std::string_view directory, FolderKind kind,
                                                              const FilePolicy& policy) const override;

 private:
  // Its base is no descriptor if the place is not where its path says, so that every look fails.
  [[nodiscard]] Location ancestor(std::string_view directory) const;
  [[nodiscard]] Fd find_parent() const;

  const Entry& entry_;
  Repositories& repositories_;
  Folders& folders_;
  Locks& locks_;
  uint64_t subtree_;  // whose policy is asking
  mutable std::optional<Fd> found_parent_;
  mutable std::optional<std::string> parent_identity_;
};

}  // namespace sbx
