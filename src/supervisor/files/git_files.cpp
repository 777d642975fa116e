#include "supervisor/files/git_files.h"

#include <sys/file.h>

#include "base/files.h"
#include "base/path.h"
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

std::string GitFiles::as_installed(const Entry& entry, GitPart part, std::string text) {
  const std::string_view folder = parent_path(entry.path);
  const bool is_of_submodule = base_name(folder) != ".git" && contains(split(folder, '/'), "modules");
  return part == GitPart::new_config && is_of_submodule ? without_work_tree(text) : std::move(text);
}

GitFiles::Objection GitFiles::vet(const Entry& entry, const PathMatch& match, const std::string& text) {
  const Result<std::string> found = read_file(entry.parent.get(), entry.name, largest_text);
  if (!found && !found.failed_with(ENOENT)) return "sbx cannot read it: " + error_text(found.error().code);
  const std::string current = found.value_or({});
  switch (match.git) {
    case GitPart::outside:
    case GitPart::data: return std::nullopt;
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
Status GitFiles::install(const Entry& entry, const PathMatch& match, const std::string& text) {
  const int folder = entry.parent.get();
  const std::string draft = std::string(draft_prefix) + random_hex(16);
  const Result<Fd> copy = open_at(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!copy) return copy.error();
  if (const Result<struct stat> old = stat_at(folder, entry.name)) ::fchmod(copy->get(), old->st_mode & 0777);
  Status done = write_all(copy->get(), text);
  if (done) done = status_of(::renameat(folder, draft.c_str(), folder, entry.name.c_str()));
  if (!done) ::unlinkat(folder, draft.c_str(), 0);
  if (done) guard_.made(entry, match);
  return done;
}

Status GitFiles::replace(const Entry& source, const Entry& target, const PathMatch& match) {
  const Result<struct stat> old = stat_at(target.parent.get(), target.name);
  if (old && same_file(*old, stat_at(source.parent.get(), source.name).value_or({}))) return Done{};
  const Result<std::string> text =
      match.git == GitPart::rerere_paths ? std::string() : read_file(source.parent.get(), source.name, largest_text);
  if (!text) return text.error();
  const std::string proposed = as_installed(target, match.git, *text);
  if (const Objection objection = vet(target, match, proposed)) return refuse(target.path, *objection);
  if (const Status installed = install(target, match, proposed); !installed) return installed;
  return status_of(::unlinkat(source.parent.get(), source.name.c_str(), 0));
}

Result<Fd> GitFiles::stand_in(Entry& entry, const PathMatch& match, int flags, mode_t mode) {
  if (!entry.names_entry()) return Errno{EACCES};
  if (!entry.file && stat_at(entry.parent.get(), entry.name)) return Errno{EEXIST};
  if (match.git == GitPart::common_directory) {
    if (const Status installed = install(entry, match, std::string(common_directory_text)); !installed) {
      return installed.error();
    }
    return memory_file({});
  }
  if (match.git == GitPart::mirror && !original_text(match)) {
    return refuse(entry.path, "git's config names it, so git would obey it outside the sandbox");
  }
  Result<std::string> start = std::string();
  if (entry.file && (flags & O_TRUNC) == 0) start = read_file(entry.parent.get(), entry.name, largest_text);
  if (!start) return start.error();
  Result<Fd> text = memory_file(*start);
  if (!text) return text;
  // The lock lasts as long as the command has the file open.
  Result<Fd> given = open_at(AT_FDCWD, descriptor_path(text->get()), flags & (O_ACCMODE | O_APPEND));
  if (!given) return given;
  ::flock(given->get(), LOCK_SH);

  // Programs that copy a file go on to set its mode and times by name.
  if (!entry.file && is_of_new_repository(match.git)) {
    Result<Fd> empty = open_at(entry.parent.get(), entry.name, O_RDONLY | O_CREAT | O_EXCL, mode & 0777);
    if (!empty) return empty;
    entry.file = std::move(*empty);
    guard_.made(entry, match);
  }
  if (pending_.size() >= most_pending) settle(Which::all);
  pending_.push_back({std::move(entry), std::move(*text)});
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
  Entry& entry = file.entry;
  const Fd opened = std::move(entry.file);
  const Result<struct stat> present = stat_at(entry.parent.get(), entry.name);
  if (opened && !(present && S_ISREG(present->st_mode))) return;
  const Result<std::string> folder = path_of(entry.parent.get(), stat_at(entry.parent.get()).value_or({}));
  const Result<std::string> text = read_file(AT_FDCWD, descriptor_path(file.text.get()), largest_text);
  if (!folder || !text) {
    std::ignore = refuse(entry.path, "sbx cannot read what was written");
    return;
  }
  entry.path = child_path(*folder, entry.name);
  const Result<PathMatch> match = guard_.permit(Operation::write, entry);
  if (!match || (!opened && text->empty())) return;
  const std::string proposed = as_installed(entry, match->git, *text);
  const Objection objection = vet(entry, *match, proposed);
  if (!objection) {
    std::ignore = install(entry, *match, proposed);
    return;
  }
  std::ignore = refuse(entry.path, *objection);
  // The writer cannot be told any more, so a new file is left with as much as may be had.
  if (!present || present->st_size > 0) return;
  std::string rest;
  if (match->git == GitPart::mirror) rest = original_text(*match).value_or({});
  if (match->git == GitPart::new_config) rest = harmless_part(proposed);
  if (!rest.empty() && !vet(entry, *match, rest)) std::ignore = install(entry, *match, rest);
}

}  // namespace sbx
