#include "supervisor/subtree.h"

#include <sys/syscall.h>

#include <algorithm>

#include "base/files.h"
#include "base/processes.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

// The kernel may decide a read only if it may for both.
Supervision work_within(Supervision outer, const Supervision& inner) {
  if (inner.reads == Reads::by_supervisor || (inner.reads == Reads::watched && outer.reads == Reads::by_landlock)) {
    outer.reads = inner.reads;
  }
  outer.traits |= inner.traits;
  outer.landlock_lists_devices &= inner.landlock_lists_devices;
  outer.namespaces &= ~(CLONE_NEWNET | CLONE_NEWPID);  // it shares them with processes that are not its own
  return outer;
}

}  // namespace

Result<Subtree::Mark> mark_of(pid_t pid) {
  rlimit limit{};
  if (::syscall(SYS_prlimit64, pid, RLIMIT_LOCKS, nullptr, &limit) < 0) return Errno::last();
  return limit.rlim_max;
}

Subtree::Subtree(std::shared_ptr<const Policy> policy, const Supervision& work, std::shared_ptr<Subtree> parent,
                 Mark mark)
    : parent_(std::move(parent)), mark_(mark), own_(std::move(policy)), policy_(own_), work_(work), levels_{this} {
  for (Subtree* level = this; level != nullptr; level = level->parent()) level->held_marks_.insert(mark_);
  if (parent_) streams = parent_->streams;
}

Subtree::Subtree(SubtreeRequest request, Channel owner, const std::shared_ptr<Subtree>& parent, Mark mark)
    : Subtree(std::make_shared<Policy>(std::move(request.policy)), work_within(parent->work(), request.work), parent,
              mark) {
  owner_ = std::move(owner);
  policy_ = std::make_shared<Policy>(policy_within(parent->policy(), *own_));
  rights_ = rights_within(parent->rights(), request.rights);
  has_own_proxy_ = request.has_own_proxy;
  levels_.insert(levels_.begin(), parent->levels().begin(), parent->levels().end());
  streams = {};
}

Subtree::~Subtree() {
  for (Subtree* level = parent(); level != nullptr; level = level->parent()) level->held_marks_.erase(mark_);
}

void Subtree::replace_policy(std::shared_ptr<const Policy> policy) {
  names_on_the_way_.reset();
  tree_.reset();
  own_ = policy_ = std::move(policy);
}

bool Subtree::holds(pid_t pid) const {
  if (!descends_from(pid, ::getpid())) return false;
  if (is_root()) return true;
  const Result<Mark> mark = mark_of(pid);
  if (!mark || !held_marks_.contains(*mark)) return false;
  struct stat program {};
  return !entry_program || ::stat(process_path(pid, "exe").c_str(), &program) < 0 ||
         !same_file(program, *entry_program);
}

const FileTree& Subtree::own_tree() const {
  if (tree_) return *tree_;
  require_alone();
  return tree_.emplace(own_->files);
}

const std::set<std::string>& Subtree::own_names_on_the_way() const {
  if (names_on_the_way_) return *names_on_the_way_;
  require_alone();
  return names_on_the_way_.emplace(own_tree().names_on_the_way());
}

// From the inside out, since an inner sandbox owns less.
template <class Decide>
Subtree::Verdict Subtree::strictest(Decide decide) const {
  Verdict found{{Reach::allowed}, levels_.front()};
  for (auto level = levels_.rbegin(); level != levels_.rend(); ++level) {
    Verdict verdict{decide((*level)->own_->network), *level};
    if (verdict.reach == Reach::denied) return verdict;
    if (found.reach == Reach::allowed) found = std::move(verdict);
  }
  return found;
}

// A proxy lends its own rights, so a level that has none must keep the enclosing one's out of reach.
Subtree::Verdict Subtree::decide_loopback(uint16_t port) const {
  const auto decide = [port](const NetworkPolicy& network) { return sbx::decide_loopback(network, port); };
  const auto is_proxied = [&](const Subtree* level) { return decide(level->own_->network).reach == Reach::proxied; };
  if (std::ranges::none_of(levels_, is_proxied)) return strictest(decide);
  for (const Subtree* level = this;; level = level->parent()) {
    const bool is_last = level == levels_.front();
    const bool is_forwarded_outside = !is_last && port != NetworkPolicy::proxy_port && is_proxied(level->parent());
    if (is_proxied(level) && level->has_own_proxy_ && !is_forwarded_outside)
      return {decide(level->own_->network), level};
    if (is_last)
      return strictest([&](const NetworkPolicy& network) {
        ConnectionVerdict verdict = decide(network);
        if (verdict.reach == Reach::proxied) verdict.reach = Reach::allowed;
        return verdict;
      });
    if (!is_proxied(level) && !level->own_->network.enabled) return {decide_remote(level->own_->network), level};
  }
}

Subtree::Verdict Subtree::decide_listening(uint16_t port) const {
  return strictest([port](const NetworkPolicy& network) { return sbx::decide_listening(network, port); });
}

Subtree::Verdict Subtree::decide_unix_socket(const std::string& name) const {
  return strictest([&](const NetworkPolicy& network) { return sbx::decide_unix_socket(network, name); });
}

bool Subtree::is_nested_refusal(const Denial& denial) const {
  if (!is_nested()) return false;
  const Subtree& outermost = *levels_.front();
  const Policy& outer = outermost.own_policy();
  if (denial.operation == "fork") return own_->process.max_processes.has_value();
  if (denial.operation == "exec") return policy_->commands.size() > outer.commands.size();
  if (denial.operation != "read" && denial.operation != "write") {
    return wire::encode(own_->network) != wire::encode(outer.network);
  }
  if (!denial.target.starts_with('/')) return false;
  const Operation operation = denial.operation == "read" ? Operation::read : Operation::write;
  const PathMatch match = outermost.own_tree().match(denial.target, PathDisk(outer.places.state), operation);
  return decide(operation, match) == sbx::Verdict::allowed && match.git != GitPart::new_config;
}

}  // namespace sbx
