#include "shim/execute.h"

#include <algorithm>

#include "base/environment.h"
#include "base/failure.h"
#include "base/path.h"

namespace sbx::shim {
namespace {

// execvp says EACCES for a folder of PATH that cannot be searched, too.
bool exists_in_path(const std::string& program) {
  const std::string folders = value_of(own_environment(), "PATH");
  return std::ranges::any_of(split(folders, ':'), [&](std::string_view folder) {
    return ::access(child_path(folder, program).c_str(), F_OK) == 0;
  });
}

}  // namespace

std::string describe(const Applied& failed) {
  return std::string("cannot ") + action_of(failed) + ": " + error_text(failed.error);
}

void execute(Strings command, Strings environment) {
  std::vector<char*> variables = c_array(environment);
  environ = variables.data();
  const std::string& program = command.front();
  ::execvp(program.c_str(), c_array(command).data());
  int error = errno;
  if (error == EACCES && program.find('/') == std::string::npos && !exists_in_path(program)) error = ENOENT;
  const bool is_missing = error == ENOENT || error == ENOTDIR;
  say("cannot run " + shell_quote(program) + ": " + (is_missing ? "not found" : error_text(error)));
  ::_exit(is_missing ? exit_status::not_found : exit_status::not_executable);
}

}  // namespace sbx::shim
