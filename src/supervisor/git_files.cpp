#include "supervisor/git_files.h"

#include "base/files.h"
#include "policy/git_vetting.h"

namespace sbx {
namespace {

constexpr size_t largest_text = 4 << 20;
constexpr size_t most_pending = 16;

}  // namespace

bool GitFiles::is_vetted(GitPart part) {
  return part == GitPart::config || part == GitPart::head || part == GitPart::rebase_steps ||
         part == GitPart::sequencer_options || part == GitPart::rerere_paths;
}

bool GitFiles::needs_stand_in(GitPart part) {
  return part == GitPart::merge_strategy || part == GitPart::apply_options || part == GitPart::common_directory;
}

Status GitFiles::install(const Place& place, GitPart part, const std::string& text) {
  const int folder = place.parent.get();
  const Result<std::string> current = read_file(folder, place.name, largest_text);
  if (!current && !current.failed_with(ENOENT)) return current.error();
  const bool is_own_text = part == GitPart::common_directory || part == GitPart::rerere_paths;
  const std::optional<std::string> objection =
      is_own_text ? std::nullopt : vet_git_file(part, current.value_or({}), text);
  if (objection) {
    return guard_.refuse({"write", place.path, *objection, {"--git", "write"}, false, true});
  }
  // The copy is made at the top of the git directory, where no command can open a file of such a name.
  const bool is_at_top = part == GitPart::config || part == GitPart::head || is_own_text;
  const std::string draft = (is_at_top ? "sbx-" : "../sbx-") + random_hex(16);
  const Result<Fd> copy = open_at(folder, draft, O_WRONLY | O_CREAT | O_EXCL, 0666);
  if (!copy) return copy.error();
  if (const Result<struct stat> old = stat_at(folder, place.name)) ::fchmod(copy->get(), old->st_mode & 0666);
  Status done = write_all(copy->get(), text);
  if (done) done = status_of(::renameat(folder, draft.c_str(), folder, place.name.c_str()));
  if (!done) ::unlinkat(folder, draft.c_str(), 0);
  return done;
}

Status GitFiles::replace(const Place& source, const Place& target, GitPart part) {
  const Result<std::string> text =
      part == GitPart::rerere_paths ? std::string() : read_file(source.parent.get(), source.name, largest_text);
  if (!text) return text.error();
  if (const Status installed = install(target, part, *text); !installed) return installed;
  return status_of(::unlinkat(source.parent.get(), source.name.c_str(), 0));
}

Result<Fd> GitFiles::stand_in(Place place, GitPart part) {
  if (!place.names_entry()) return Errno{EACCES};
  if (part == GitPart::common_directory) {
    // git writes nothing else there.
    if (const Status installed = install(place, part, "../..\n"); !installed) return installed.error();
    return memory_file({});
  }
  Result<Fd> text = memory_file({});
  if (!text) return text;
  Result<Fd> copy = duplicate(text->get());
  if (pending_.size() >= most_pending) pending_.erase(pending_.begin());
  pending_.push_back({std::move(place), part, std::move(*text)});
  return copy;
}

void GitFiles::settle() {
  std::erase_if(pending_, [&](const Pending& file) {
    const std::string text = read_file(AT_FDCWD, descriptor_path(file.text.get()), largest_text).value_or({});
    if (!text.empty()) std::ignore = install(file.place, file.part, text);
    return !text.empty();
  });
}

}  // namespace sbx
