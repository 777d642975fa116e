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

Status GitFiles::admit(const Entry& entry, const PathMatch& match) {
  const Location folder{entry.parent.get(), "."};
  const std::string path(parent_path(entry.path));
  if (match.git == GitPart::dot_git && !policy_.named_by_git.empty() && !stat_at(folder.base, entry.name)) {
    if (const Objection obeyed = would_be_obeyed(path, folder, {}, policy_)) {
      return refuse(entry.path, obeyed_reason(*obeyed));
    }
  }
  if (!match.completes_repository) return Done{};
  const Objection objection = adopt(folder, path);
  return objection ? refuse(entry.path, "git would then take its folder for a repository, and " + *objection)
                   : Status(Done{});
}

// Only a folder that is held already, since another sandbox may be writing in it under its old name.
Status GitFiles::admit_folder(const Entry& folder, const Entry& dot_git) {
  const Location location{folder.parent.get(), folder.name};
  if (!repository_parts(location).make_a_repository()) return Errno{EXDEV};
  const Objection objection = adopt(location, folder.path);
  return objection ? refuse(dot_git.path, *objection) : Status(Done{});
}

GitFiles::Objection GitFiles::adopt(const Location& folder, const std::string& path) {
  size_t entries_left = 200'000;
  return adopt(path, folder, path, entries_left);
}

GitFiles::Objection GitFiles::adopt(const std::string& top, const Location& folder, const std::string& path,
                                    size_t& entries_left) {
  const Result<Fd> opened = open_at(folder.base, folder.path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  const Result<std::vector<DirectoryEntry>> entries = opened ? list_directory(opened->get()) : opened.error();
  if (!entries) return "sbx cannot list " + path;
  if (entries->size() > entries_left || split(path, '/').size() > deepest_change) return "it is too large to vet";
  entries_left -= entries->size();
  for (const DirectoryEntry& present : *entries) {
    const std::string entry_path = child_path(path, present.name);
    if (present.type == DT_DIR) {
      if (Objection found = adopt(top, {opened->get(), present.name}, entry_path, entries_left)) return found;
      continue;
    }
    const PathMatch match{.git = new_git_part(top, entry_path, policy_)};
    if (present.type != DT_REG) return "git would follow or open " + entry_path;
    if (match.git == GitPart::fixed) return "git would obey " + entry_path;
    if (match.git == GitPart::data) continue;

    Result<Fd> parent = duplicate(opened->get());
    const Result<std::string> text = read_file(opened->get(), present.name, largest_text);
    if (!parent || !text) return "sbx cannot read " + entry_path;
    const Entry entry{.path = entry_path, .parent = std::move(*parent), .name = present.name};
    const PathMatch now = guard_.match_at(entry_path, Operation::read);
    if (now.effect() != Effect::write || now.protection != nullptr) return "sbx may not vet " + entry_path;
    const std::string proposed = as_installed(entry, match.git, *text);
    const Objection objection = match.git == GitPart::new_config ? vet_new_config(present.name, {}, proposed)
                                                                 : vet_git_file(match.git, {}, proposed);
    if (objection) return entry_path + " is refused: " + *objection;
    if (!install(entry, match, proposed)) return "sbx cannot replace " + entry_path;
  }
  return std::nullopt;
}

GitFiles::Objection GitFiles::vet_pointer(const Entry& entry, const std::string& current, const std::string& text) {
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
      if (const Objection objection = adopt({AT_FDCWD, path}, path))
        return "it points to " + target + ", and " += *objection;
    }
  }
  const Objection obeyed = would_be_obeyed(folder, {entry.parent.get(), "."}, target, policy_);
  return obeyed ? obeyed_reason(*obeyed) : obeyed;
}

}  // namespace sbx
