#include "supervisor/git_files.h"

#include <sys/file.h>

#include "base/files.h"
#include "base/path.h"
#include "policy/git_vetting.h"

namespace sbx {
namespace {

constexpr size_t most_pending = 64;

bool is_of_new_repository(GitPart part) {
  return part == GitPart::new_config || part == GitPart::dot_git || part == GitPart::mirror;
}

Result<std::string> original_text(const Standing& standing) {
  const Result<Fd> file = open_without_links(AT_FDCWD, standing.original, O_PATH);
  if (!file) return file.error();
  return read_file(AT_FDCWD, descriptor_path(file->get()), GitFiles::largest_text);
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

Errno GitFiles::refuse(const std::string& path, const std::string& reason) {
  return guard_.refuse({"write", path, reason, {"--git", "write"}, true, true});
}

std::string GitFiles::as_installed(const Place& place, GitPart part, std::string text) {
  const std::string_view folder = parent_path(place.path);
  const bool is_of_submodule = base_name(folder) != ".git" && contains(split(folder, '/'), "modules");
  return part == GitPart::new_config && is_of_submodule ? without_work_tree(text) : std::move(text);
}

GitFiles::Objection GitFiles::vet(const Place& place, const Standing& standing, const std::string& text) {
  const Result<std::string> found = read_file(place.parent.get(), place.name, largest_text);
  if (!found && !found.failed_with(ENOENT)) return "sbx cannot read it: " + error_text(found.error().code);
  const std::string current = found.value_or({});
  switch (standing.git) {
    case GitPart::outside:
    case GitPart::data: return std::nullopt;
    case GitPart::new_config: return vet_new_config(place.name, current, text);
    case GitPart::dot_git: return vet_pointer(place, current, text);
    case GitPart::mirror: {
      const Result<std::string> original = original_text(standing);
      if (original && *original == text) return std::nullopt;
      return "git's config names it, so it can only be a copy of the main work tree's file";
    }
    default: return vet_git_file(standing.git, current, text);
  }
}

// No descriptor or hard link that the command has leads to the copy.
Status GitFiles::install(const Place& place, const Standing& standing, const std::string& text) {
  const int folder = place.parent.get();
  const std::string draft = std::string(draft_prefix) + random_hex(16);
  const Result<Fd> copy = open_at(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!copy) return copy.error();
  if (const Result<struct stat> old = stat_at(folder, place.name)) ::fchmod(copy->get(), old->st_mode & 0777);
  Status done = write_all(copy->get(), text);
  if (done) done = status_of(::renameat(folder, draft.c_str(), folder, place.name.c_str()));
  if (!done) ::unlinkat(folder, draft.c_str(), 0);
  if (done) guard_.made(place, standing);
  return done;
}

Status GitFiles::replace(const Place& source, const Place& target, const Standing& standing) {
  const Result<struct stat> old = stat_at(target.parent.get(), target.name);
  if (old && same_file(*old, stat_at(source.parent.get(), source.name).value_or({}))) return Done{};
  const Result<std::string> text =
      standing.git == GitPart::rerere_paths ? std::string() : read_file(source.parent.get(), source.name, largest_text);
  if (!text) return text.error();
  const std::string proposed = as_installed(target, standing.git, *text);
  if (const Objection objection = vet(target, standing, proposed)) return refuse(target.path, *objection);
  if (const Status installed = install(target, standing, proposed); !installed) return installed;
  return status_of(::unlinkat(source.parent.get(), source.name.c_str(), 0));
}

Result<Fd> GitFiles::stand_in(Place& place, const Standing& standing, int flags, mode_t mode) {
  if (!place.names_entry()) return Errno{EACCES};
  if (!place.file && stat_at(place.parent.get(), place.name)) return Errno{EEXIST};
  if (standing.git == GitPart::common_directory) {
    if (const Status installed = install(place, standing, std::string(common_directory_text)); !installed) {
      return installed.error();
    }
    return memory_file({});
  }
  if (standing.git == GitPart::mirror && !original_text(standing)) {
    return refuse(place.path, "git's config names it, so git would obey it outside the sandbox");
  }
  Result<std::string> start = std::string();
  if (place.file && (flags & O_TRUNC) == 0) start = read_file(place.parent.get(), place.name, largest_text);
  if (!start) return start.error();
  Result<Fd> text = memory_file(*start);
  if (!text) return text;
  // The lock lasts as long as the command has the file open.
  Result<Fd> given = open_at(AT_FDCWD, descriptor_path(text->get()), flags & (O_ACCMODE | O_APPEND));
  if (!given) return given;
  ::flock(given->get(), LOCK_SH);

  // Programs that copy a file go on to set its mode and times by name.
  if (!place.file && is_of_new_repository(standing.git)) {
    Result<Fd> empty = open_at(place.parent.get(), place.name, O_RDONLY | O_CREAT | O_EXCL, mode & 0777);
    if (!empty) return empty;
    place.file = std::move(*empty);
    guard_.made(place, standing);
  }
  if (pending_.size() >= most_pending) settle(Which::all);
  pending_.push_back({std::move(place), std::move(*text)});
  return given;
}

void GitFiles::settle(Which which) {
  std::erase_if(pending_, [&](Pending& file) {
    if (which == Which::closed && ::flock(file.text.get(), LOCK_EX | LOCK_NB) < 0) return false;
    land(file);
    guard_.locks.release();
    return true;
  });
}

// The folder may have moved since the file was opened, and the file may have gone.
void GitFiles::land(Pending& file) {
  Place& place = file.place;
  const Fd opened = std::move(place.file);
  const Result<struct stat> entry = stat_at(place.parent.get(), place.name);
  if (opened && !(entry && S_ISREG(entry->st_mode))) return;
  const Result<std::string> folder = path_of(place.parent.get(), stat_at(place.parent.get()).value_or({}));
  const Result<std::string> text = read_file(AT_FDCWD, descriptor_path(file.text.get()), largest_text);
  if (!folder || !text) {
    std::ignore = refuse(place.path, "sbx cannot read what was written");
    return;
  }
  place.path = child_path(*folder, place.name);
  const Result<Standing> standing = guard_.permit(Operation::write, place);
  if (!standing || (!opened && text->empty())) return;
  const std::string proposed = as_installed(place, standing->git, *text);
  const Objection objection = vet(place, *standing, proposed);
  if (!objection) {
    std::ignore = install(place, *standing, proposed);
    return;
  }
  std::ignore = refuse(place.path, *objection);
  // The writer cannot be told any more, so a new file is left with as much as may be had.
  if (!entry || entry->st_size > 0) return;
  std::string rest;
  if (standing->git == GitPart::mirror) rest = original_text(*standing).value_or({});
  if (standing->git == GitPart::new_config) rest = harmless_part(proposed);
  if (!rest.empty() && !vet(place, *standing, rest)) std::ignore = install(place, *standing, rest);
}

}  // namespace sbx
