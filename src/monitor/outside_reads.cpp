#include "monitor/outside_reads.h"

#include <linux/magic.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/processes.h"
#include "monitor/approval/outside.h"
#include "monitor/repository_records.h"
#include "rules/git/layout.h"
#include "rules/local_rules.h"
#include "shim/confine.h"

namespace sbx {

void OutsideReads::in_helper(const std::vector<int>& kept, const std::function<void()>& work) {
  constexpr size_t most_helpers = 16;
  std::erase_if(helpers_, [](pid_t helper) { return ::waitpid(helper, nullptr, WNOHANG) != 0; });
  if (helpers_.size() >= most_helpers) return;
  const Result<pid_t> helper = fork_helper(kept, [&] {
    if (shim::drop_privileges(kept_capabilities_) == 0) work();
  });
  if (helper) helpers_.push_back(*helper);
}

void OutsideReads::answer(const checked::OpenFile& query) {
  in_helper({query.answer.get()}, [&] {
    const Result<Fd> found = open_without_links(AT_FDCWD, query.path, O_PATH);
    if (!found || !S_ISREG(stat_at(found->get()).value_or({}).st_mode)) return;
    // A file in /proc would be judged by the monitor's rights over other processes.
    struct statfs system {};
    if (::fstatfs(found->get(), &system) < 0 || system.f_type == PROC_SUPER_MAGIC) return;

    const FileTree tree(policy_.agent ? policy_.agent->files : policy_.files);
    if (decide(Operation::read, tree.match(query.path, PathDisk(policy_.places.state))) != Verdict::allowed) return;
    const Result<Fd> file = open_at(AT_FDCWD, descriptor_path(found->get()), O_RDONLY);
    if (file) query.answer.send(0, {}, {file->get()});
  });
}

// Any process can list the inodes of all sockets in /proc/net. This adds only who has one.
void OutsideReads::answer(const checked::FindSocket& query) {
  in_helper({query.answer.get()}, [&] {
    const std::string link = process_path(query.query.process, "fd/" + std::to_string(query.query.descriptor));
    struct stat info {};
    if (::stat(link.c_str(), &info) == 0 && S_ISSOCK(info.st_mode)) query.answer.send(0, wire::encode(info.st_ino));
  });
}

// The answer names only paths in the folder itself.
void OutsideReads::answer(const checked::ReadLocalRules& query) {
  in_helper({query.answer.get(), query.folder.get()}, [&] {
    const auto& [path, dot_git, holds_settings] = query.query;
    const std::shared_ptr<const LocalRules> rules =
        read_local_rules(path, {query.folder.get(), "."}, {dot_git, holds_settings}, policy_.files);
    if (rules && !rules->is_complete) return;
    query.answer.send(
        0, wire::encode(rules ? LocalRulesAnswer{rules->policy.rules, rules->main_work_tree} : LocalRulesAnswer{}));
  });
}

void OutsideReads::answer(const checked::ReadGitPointer& query) {
  in_helper({query.answer.get()}, [&] {
    const std::string path = recorded_path(policy_.places, query.identity);
    query.answer.send(0, pointer_target(read_file(AT_FDCWD, path, 2 * PATH_MAX).value_or({})));
  });
}

}  // namespace sbx
