#pragma once

#include <map>

#include "supervisor/subtree.h"

namespace sbx {

// A process tree can have only one seccomp listener, so one supervisor holds the policy of each subtree.
//
// A process is known by its mark, a hard limit that the supervisor sets on entry. Its descendants inherit the mark, and
// the filter that it loads on entry keeps them from changing it. An unmarked process is the root's.
class Subtrees {
 public:
  Subtrees(std::shared_ptr<const Policy> policy, const Supervision& work);

  // The subtree whose call is being answered. False for a process of one that has ended.
  [[nodiscard]] bool switch_to_caller(pid_t thread);
  void switch_to(const std::shared_ptr<Subtree>& subtree, pid_t thread = 0);
  [[nodiscard]] pid_t caller() const;  // 0 between calls
  [[nodiscard]] Subtree& current() const;

  [[nodiscard]] const std::shared_ptr<Subtree>& root() const { return root_; }
  // Null unless an agent runs.
  [[nodiscard]] const Subtree* commands() const { return commands_.get(); }
  // As the monitor sent it. Under `sbx agent` it is the commands', and the root's is wider.
  [[nodiscard]] const Policy& given_policy() const { return *given_; }
  // Not while a PathMatch is held, since that points into the old one, which is returned.
  std::shared_ptr<const Policy> replace_policy(std::shared_ptr<const Policy> policy);

  // Inside the current one. Returns the channel for the nested sbx.
  Result<Channel> add_nested(SubtreeRequest request);
  // For all that the agent starts.
  Result<std::shared_ptr<Subtree>> add_commands(const Supervision& work);
  // Moves a process of the current subtree into one that is directly inside it.
  Result<std::shared_ptr<Subtree>> enter(Subtree::Mark mark, pid_t thread);

  // Ends those whose sbx has gone, and all inside them.
  void tidy();

 private:
  [[nodiscard]] const std::shared_ptr<Subtree>* subtree_of(pid_t thread) const;  // null if it has ended
  Result<Subtree::Mark> next_mark();

  std::shared_ptr<const Policy> given_;
  std::shared_ptr<Subtree> root_, current_, commands_;
  pid_t caller_ = 0;
  std::map<Subtree::Mark, std::shared_ptr<Subtree>, std::greater<>> marked_;  // parents first
  Subtree::Mark above_marks_ = 0, last_mark_ = 0;  // marks count down, since a hard limit cannot be raised
};

}  // namespace sbx
