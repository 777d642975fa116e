#include "supervisor/history.h"

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"

namespace sbx {
namespace {

bool is_git(const Call& call) {
  const std::string program = read_link(AT_FDCWD, process_path(call.thread(), "exe")).value_or({});
  return base_name(program) == "git" || base_name(program).starts_with("git-");
}

// Every library for git takes NAME.lock before it removes a reference or its log.
bool is_locked(const Place& place) {
  if (stat_at(place.parent.get(), place.name + ".lock")) return true;
  constexpr std::string_view logs = "/logs/refs/";
  const size_t at = place.path.rfind(logs);
  return at != std::string::npos &&
         stat_at(AT_FDCWD, place.path.substr(0, at) + "/refs/" + place.path.substr(at + logs.size()) + ".lock");
}

}  // namespace

bool only_pretends_to_remove(const Call& call, const Standing& standing) {
  return standing.git == GitPart::object && standing.is_in_writable_tree() && standing.protection == nullptr &&
         is_git(call);
}

bool only_shares_object(const Call& call, FileGuard& guard, const Place& place, mode_t mode) {
  return (mode & (S_IRUSR | S_IWGRP | S_IWOTH)) == S_IRUSR && place.path.find("/objects/") != std::string::npos &&
         guard.standing(place, Operation::change).git == GitPart::object && is_git(call);
}

bool may_remove_reference(const Call& call, const Place& place) {
  const Result<struct stat> entry = stat_at(place.parent.get(), place.name);
  return !entry || S_ISDIR(entry->st_mode) || is_git(call) || is_locked(place);
}

}  // namespace sbx
