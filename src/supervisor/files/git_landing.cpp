#include "base/files.h"
#include "base/path.h"
#include "supervisor/files/gate.h"
#include "supervisor/handlers.h"

// What a command has written to a stand-in goes through the gate like any other change, once the file is closed.
namespace sbx {
namespace {

// The folder may have moved since the file was opened, and the file may have gone.
std::optional<Denial> land(Sandbox& sandbox, GitFiles::Pending& file) {
  Entry& entry = file.entry;
  const Fd opened = std::move(entry.file);
  const Result<struct stat> present = stat_at(entry.parent.get(), entry.name);
  if (opened && !(present && S_ISREG(present->st_mode))) return std::nullopt;
  const Result<std::string> folder = path_of(entry.parent.get(), stat_at(entry.parent.get()).value_or({}));
  const Result<std::string> text = read_file(AT_FDCWD, descriptor_path(file.text.get()), GitFiles::largest_text);
  if (!folder || !text) return GitFiles::denial(entry.path, "sbx cannot read what was written");
  if (!opened && text->empty()) return std::nullopt;
  entry.path = child_path(*folder, entry.name);

  Reply written = pass_gate(sandbox, change::WriteGitFile{entry, *text});
  // The writer cannot be told any more, so a new file is left with as much as may be had.
  if (written.denial && present && present->st_size == 0) {
    const std::string rest = GitFiles::lesser_text(entry, sandbox.guard.match(entry, Operation::write), *text);
    if (!rest.empty()) pass_gate(sandbox, change::WriteGitFile{entry, rest});
  }
  if (written.denial) written.denial->notable = true;
  return std::move(written.denial);
}

Result<Entry> entry_in(const std::string& folder, const std::string& name) {
  Result<Fd> parent = open_without_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
  if (!parent) return parent.error();
  return Entry{.path = child_path(folder, name), .parent = std::move(*parent), .name = name};
}

}  // namespace

Status amend_index(Sandbox& sandbox, const change::Move& move) {
  const std::optional<Checkouts::Amendment> amendment = sandbox.checkouts.amend(move);
  const std::optional<std::string> index = amendment ? amendment->index : sandbox.stashes.amend(move);
  if (!index) return Done{};
  if (const Status adopted = adopt_umask(move.call); !adopted) return adopted;
  if (amendment && amendment->ignore_list) {
    const Result<Entry> info = entry_in(amendment->common_directory, "info");
    if (info) pass_gate(sandbox, change::MakeDirectory{move.call, *info, ACCESSPERMS});
    const Result<Entry> list = info ? entry_in(info->path, "exclude") : info.error();
    if (list) pass_gate(sandbox, change::WriteGitFile{*list, *amendment->ignore_list});
  }
  return sandbox.git_files.install(move.entry, {}, *index);
}

bool has_git_files_to_land(const Sandbox& sandbox) {
  return sandbox.stashes.hides_edits() || sandbox.git_files.has_pending();
}

void land_git_files(Sandbox& sandbox, GitFiles::Which which) {
  sandbox.subtrees.switch_to(sandbox.subtrees.root());
  sandbox.stashes.show_edits(which == GitFiles::Which::all ? Stashes::Whose::all : Stashes::Whose::ended);
  for (GitFiles::Pending& file : sandbox.git_files.take_pending(which)) {
    sandbox.subtrees.switch_to(file.writer);
    std::optional<Denial> denial = land(sandbox, file);
    Locks::release();
    if (denial) sandbox.denials.report(std::move(*denial));
  }
}

}  // namespace sbx
