#include "supervisor/files/history.h"

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"

namespace sbx {
namespace {

// Every library for git takes NAME.lock before it removes a reference or its log.
bool is_locked(const Entry& entry) {
  if (stat_at(entry.parent.get(), entry.name + ".lock")) return true;
  constexpr std::string_view logs = "/logs/refs/";
  const size_t at = entry.path.rfind(logs);
  return at != std::string::npos &&
         stat_at(AT_FDCWD, entry.path.substr(0, at) + "/refs/" + entry.path.substr(at + logs.size()) + ".lock");
}

}  // namespace

bool is_git(pid_t process) {
  const std::string program = read_link(AT_FDCWD, process_path(process, "exe")).value_or({});
  return base_name(program) == "git" || base_name(program).starts_with("git-");
}

Strings arguments_of(pid_t process) {
  constexpr size_t most_bytes = 1 << 20;
  const std::string line = read_file(AT_FDCWD, process_path(process, "cmdline"), most_bytes).value_or({});
  const std::vector<std::string_view> words = split(line, '\0');
  return {words.begin(), words.end()};
}

bool only_pretends_to_remove(const Call& call, const PathMatch& match) {
  return match.git == GitPart::object && match.is_in_writable_tree() && match.protection == nullptr &&
         is_git(call.thread());
}

bool only_shares_object(const Call& call, FileGuard& guard, const Entry& entry, mode_t mode) {
  return (mode & (S_IRUSR | S_IWGRP | S_IWOTH)) == S_IRUSR && entry.path.find("/objects/") != std::string::npos &&
         guard.match(entry, Operation::change).git == GitPart::object && is_git(call.thread());
}

bool may_remove_reference(const Call& call, const Entry& entry) {
  const Result<struct stat> present = stat_at(entry.parent.get(), entry.name);
  return !present || S_ISDIR(present->st_mode) || is_git(call.thread()) || is_locked(entry);
}

}  // namespace sbx
