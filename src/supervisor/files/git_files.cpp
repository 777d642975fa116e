#include "supervisor/files/git_files.h"

#include <sys/file.h>

#include "base/files.h"
#include "base/path.h"
#include "rules/git/layout.h"
#include "rules/git/vetting.h"

namespace sbx {
namespace {

constexpr size_t most_pending = 64;

bool is_of_new_repository(GitPart part) {
  return part == GitPart::new_config || part == GitPart::dot_git || part == GitPart::mirror;
}

Result<std::string> original_text(const PathMatch& match) {
  const Result<Fd> file = open_without_links(AT_FDCWD, match.original, O_PATH);
  if (!file) return file.error();
  return read_file(AT_FDCWD, descriptor_path(file->get()), GitFiles::largest_text);
}

// What `git submodule init` may add to this config, by the protected .gitmodules of the repository's work trees.
std::vector<GitSetting> submodules_of(const Entry& config, const std::string& text, const FilePolicy& policy,
                                      FileGuard& guard) {
  const std::string folder(parent_path(config.path));
  Strings tops = {work_tree_top(policy.workspace)};
  if (base_name(folder) == ".git") tops.emplace_back(parent_path(folder));
  for (const auto& [key, value] : parse_git_config(text).settings) {
    if (key == "core.worktree" && value) tops.push_back(Resolver().resolve(folder, *value).path);
  }
  std::erase(tops, "");
  std::vector<GitSetting> settings;
  for (const std::string& top : tops) {
    const std::string file = child_path(top, ".gitmodules");
    if (guard.match_at(file, Operation::read).effect() == Effect::none) continue;
    const std::string listed = read_file(AT_FDCWD, file, GitFiles::largest_text).value_or({});
    std::ranges::move(submodule_settings(top, listed, text), std::back_inserter(settings));
  }
  return settings;
}

}  // namespace

bool GitFiles::is_vetted(GitPart part) {
  return part == GitPart::config || part == GitPart::head || part == GitPart::rebase_steps ||
         part == GitPart::sequencer_options || part == GitPart::rerere_paths || is_of_new_repository(part);
}

bool GitFiles::needs_stand_in(GitPart part) {
  return part == GitPart::merge_strategy || part == GitPart::apply_options || part == GitPart::common_directory ||
         is_of_new_repository(part);
}

Denial GitFiles::denial(const std::string& path, const std::string& reason) {
  return {"write", path, reason, {"--git", "write"}, true, true};
}

std::string GitFiles::as_installed(const Entry& entry, GitPart part, std::string text) {
  const std::string_view folder = parent_path(entry.path);
  const bool is_of_submodule = base_name(folder) != ".git" && contains(split(folder, '/'), "modules");
  if (!is_of_submodule || (part != GitPart::new_config && part != GitPart::config)) return text;
  // One that was set outside stays.
  const std::string current = read_file(entry.parent.get(), entry.name, largest_text).value_or({});
  return part == GitPart::config && without_work_tree(current) != current ? text : without_work_tree(text);
}

GitFiles::Reason GitFiles::vet(const Entry& entry, const PathMatch& match, const std::string& text) {
  const Result<std::string> found = guard_.file_system.read(entry.parent.get(), entry.name, largest_text);
  if (!found && !found.failed_with(ENOENT)) return "sbx cannot read it: " + error_text(found.error().code);
  const std::string current = found.value_or({});
  switch (match.git) {
    case GitPart::outside:
    case GitPart::data: return std::nullopt;
    case GitPart::config:
      return vet_git_file(match.git, current, text, submodules_of(entry, current, guard_.policy().files, guard_));
    case GitPart::new_config: return vet_new_config(entry.name, current, text);
    case GitPart::dot_git: return vet_pointer(entry, current, text);
    case GitPart::mirror: {
      const Result<std::string> original = original_text(match);
      if (original && *original == text) return std::nullopt;
      return "git's config names it, so it can only be a copy of the main work tree's file";
    }
    default: return vet_git_file(match.git, current, text);
  }
}

// No descriptor or hard link that the command has leads to the copy.
Status GitFiles::install(const Entry& entry, const PathMatch& match, const std::string& text,
                         std::optional<mode_t> mode) {
  const FileSystem& file_system = guard_.file_system;
  const int folder = entry.parent.get();
  const std::string draft = std::string(draft_prefix) + random_hex(16);
  const Result<Fd> copy = file_system.open(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!copy) return copy.error();
  if (const Result<struct stat> old = stat_at(folder, entry.name); old && !mode) mode = old->st_mode & 0777;
  if (mode) ::fchmod(copy->get(), *mode);
  Status done = write_all(copy->get(), text);
  if (done) {
    const Status tried = status_of(::renameat(folder, draft.c_str(), folder, entry.name.c_str()));
    done = file_system.complete(tried, {FileCall::Verb::rename, entry.name, draft}, folder, folder);
  }
  if (!done) std::ignore = file_system.remove(folder, draft);
  if (done) guard_.made(entry, match);
  return done;
}

Decision<std::string> GitFiles::vetted_text(const Entry& entry, const PathMatch& match, std::string proposed) {
  proposed = as_installed(entry, match.git, std::move(proposed));
  if (const Reason reason = vet(entry, match, proposed)) return Refusal(denial(entry.path, *reason));
  return proposed;
}

std::string GitFiles::lesser_text(const Entry& entry, const PathMatch& match, const std::string& refused) {
  if (match.git == GitPart::mirror) return original_text(match).value_or({});
  return match.git == GitPart::new_config ? harmless_part(as_installed(entry, match.git, refused)) : std::string();
}

Objection GitFiles::refuse_stand_in(const Entry& entry, const PathMatch& match) {
  if (!entry.names_entry()) return Errno{EACCES};
  if (!entry.file && stat_at(entry.parent.get(), entry.name)) return Errno{EEXIST};
  if (match.git != GitPart::mirror || original_text(match)) return std::nullopt;
  return denial(entry.path, "git's config names it, so git would obey it outside the sandbox");
}

Result<Fd> GitFiles::stand_in(Entry& entry, const PathMatch& match, int flags, mode_t mode) {
  if (match.git == GitPart::common_directory) {
    if (const Status installed = install(entry, match, std::string(common_directory_text)); !installed) {
      return installed.error();
    }
    return memory_file({});
  }
  Result<std::string> start = std::string();
  if (entry.file && (flags & O_TRUNC) == 0)
    start = guard_.file_system.read(entry.parent.get(), entry.name, largest_text);
  if (!start) return start.error();
  Result<Fd> text = memory_file(*start);
  if (!text) return text;
  // The lock lasts as long as the command has the file open.
  Result<Fd> given = open_at(AT_FDCWD, descriptor_path(text->get()), flags & (O_ACCMODE | O_APPEND));
  if (!given) return given;
  ::flock(given->get(), LOCK_SH);

  // Programs that copy a file go on to set its mode and times by name.
  if (!entry.file && is_of_new_repository(match.git)) {
    Result<Fd> empty =
        guard_.file_system.open(entry.parent.get(), entry.name, O_RDONLY | O_CREAT | O_EXCL, mode & 0777);
    if (!empty) return empty;
    entry.file = std::move(*empty);
    guard_.made(entry, match);
  }
  pending_.push_back({std::move(entry), std::move(*text), guard_.subtree().shared_from_this()});
  return given;
}

std::vector<GitFiles::Pending> GitFiles::take_pending(Which which) {
  const bool takes_all = which == Which::all || pending_.size() >= most_pending;
  std::vector<Pending> taken;
  for (Pending& file : std::exchange(pending_, {})) {
    const bool is_due = takes_all || ::flock(file.text.get(), LOCK_EX | LOCK_NB) == 0;
    (is_due ? taken : pending_).push_back(std::move(file));
  }
  return taken;
}

}  // namespace sbx
