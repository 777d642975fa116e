#include "launch/repository_records.h"

#include "base/files.h"
#include "base/path.h"
#include "policy/disk.h"
#include "policy/git_vetting.h"

namespace sbx {

void record_repository(const Places& places, const std::string& identity) {
  const std::string folder = child_path(places.state, repository_records);
  if (places.state.empty() || !make_directories(folder)) return;
  std::ignore = open_at(AT_FDCWD, child_path(folder, identity), O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
}

void forget_repository(const Places& places, const std::string& identity) {
  if (!places.state.empty()) ::unlink(child_path(child_path(places.state, repository_records), identity).c_str());
}

void disown_workspace(const Policy& policy) {
  const Result<std::string> identity = birth_identity(AT_FDCWD, child_path(policy.files.workspace, ".git"));
  if (identity) forget_repository(policy.places, *identity);
}

void warn_if_it_runs_programs(const Policy& policy, const std::string& dot_git) {
  if (!is_within(dot_git, policy.files.workspace)) return;
  if (const std::optional<std::string> program = program_in_repository(dot_git)) {
    say("warning: the sandbox left " + *program + " in " + shell_quote(dot_git) +
        ", which git would run outside the sandbox");
  }
}

}  // namespace sbx
