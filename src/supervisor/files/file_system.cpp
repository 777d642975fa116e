#include "supervisor/files/file_system.h"

#include <array>

#include "base/files.h"
#include "base/processes.h"

namespace sbx {

Result<Fd> FileSystem::ask_deputy(Errno own, FileCall call, int folder, int second) const {
  // What Landlock says, and what a read-only mount, the border between two mounts, and a mount point say.
  if (!deputy_ || !contains(std::array{EACCES, EROFS, EXDEV, EBUSY}, own.code)) return own;
  const std::string status = read_file(AT_FDCWD, "/proc/thread-self/status", 1 << 20).value_or({});
  call.umask = parse_number<mode_t>(proc_field(status, "Umask"), 8).value_or(S_IRWXG | S_IRWXO);
  std::vector<int> descriptors{folder};
  if (second >= 0) descriptors.push_back(second);
  const std::scoped_lock lock(one_call_at_a_time_);
  std::optional<Message> answer = deputy_->send(0, wire::encode(call), descriptors) ? deputy_->receive() : std::nullopt;
  if (answer && answer->is(FromDeputy::failed)) return Errno{wire::decode<int>(answer->body)};
  if (!answer || !answer->is(FromDeputy::done)) return own;
  return answer->descriptors.empty() ? Fd() : std::move(answer->descriptors.front());
}

Status FileSystem::complete(const Status& tried, FileCall call, int folder, int second) const {
  if (tried) return tried;
  const Result<Fd> done = ask_deputy(tried.error(), std::move(call), folder, second);
  return done ? Status(Done{}) : done.error();
}

Result<Fd> FileSystem::open(int folder, const std::string& name, int flags, mode_t mode) const {
  Result<Fd> file =
      name.empty() ? open_at(AT_FDCWD, descriptor_path(folder), flags, mode) : open_at(folder, name, flags, mode);
  if (file) return file;
  return ask_deputy(file.error(), {FileCall::Verb::open, name, {}, flags, mode}, folder, -1);
}

Result<std::string> FileSystem::read(int folder, const std::string& name, size_t limit) const {
  Result<std::string> text = read_file(folder, name, limit);
  if (!text.failed_with(EACCES) || !S_ISREG(stat_at(folder, name).value_or({}).st_mode)) return text;
  const Result<Fd> file = ask_deputy(text.error(), {FileCall::Verb::open, name, {}, O_RDONLY | O_NONBLOCK}, folder, -1);
  return file ? read_all(file->get(), limit) : file.error();
}

Status FileSystem::make_directory(int folder, const std::string& name, mode_t mode) const {
  const Status tried = status_of(::mkdirat(folder, name.c_str(), mode));
  return complete(tried, {FileCall::Verb::make_directory, name, {}, 0, mode}, folder);
}

Status FileSystem::make_node(int folder, const std::string& name, mode_t mode) const {
  const Status tried = status_of(::mknodat(folder, name.c_str(), mode, 0));
  return complete(tried, {FileCall::Verb::make_node, name, {}, 0, mode}, folder);
}

Status FileSystem::make_symlink(const std::string& target, int folder, const std::string& name) const {
  const Status tried = status_of(::symlinkat(target.c_str(), folder, name.c_str()));
  return complete(tried, {FileCall::Verb::make_symlink, name, target}, folder);
}

Status FileSystem::remove(int folder, const std::string& name, int flags) const {
  const Status tried = status_of(::unlinkat(folder, name.c_str(), flags));
  return complete(tried, {FileCall::Verb::remove, name, {}, flags}, folder);
}

}  // namespace sbx
