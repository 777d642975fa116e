#pragma once

#include <sys/resource.h>
#include <sys/stat.h>

#include <array>
#include <memory>
#include <set>

#include "base/channel.h"
#include "protocol/subtrees.h"
#include "rules/connections.h"
#include "supervisor/processes/process_count.h"

namespace sbx {

// The processes that share a policy: the whole sandbox, all that an agent starts, or what a nested `sbx run` starts.
class Subtree : public std::enable_shared_from_this<Subtree> {
 public:
  using Mark = rlim_t;  // see Subtrees
  using Levels = std::vector<const Subtree*>;

  // A standard stream that it was started with, and may open again by name.
  struct Stream {
    struct stat info {};
    int mode = O_ACCMODE;
  };

  // Under a policy from the monitor.
  Subtree(std::shared_ptr<const Policy> policy, const Supervision& work, std::shared_ptr<Subtree> parent = nullptr,
          Mark mark = 0);
  // Under a policy from a nested sbx, which listens on the other end of the channel.
  Subtree(SubtreeRequest request, Channel owner, const std::shared_ptr<Subtree>& parent, Mark mark);
  Subtree(const Subtree&) = delete;
  Subtree(Subtree&&) = delete;
  Subtree& operator=(const Subtree&) = delete;
  Subtree& operator=(Subtree&&) = delete;
  ~Subtree();

  [[nodiscard]] bool is_root() const { return !parent_; }
  [[nodiscard]] bool is_nested() const { return static_cast<bool>(owner_); }
  [[nodiscard]] Subtree* parent() const { return parent_.get(); }
  [[nodiscard]] Mark mark() const { return mark_; }
  [[nodiscard]] const Channel& owner() const { return owner_; }
  // Whether the process is in this subtree, or in one inside it.
  [[nodiscard]] bool holds(pid_t pid) const;

  // What is in force: see policy_within.
  [[nodiscard]] const Policy& policy() const { return *policy_; }
  [[nodiscard]] const Supervision& work() const { return work_; }
  [[nodiscard]] const ClientRights& rights() const { return rights_; }

  // Each subtree that has a say about paths and addresses: one with a policy from the monitor first, and this one last.
  [[nodiscard]] const Levels& levels() const { return levels_; }
  [[nodiscard]] const Policy& own_policy() const { return *own_; }
  [[nodiscard]] const FileTree& own_tree() const;  // built at the first need, which a short command may never have
  [[nodiscard]] const std::set<std::string>& own_names_on_the_way() const;

  // The strictest verdict of all the levels. `level` is whose listeners count as own, or whose proxy it is.
  struct Verdict : ConnectionVerdict {
    const Subtree* level = nullptr;
  };
  [[nodiscard]] Verdict decide_loopback(uint16_t port) const;
  [[nodiscard]] Verdict decide_listening(uint16_t port) const;
  [[nodiscard]] Verdict decide_unix_socket(const std::string& name) const;

  // Whether it is only for a nested policy that this was refused. It says who is told, and no access rests on it.
  [[nodiscard]] bool is_nested_refusal(const Denial& denial) const;

  std::array<Stream, 3> streams;
  ProcessCount processes;
  // A process that runs this has entered, but still has the secrets of the place that it came from.
  std::optional<struct stat> entry_program;

 private:
  friend class Subtrees;
  void replace_policy(std::shared_ptr<const Policy> policy);
  template <class Decide>
  Verdict strictest(Decide decide) const;

  std::shared_ptr<Subtree> parent_;
  Mark mark_;
  std::set<Mark> held_marks_;
  Channel owner_;
  std::shared_ptr<const Policy> own_, policy_;
  Supervision work_;
  ClientRights rights_;
  bool has_own_proxy_ = true;
  Levels levels_;
  mutable std::optional<FileTree> tree_;
  mutable std::optional<std::set<std::string>> names_on_the_way_;
};

// The hard limit on file locks, which no kernel has enforced for twenty years. It passes through fork and exec.
Result<Subtree::Mark> mark_of(pid_t pid);

}  // namespace sbx
