#include "cli/agent/run_folder.h"

#include <sys/file.h>

#include "base/files.h"
#include "base/path.h"
#include "rules/file_tree.h"
#include "rules/resolver.h"

namespace sbx::cli {
namespace {

Fd lock_folder(const std::string& path, int how) {
  Result<Fd> folder = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  return folder && ::flock(folder->get(), how) == 0 ? std::move(*folder) : Fd();
}

}  // namespace

RunFolder::RunFolder(const Places& places) {
  const std::string all = agents_folder(places);
  make_folder(all);
  const Fd turn = lock_folder(all, LOCK_EX);
  if (!turn) check(-1, "lock " + all);
  // One that nobody holds was left by an sbx that was killed.
  for (const DirectoryEntry& entry : list_directory(turn.get()).value_or({})) {
    if (const Fd left = lock_folder(child_path(all, entry.name), LOCK_EX | LOCK_NB))
      remove_tree(turn.get(), entry.name);
  }
  for (int number = 1; path_.empty(); ++number) {
    const std::string path = child_path(all, std::to_string(number));
    if (::mkdir(path.c_str(), S_IRWXU) == 0) {
      path_ = path;
    } else if (errno != EEXIST) {
      check(-1, "make " + path);
    }
  }
  lock_ = lock_folder(path_, LOCK_EX);
  if (!lock_) check(-1, "lock " + path_);
}

RunFolder::~RunFolder() { remove_tree(AT_FDCWD, path_); }

void make_folder(const std::string& path) {
  const Status made = make_directories(path);
  if (!made) throw Failure("cannot make " + path + ": " + error_text(made.error().code));
}

void write_private_file(const std::string& path, std::string_view text) {
  make_folder(std::string(parent_path(path)));
  const Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  const Status written = file ? write_all(file->get(), text) : file.error();
  if (!written) throw Failure("cannot write " + path + ": " + error_text(written.error().code));
}

void lay_out_state(const Agent& agent, const Policy& policy) {
  for (const std::string& folder : agent.needed_folders) make_folder(folder);
  make_folder(agent.private_folder());
  for (const std::string& name : agent.file.shared) make_folder(agent.path("${private}/" + name));

  const FileTree tree(policy.agent.value().files);
  for (const AgentFile::Links& links : agent.file.links) {
    const std::string folder = agent.path("${private}/" + links.folder);
    make_folder(folder);
    for (const std::string& target : agent.paths(links.targets)) {
      // The agent makes a missing file through its link.
      const Resolution place = Resolver().resolve(target);
      if (!place.exists() && !tree.match(place.path, PathDisk(policy.places.state)).is_in_writable_tree()) continue;
      const std::string link = child_path(folder, base_name(target));
      if (::symlink(target.c_str(), link.c_str()) < 0 && errno != EEXIST) check(-1, "make the link " + link);
    }
  }
}

}  // namespace sbx::cli
