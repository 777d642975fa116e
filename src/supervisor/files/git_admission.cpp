#include <dirent.h>

#include "base/files.h"
#include "base/path.h"
#include "rules/git/layout.h"
#include "rules/git/vetting.h"
#include "rules/local_rules.h"
#include "supervisor/files/git_files.h"

// The moments at which a folder becomes a repository or a work tree. What it holds by then was written freely.
namespace sbx {
namespace {

std::string obeyed_reason(const std::string& path) { return "git's config would then have it obey " + path; }

}  // namespace

Objection GitFiles::admit(const Entry& entry, const PathMatch& match) {
  const Location folder{entry.parent.get(), "."};
  const std::string path(parent_path(entry.path));
  if (match.git == GitPart::dot_git && !guard_.policy().files.named_by_git.empty() &&
      !stat_at(folder.base, entry.name)) {
    if (const Reason obeyed = would_be_obeyed(path, folder, {}, guard_.policy().files))
      return denial(entry.path, obeyed_reason(*obeyed));
  }
  const Reason reason = match.completes_repository ? adopt(folder, path) : std::nullopt;
  if (reason) return denial(entry.path, "git would then take its folder for a repository, and " + *reason);
  return std::nullopt;
}

// Only a folder that is held already, since another sandbox may be writing in it under its old name.
Objection GitFiles::admit_folder(const Entry& folder, const Entry& dot_git) {
  const Location location{folder.parent.get(), folder.name};
  if (!repository_parts(location).make_a_repository()) return Errno{EXDEV};
  if (const Reason reason = adopt(location, folder.path)) return denial(dot_git.path, *reason);
  return std::nullopt;
}

GitFiles::Reason GitFiles::adopt(const Location& folder, const std::string& path) {
  size_t entries_left = 200'000;
  return adopt(path, folder, path, entries_left);
}

GitFiles::Reason GitFiles::adopt(const std::string& top, const Location& folder, const std::string& path,
                                 size_t& entries_left) {
  const Result<Fd> opened = open_at(folder.base, folder.path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const Result<std::vector<DirectoryEntry>> entries = opened ? list_directory(opened->get()) : opened.error();
  if (!entries) return "sbx cannot list " + path;
  if (entries->size() > entries_left || split(path, '/').size() > deepest_change) return "it is too large to vet";
  entries_left -= entries->size();
  for (const DirectoryEntry& listed : *entries) {
    const std::string entry_path = child_path(path, listed.name);
    if (listed.type == DT_DIR) {
      if (Reason found = adopt(top, {opened->get(), listed.name}, entry_path, entries_left)) return found;
      continue;
    }
    const PathMatch match{.git = new_git_part(top, entry_path, guard_.policy().files)};
    if (listed.type != DT_REG) return "git would follow or open " + entry_path;
    if (match.git == GitPart::fixed) return "git would obey " + entry_path;
    if (match.git == GitPart::data) continue;

    Result<Fd> parent = duplicate(opened->get());
    const Result<std::string> text = guard_.file_system.read(opened->get(), listed.name, largest_text);
    if (!parent || !text) return "sbx cannot read " + entry_path;
    const Entry entry{.path = entry_path, .parent = std::move(*parent), .name = listed.name};
    const PathMatch now = guard_.match_at(entry_path, Operation::read);
    if (now.effect() != Effect::write || now.protection != nullptr) return "sbx may not vet " + entry_path;
    const std::string proposed = as_installed(entry, match.git, *text);
    const Reason reason = match.git == GitPart::new_config ? vet_new_config(listed.name, {}, proposed)
                                                           : vet_git_file(match.git, {}, proposed);
    if (reason) return entry_path + " is refused: " + *reason;
    if (!install(entry, match, proposed)) return "sbx cannot replace " + entry_path;
  }
  return std::nullopt;
}

GitFiles::Reason GitFiles::vet_pointer(const Entry& entry, const std::string& current, const std::string& text) {
  const std::string named = pointer_target(text);
  if (named.empty()) return std::nullopt;
  const std::string_view folder = parent_path(entry.path);
  const std::string target = plain_path(folder, named);
  const Resolution resolved = Resolver().resolve(target);
  if (target.empty() || !resolved.links.empty() || !resolved.closed.empty() || text.size() > PATH_MAX) {
    return "it points to " + named + " by a way that could come to lead elsewhere";
  }
  const PathMatch match = guard_.match_at(target, Operation::write);
  if (!match.is_in_writable_tree() || !match.is(PathKind::plain)) {
    return "it points to " + target + ", where sbx does not hold a repository";
  }
  if (!pointer_target(current).empty() && plain_path(folder, pointer_target(current)) == target) return std::nullopt;

  // A checkout can bring a stranger's bare repository, which git leaves alone until something points to it.
  const bool is_existing = match.git != GitPart::outside && !match.in_new_repository;
  if (!is_existing && !contains(split(target, '/'), ".git")) {
    const bool is_linked = folded(base_name(parent_path(target))) == "worktrees";
    const std::string common(is_linked ? parent_path(parent_path(target)) : target);
    for (const std::string& path : {target, common}) {
      if (!repository_parts({AT_FDCWD, path}).make_a_repository()) continue;
      if (const Reason reason = adopt({AT_FDCWD, path}, path)) return "it points to " + target + ", and " += *reason;
    }
  }
  const Reason obeyed = would_be_obeyed(folder, {entry.parent.get(), "."}, target, guard_.policy().files);
  return obeyed ? obeyed_reason(*obeyed) : obeyed;
}

}  // namespace sbx
