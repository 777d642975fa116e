#pragma once

#include <cstdint>
#include <string_view>

#include "policy/disk.h"
#include "policy/policy.h"

namespace sbx {

// What a path inside an existing git directory is, as far as changing it goes.
enum class GitPart : uint8_t {
  outside,  // not in such a directory
  fixed,    // never changes
  data,     // plain files and directories come and go; no links
  // These change only by a rename, and only if vet_git_file accepts the new text.
  config,
  head,
  rebase_steps,
  sequencer_options,
  // Names files that git then copies into the repository, through links too. So sbx installs it empty.
  rerere_paths,
  // git writes these in place, so the command gets a stand-in and sbx writes the real one.
  merge_strategy,
  apply_options,
  common_directory,
  new_worktree,  // worktrees/NAME, absent or the sandbox's own
};

// `git_directory` is a prefix of `path`.
GitPart git_part(GitMode mode, std::string_view git_directory, std::string_view path, const Disk& disk);

}  // namespace sbx
