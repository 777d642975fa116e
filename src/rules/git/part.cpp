#include "rules/git/part.h"

#include <algorithm>
#include <array>
#include <climits>
#include <span>

#include "base/path.h"

namespace sbx {
namespace {

using Names = std::span<const std::string_view>;

// A list of what may change, so a file that a later git starts to obey is refused until it is reviewed.
// clang-format off
constexpr auto data_files = std::to_array<std::string_view>({
    "index", "index.*", "next-index-*", "sharedindex*", "packed-refs", "packed-refs.new", "shallow", "shallow_*",
    "gc.pid", "gc.log", "locked", "*_HEAD", "MERGE_*", "AUTO_MERGE", "SQUASH_MSG", "BISECT_*", "NOTES_*",
    "rebased-patches", "*_EDITMSG", "*_EDITMSG~", ".*.swp", ".*.swx", "EDIT_DESCRIPTION", "ADD_EDIT.patch",
    "addp-hunk-edit.diff", "lint-staged_*.patch"});
constexpr auto data_folders = std::to_array<std::string_view>({
    "refs", "logs", "reftable", "rr-cache", "lfs", "rebase-apply", "lost-found", "NOTES_MERGE_WORKTREE"});
// clang-format on
constexpr auto info_files = std::to_array<std::string_view>({"refs", "refs_*", "exclude", "sparse-checkout"});

bool listed(Names patterns, std::string_view name) {
  // A hook of `git commit -a` has the lock file for its index, and locks that in turn.
  while (name.ends_with(".lock")) name.remove_suffix(std::string_view(".lock").size());
  return std::ranges::any_of(patterns, [&](std::string_view pattern) { return matches_wildcard(pattern, name); });
}

GitPart top_level_part(std::string_view name) {
  if (name == "config" || name == "config.worktree") return GitPart::config;
  // Without a valid HEAD, objects and refs, git would pass this directory by and obey whatever it finds next.
  if (name == "HEAD") return GitPart::head;
  if (folded(name) == "merge_rr") return GitPart::rerere_paths;
  if (name == "objects" || name == "refs") return GitPart::fixed;
  const bool is_data = listed(data_files, name) || contains(data_folders, name) || name == "config.lock" ||
                       name == "config.worktree.lock" || name == "HEAD.lock" || name == "rebase-merge" ||
                       name == "sequencer" || name == "worktrees" || name == "info";
  return is_data ? GitPart::data : GitPart::fixed;
}

// The exceptions inside a writable folder are compared folded, since the directory may ignore case.
GitPart part_in_folder(std::string_view folder, Names names) {
  const std::string second = folded(names[1]);
  if (folder == "objects") {
    const bool redirects = second == "info" && names.size() > 2 && folded(names[2]).ends_with("alternates");
    return redirects ? GitPart::fixed : GitPart::data;
  }
  if (folder == "rebase-merge" && second == "git-rebase-todo") return GitPart::rebase_steps;
  if (folder == "rebase-merge" && second == "strategy") return GitPart::merge_strategy;
  if (folder == "sequencer" && second == "todo") return GitPart::rebase_steps;
  if (folder == "sequencer" && second == "opts") return GitPart::sequencer_options;
  return folder == "rebase-apply" && second == "apply-opt" ? GitPart::apply_options : GitPart::data;
}

GitPart committable_part(Names names) {
  if (names.empty()) return GitPart::fixed;
  if (names.size() == 1) return top_level_part(names[0]);
  if (names[0] == "info") return listed(info_files, names[1]) ? GitPart::data : GitPart::fixed;
  const bool is_open = contains(data_folders, names[0]) || names[0] == "objects" || names[0] == "rebase-merge" ||
                       names[0] == "sequencer";
  return is_open ? part_in_folder(names[0], names) : GitPart::fixed;
}

// Not the temporary files beside them, nor the indexes that git can build again.
bool is_object_name(Names names) {
  const std::string last = folded(names.back());
  const bool is_hash = last.size() >= 38 && last.find_first_not_of("0123456789abcdef") == std::string::npos;
  if (names[0] == "lfs") return names.size() == 5 && folded(names[1]) == "objects" && is_hash;
  if (names[0] != "objects" || names.size() != 3) return false;
  if (folded(names[1]) != "pack") return folded(names[1]).size() == 2 && is_hash;
  return !last.starts_with(".tmp-") && (last.ends_with(".pack") || last.ends_with(".idx") ||
                                        last.ends_with(".promisor") || last.ends_with(".mtimes"));
}

bool is_reference_name(Names names) {
  if (names.back().ends_with(".lock")) return false;
  if (names.size() == 1) return names[0] == "packed-refs" || names[0] == "shallow";
  return names[0] == "refs" || names[0] == "logs" || names[0] == "reftable";
}

GitPart part_of_history(Names names, std::string_view path, const Disk& disk) {
  const GitPart part = committable_part(names);
  if (part != GitPart::data) return part;
  if (is_object_name(names) && disk.ownership(parent_path(path), std::string(names.back())) != Ownership::absent) {
    return GitPart::object;
  }
  return is_reference_name(names) ? GitPart::reference : GitPart::data;
}

// The part of the path that ends with this name, which is a view into it.
std::string_view through(std::string_view path, std::string_view name) {
  return path.substr(0, name.data() + name.size() - path.data());
}

bool is_absent(std::string_view path, const Disk& disk) {
  return disk.ownership(parent_path(path), std::string(base_name(path))) == Ownership::absent;
}

// Git LFS stores what it hashes, so `git status` needs its scratch folder and the folders of its store.
GitPart read_only_part(Names names, std::string_view path, const Disk& disk) {
  if (names.empty() || names[0] != "lfs") return GitPart::fixed;
  if (names.size() == 1 || names[1] == "tmp") return GitPart::data;
  return names[1] == "objects" && names.size() < 5 && is_absent(path, disk) ? GitPart::missing_folder : GitPart::fixed;
}

// `names` start with "modules".
GitPart submodule_part(GitMode mode, Names names, std::string_view path, const Disk& disk) {
  const bool may_add = mode == GitMode::commit;
  if (names.size() == 1) return may_add && is_absent(path, disk) ? GitPart::missing_folder : GitPart::fixed;
  // A submodule's name may have slashes. It ends at the folder with a config, which cannot come or go.
  for (const std::string_view name : names.subspan(1, names.size() - 2)) {
    const std::string_view folder = through(path, name);
    if (may_add && disk.is_new(folder)) return GitPart::new_submodule;
    if (disk.ownership(folder, "config") != Ownership::absent && disk.ownership(folder, "HEAD") != Ownership::absent) {
      return git_part(mode, folder, path, disk);
    }
  }
  // A folder that holds submodules must not come to look like one.
  const std::string last(names.back());
  const bool is_new = may_add && disk.ownership(parent_path(path), last) != Ownership::foreign;
  return is_new && !RepositoryParts().add(folded(last)) ? GitPart::new_folder : GitPart::fixed;
}

}  // namespace

GitPart git_part(GitMode mode, std::string_view git_directory, std::string_view path, const Disk& disk) {
  const std::vector<std::string_view> all = split(path.substr(git_directory.size()), '/');
  const Names names = all;
  if (!names.empty() && names[0] == "modules") return submodule_part(mode, names, path, disk);
  if (mode == GitMode::read_only) return read_only_part(names, path, disk);
  const bool is_own_refs =
      names.size() == 1 && names[0] == "refs" && disk.ownership(git_directory, "commondir") != Ownership::absent;
  if (is_own_refs) return GitPart::data;
  if (names.size() < 2 || names[0] != "worktrees") return part_of_history(names, path, disk);

  const bool is_new = disk.ownership(through(path, names[0]), std::string(names[1])) != Ownership::foreign;
  if (names.size() == 2) return is_new ? GitPart::new_folder : GitPart::fixed;
  if (is_new && names.size() == 3) {
    if (names[2] == "commondir") return GitPart::common_directory;
    if (names[2] == "config.worktree") return GitPart::new_config;  // a sparse checkout's is copied in place
    if (names[2] == "gitdir" || names[2] == "HEAD") return GitPart::data;
  }
  // A linked worktree takes these from the common directory, so its own are not what git looks for.
  if (names.size() == 3 && names[2] == "refs") return GitPart::data;
  const GitPart part = git_part(mode, through(path, names[1]), path, disk);
  return is_new && part == GitPart::reference ? GitPart::data : part;
}

GitPart new_git_part(std::string_view folder, std::string_view path, const FilePolicy& policy) {
  const std::string_view rest = path.substr(folder.size() + (folder == "/" ? 0 : 1));
  const std::string first = folded(rest.substr(0, rest.find('/')));
  // In a bare repository git takes the relative paths of the user's config from here.
  for (const std::string& named : policy.named_by_git) {
    const std::string_view start = std::string_view(named).substr(named.starts_with("./") ? 2 : 0);
    if (!first.empty() && first != "hooks" && first == folded(start.substr(0, start.find('/')))) return GitPart::fixed;
  }
  if (!contains(rest, '/')) {
    if (first == "config" || first == "config.worktree") return GitPart::new_config;
    if (first == "merge_rr") return GitPart::rerere_paths;
    if (first != "commondir") return GitPart::data;
    return folded(base_name(parent_path(folder))) == "worktrees" ? GitPart::common_directory : GitPart::fixed;
  }
  if (first == "hooks") {
    // The second is what gitoxide puts beside the samples.
    return rest.ends_with(".sample") || rest == "hooks/docs.url" ? GitPart::data : GitPart::fixed;
  }
  if (first == "remotes" || first == "branches") return GitPart::fixed;  // an old way to give a remote's address
  const std::vector<std::string_view> names = split(rest.substr(0, NAME_MAX), '/');  // only the first few matter
  return names.size() < 2 ? GitPart::data : part_in_folder(first, names);
}

}  // namespace sbx
