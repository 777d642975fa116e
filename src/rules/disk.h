#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "rules/policy.h"
#include "rules/resolver.h"

namespace sbx {

enum class Ownership : uint8_t { absent, own, foreign };  // `own`: a sandboxed command made it

// Which entries of a folder are there, of those by which git knows a repository.
struct RepositoryParts {
  bool head = false, objects = false, refs = false, common_directory = false, worktrees = false;

  // A folder that serves only linked worktrees needs no HEAD of its own.
  [[nodiscard]] bool make_a_repository() const {
    return (head && common_directory) || (objects && refs && (head || worktrees));
  }
  // False if the folded name is that of no part.
  bool add(std::string_view name);
};

// A part that cannot be looked for counts as there.
RepositoryParts repository_parts(const Location& folder);

struct LocalRules;

struct FolderKind {
  Ownership dot_git = Ownership::absent;
  bool holds_settings = false;  // agents' settings are protected in it, unless it is new
};

enum class Intent : uint8_t { look, change };

// The facts about the file system that a decision can need. They are asked for only when a name or a change makes them
// matter, and `directory` is always an ancestor of the path being decided. In doubt, give the answer that protects.
class Disk {
 public:
  Disk() = default;
  Disk(const Disk&) = delete;
  Disk(Disk&&) = delete;
  Disk& operator=(const Disk&) = delete;
  Disk& operator=(Disk&&) = delete;
  virtual ~Disk() = default;

  [[nodiscard]] virtual Ownership ownership(std::string_view directory, const std::string& name) const = 0;
  [[nodiscard]] virtual bool ignores_case(std::string_view directory) const = 0;

  // These are asked only about a change. As they stand, they answer for a disk with nothing on it.
  [[nodiscard]] virtual RepositoryParts parts(std::string_view /*directory*/, Intent /*intent*/) const { return {}; }
  // Whether this run or launch made it.
  [[nodiscard]] virtual bool is_new(std::string_view /*directory*/) const { return true; }
  [[nodiscard]] virtual std::shared_ptr<const LocalRules> local_rules(std::string_view /*directory*/,
                                                                      FolderKind /*kind*/,
                                                                      const FilePolicy& /*policy*/) const {
    return nullptr;
  }
};

// For asking what the rules say by themselves.
class EmptyDisk : public Disk {
 public:
  [[nodiscard]] Ownership ownership(std::string_view /*directory*/, const std::string& /*name*/) const override {
    return Ownership::absent;
  }
  [[nodiscard]] bool ignores_case(std::string_view /*directory*/) const override { return false; }
};

// The folder in sbx's state with one record for each repository that a sandbox made, named by its birth_identity.
// A record is a link whose text is the last known path, or an empty file if there is none.
constexpr std::string_view repository_records = "repositories";
// Where a record goes once its repository has been the workspace. Its remotes are still a sandbox's choice.
constexpr std::string_view disowned_repositories = "disowned";

// Looks things up by path. Good for explaining and planning; too racy for enforcing.
class PathDisk : public Disk {
 public:
  explicit PathDisk(std::string state) : state_(std::move(state)) {}
  [[nodiscard]] Ownership ownership(std::string_view directory, const std::string& name) const override;
  [[nodiscard]] bool ignores_case(std::string_view directory) const override;
  [[nodiscard]] RepositoryParts parts(std::string_view directory, Intent intent) const override;
  [[nodiscard]] bool is_new(std::string_view directory) const override;
  [[nodiscard]] std::shared_ptr<const LocalRules> local_rules(std::string_view directory, FolderKind kind,
                                                              const FilePolicy& policy) const override;

 private:
  std::string state_;
};

bool directory_ignores_case(int base, const std::string& path);

// Equal for any two names that a case-blind directory could take for one, and for a few that it would not.
std::string folded(std::string_view name);

}  // namespace sbx
