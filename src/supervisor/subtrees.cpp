#include "supervisor/subtrees.h"

#include <poll.h>
#include <sys/syscall.h>

#include "base/files.h"
#include "rules/agent.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

constexpr size_t most_subtrees = 256;
constexpr size_t deepest_nesting = 16;  // as many layers as Landlock has

std::shared_ptr<const Policy> policy_of_root(std::shared_ptr<const Policy> given) {
  return given->agent ? std::make_shared<Policy>(as_agent(*given)) : std::move(given);
}

}  // namespace

Subtrees::Subtrees(std::shared_ptr<const Policy> policy, const Supervision& work)
    : given_(std::move(policy)), root_(std::make_shared<Subtree>(policy_of_root(given_), work)), current_(root_) {
  for (int stream = 0; stream <= 2; ++stream) {
    const int flags = ::fcntl(stream, F_GETFL);
    const Result<struct stat> info = stat_at(stream);
    if (flags >= 0 && (flags & O_PATH) == 0 && info && !S_ISDIR(info->st_mode)) {
      root_->streams.at(stream) = {*info, flags & O_ACCMODE};
    }
  }
}

void Subtrees::switch_to(const std::shared_ptr<Subtree>& subtree, pid_t thread) {
  if (SharedTurn* const turn = SharedTurn::of_this_thread()) {
    turn->subtree = subtree.get();
    turn->caller = thread;
  } else {
    current_ = subtree;
    caller_ = thread;
  }
}

pid_t Subtrees::caller() const {
  const SharedTurn* const turn = SharedTurn::of_this_thread();
  return turn != nullptr ? turn->caller : caller_;
}

Subtree& Subtrees::current() const {
  const SharedTurn* const turn = SharedTurn::of_this_thread();
  return turn != nullptr ? *turn->subtree : *current_;
}

const std::shared_ptr<Subtree>* Subtrees::subtree_of(pid_t thread) const {
  if (last_mark_ == above_marks_) return &root_;
  const Result<Subtree::Mark> mark = mark_of(thread);
  if (!mark) return nullptr;
  if (*mark < last_mark_ || *mark >= above_marks_) return &root_;
  const auto found = marked_.find(*mark);
  return found != marked_.end() ? &found->second : nullptr;
}

bool Subtrees::switch_to_caller(pid_t thread) {
  const std::shared_ptr<Subtree>* const found = subtree_of(thread);
  switch_to(found != nullptr ? *found : root_, thread);
  return found != nullptr;
}

std::shared_ptr<const Policy> Subtrees::replace_policy(std::shared_ptr<const Policy> policy) {
  given_.swap(policy);
  root_->replace_policy(policy_of_root(given_));
  for (const auto& [mark, subtree] : marked_) {
    if (!subtree->is_nested()) subtree->replace_policy(given_);
    if (subtree->is_nested()) {
      subtree->policy_ = std::make_shared<Policy>(policy_within(subtree->parent()->policy(), subtree->own_policy()));
    }
  }
  return policy;
}

Result<Subtree::Mark> Subtrees::next_mark() {
  if (above_marks_ == 0) above_marks_ = last_mark_ = std::min(mark_of(0).value_or(0), Subtree::Mark{1} << 62U);
  if (last_mark_ <= 1) return Errno{ERANGE};
  return --last_mark_;
}

Result<Channel> Subtrees::add_nested(SubtreeRequest request) {
  if (!is_well_formed(request.policy.files)) return Errno{EINVAL};
  if (current_->levels().size() >= deepest_nesting) return Errno{E2BIG};
  tidy();
  if (marked_.size() >= most_subtrees) return Errno{EUSERS};
  const Result<Subtree::Mark> mark = next_mark();
  if (!mark) return mark.error();
  auto [ours, theirs] = Channel::make_pair();
  // The other end is inside, so it is never waited for.
  if (::fcntl(ours.get(), F_SETFL, O_NONBLOCK) < 0 || !ours.send(0, wire::encode(*mark))) return Errno::last();
  marked_[*mark] = std::make_shared<Subtree>(std::move(request), std::move(ours), current_, *mark);
  return std::move(theirs);
}

Result<std::shared_ptr<Subtree>> Subtrees::add_commands(const Supervision& work) {
  const Result<Subtree::Mark> mark = next_mark();
  if (!mark) return mark.error();
  return marked_[*mark] = commands_ = std::make_shared<Subtree>(given_, work, root_, *mark);
}

Result<std::shared_ptr<Subtree>> Subtrees::enter(Subtree::Mark mark, pid_t thread) {
  const auto found = marked_.find(mark);
  if (found == marked_.end() || found->second->parent() != current_.get()) return Errno{ESRCH};
  const rlimit limit{mark, mark};
  if (::syscall(SYS_prlimit64, thread, RLIMIT_LOCKS, &limit, nullptr) < 0) return Errno::last();
  return found->second;
}

void Subtrees::tidy() {
  std::erase_if(marked_, [this](const auto& present) {
    const Subtree& subtree = *present.second;
    if (!subtree.parent()->is_root() && !marked_.contains(subtree.parent()->mark())) return true;
    pollfd owner{subtree.owner().get(), 0, 0};
    return subtree.is_nested() && ::poll(&owner, 1, 0) > 0;
  });
}

}  // namespace sbx
