#pragma once

#include <cstdint>
#include <string_view>

#include "rules/disk.h"
#include "rules/policy.h"

namespace sbx {

// What a path is to git, as far as changing it goes.
enum class GitPart : uint8_t {
  outside,    // not in a git directory
  fixed,      // never changes
  data,       // plain files and directories come and go; no links
  object,     // an object or a pack that exists
  reference,  // data that only git's own ways remove, since commits are lost from view without it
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
  new_folder,      // worktrees/NAME or modules/NAME, absent or the sandbox's own
  missing_folder,  // can be made, and that is all
  new_submodule,   // beneath a folder in `modules` that this run made, where the rules for a new repository decide
  // These belong to a new repository. They change by a rename or through a stand-in, and only to text that passes.
  new_config,
  dot_git,  // a folder, or a file that points to one
  mirror,   // what the config names in its work tree, which may only be a copy of the main work tree's
};

// `git_directory` is a prefix of `path`.
GitPart git_part(GitMode mode, std::string_view git_directory, std::string_view path, const Disk& disk);

// The same for a new repository, and for any folder that git would take for one though it is no existing `.git`.
// Tools keep all sorts of files there, so this goes by the names that git obeys. `path` lies beneath `folder`.
GitPart new_git_part(std::string_view folder, std::string_view path, const FilePolicy& policy);

}  // namespace sbx
