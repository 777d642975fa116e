#include "supervisor/processes/process_count.h"

#include <algorithm>

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"
#include "supervisor/subtree.h"

namespace sbx {
namespace {

std::string children_text(pid_t thread) {
  return read_file(AT_FDCWD, process_path(thread, "task/" + std::to_string(thread) + "/children"), 16 << 20)
      .value_or({});
}

bool has_finished_forking(pid_t thread, const std::string& children_before) {
  // Within fork a thread runs, or sleeps where no signal wakes it.
  const char state = process_info(thread).value_or(ProcessInfo{}).state;
  if (state != 'R' && state != 'D') return true;
  // The kernel lists children in the order in which they came.
  const std::string children = children_text(thread);
  const std::vector<std::string_view> now = split(children, ' ');
  return !now.empty() && !contains(split(children_before, ' '), now.back());
}

}  // namespace

void ProcessCount::recount(const Subtree& subtree) {
  // In this order, a child that appears in between is counted twice rather than never.
  std::erase_if(forking_, [](const auto& present) { return has_finished_forking(present.first, present.second); });
  std::vector<pid_t> running = descendants_of(::getpid());
  if (!subtree.is_root()) std::erase_if(running, [&](pid_t pid) { return !subtree.holds(pid); });
  at_most_ = forking_.size() + running.size();
}

bool ProcessCount::admit(pid_t thread, uint64_t limit, const Subtree& subtree) {
  constexpr size_t most_remembered = 1024;
  forking_.erase(thread);
  if (at_most_ >= limit || forking_.size() >= most_remembered) recount(subtree);
  if (at_most_ >= limit) return false;
  ++at_most_;
  forking_.emplace(thread, children_text(thread));
  return true;
}

}  // namespace sbx
