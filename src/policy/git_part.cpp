#include "policy/git_part.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/path.h"

namespace sbx {
namespace {

using Names = std::span<const std::string_view>;

// A list of what may change, so a file that a later git starts to obey is refused until it is reviewed.
// clang-format off
constexpr auto data_files = std::to_array<std::string_view>({
    "index", "index.stash.*", "next-index-*", "sharedindex*", "packed-refs", "packed-refs.new", "shallow", "shallow_*",
    "gc.pid", "gc.log", "locked", "*_HEAD", "MERGE_*", "AUTO_MERGE", "SQUASH_MSG", "BISECT_*", "NOTES_*",
    "rebased-patches", "*_EDITMSG", "*_EDITMSG~", ".*.swp", ".*.swx", "EDIT_DESCRIPTION", "ADD_EDIT.patch",
    "addp-hunk-edit.diff", "lint-staged_unstaged.patch"});
constexpr auto data_folders = std::to_array<std::string_view>({
    "refs", "logs", "reftable", "rr-cache", "lfs", "rebase-apply", "lost-found", "NOTES_MERGE_WORKTREE"});
// clang-format on
constexpr auto info_files = std::to_array<std::string_view>({"refs", "refs_*", "exclude", "sparse-checkout"});

bool listed(Names patterns, std::string_view name) {
  if (name.ends_with(".lock")) name.remove_suffix(std::string_view(".lock").size());
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_wildcard(pattern, name); });
}

GitPart top_level_part(std::string_view name) {
  if (name == "config") return GitPart::config;
  // Without a valid HEAD, objects and refs, git would pass this directory by and obey whatever it finds next.
  if (name == "HEAD") return GitPart::head;
  if (folded(name) == "merge_rr") return GitPart::rerere_paths;
  if (name == "objects" || name == "refs") return GitPart::fixed;
  const bool is_data = listed(data_files, name) || contains(data_folders, name) || name == "config.lock" ||
                       name == "HEAD.lock" || name == "rebase-merge" || name == "sequencer" || name == "worktrees" ||
                       name == "info";
  return is_data ? GitPart::data : GitPart::fixed;
}

// The exceptions inside a writable folder are compared folded, since the directory may ignore case.
GitPart committable_part(Names names) {
  if (names.empty()) return GitPart::fixed;
  if (names.size() == 1) return top_level_part(names[0]);
  const std::string second = folded(names[1]);
  if (names[0] == "objects") {
    const bool redirects = second == "info" && names.size() > 2 && folded(names[2]).ends_with("alternates");
    return redirects ? GitPart::fixed : GitPart::data;
  }
  if (names[0] == "rebase-merge") {
    if (second == "git-rebase-todo") return GitPart::rebase_steps;
    return second == "strategy" ? GitPart::merge_strategy : GitPart::data;
  }
  if (names[0] == "sequencer") {
    if (second == "todo") return GitPart::rebase_steps;
    return second == "opts" ? GitPart::sequencer_options : GitPart::data;
  }
  if (names[0] == "rebase-apply" && second == "apply-opt") return GitPart::apply_options;
  if (names[0] == "info") return listed(info_files, names[1]) ? GitPart::data : GitPart::fixed;
  return contains(data_folders, names[0]) ? GitPart::data : GitPart::fixed;
}

// The part of the path that ends with this name, which is a view into it.
std::string_view through(std::string_view path, std::string_view name) {
  return path.substr(0, name.data() + name.size() - path.data());
}

}  // namespace

GitPart git_part(GitMode mode, std::string_view git_directory, std::string_view path, const Disk& disk) {
  const std::vector<std::string_view> all = split(path.substr(git_directory.size()), '/');
  const Names names = all;
  if (names.size() > 1 && names[0] == "modules") {
    // A submodule's name may have slashes. It ends at the folder with a config, which cannot come or go.
    for (const std::string_view name : names.subspan(1, names.size() - 2)) {
      const std::string_view folder = through(path, name);
      if (disk.ownership(folder, "config") != Ownership::absent &&
          disk.ownership(folder, "HEAD") != Ownership::absent) {
        return git_part(mode, folder, path, disk);
      }
    }
    return GitPart::fixed;
  }
  if (mode == GitMode::read_only) {
    const bool is_scratch = !names.empty() && names[0] == "lfs" && (names.size() == 1 || names[1] == "tmp");
    return is_scratch ? GitPart::data : GitPart::fixed;
  }
  const bool is_own_refs =
      names.size() == 1 && names[0] == "refs" && disk.ownership(git_directory, "commondir") != Ownership::absent;
  if (is_own_refs) return GitPart::data;
  if (names.size() < 2 || names[0] != "worktrees") return committable_part(names);

  const bool is_new = disk.ownership(through(path, names[0]), std::string(names[1])) != Ownership::foreign;
  if (names.size() == 2) return is_new ? GitPart::new_worktree : GitPart::fixed;
  if (is_new && names.size() == 3) {
    if (names[2] == "commondir") return GitPart::common_directory;
    if (names[2] == "gitdir" || names[2] == "HEAD") return GitPart::data;
  }
  // A linked worktree takes these from the common directory, so its own are not what git looks for.
  if (names.size() == 3 && names[2] == "refs") return GitPart::data;
  return git_part(mode, through(path, names[1]), path, disk);
}

}  // namespace sbx
