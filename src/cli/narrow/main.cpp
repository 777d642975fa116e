// sbx-narrow: runs in place of each program that an agent starts, with that program's arguments and environment. It
// gives up the agent's own rights and variables, and then runs the program. See supervisor/processes/agent_guard.h.
#include <algorithm>

#include "base/channel.h"
#include "base/environment.h"
#include "base/files.h"
#include "base/query.h"
#include "protocol/subtrees.h"
#include "shim/execute.h"

namespace sbx {
namespace {

Environment without_agent_variables(Environment variables, const CommandSetup& setup) {
  for (const auto& [name, value] : setup.replaced) {
    if (value_of(variables, name) != value) continue;  // the agent has chosen another for this program
    const auto own = std::ranges::find(setup.restored, name, &Assignment::name);
    own == setup.restored.end() ? void(variables.erase(name)) : void(variables[name] = own->value);
  }
  Strings secrets;
  std::erase_if(variables, [&](const auto& variable) {
    constexpr size_t shortest_secret = 16;
    const auto& [name, value] = variable;
    const auto names_it = [&variable](const std::string& pattern) { return matches_wildcard(pattern, variable.first); };
    if (std::ranges::none_of(setup.agent_variables, names_it) || contains(setup.shared_variables, name)) return false;
    if (value.size() >= shortest_secret && !value.starts_with('/')) secrets.push_back(value);
    return true;
  });
  std::erase_if(variables, [&](const auto& copy) {
    return std::ranges::any_of(secrets,
                               [&](const auto& secret) { return copy.second.find(secret) != std::string::npos; });
  });
  return variables;
}

// The files that the agent has left open beyond the standard streams, by descriptor.
std::map<int, std::string> inherited_files() {
  std::map<int, std::string> files;
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, "/proc/self/fd").value_or({})) {
    const int number = parse_number<int>(entry.name).value_or(0);
    const struct stat file = stat_at(number).value_or({});
    if (number <= STDERR_FILENO || !S_ISREG(file.st_mode) || file.st_nlink == 0) continue;
    files[number] = read_link(AT_FDCWD, descriptor_path(number)).value_or({});
  }
  return files;
}

[[noreturn]] void narrow_and_run(char** words) {
  const std::map<int, std::string> inherited = inherited_files();
  const Channel supervisor{Fd(query_sandbox(Query::start_command))};
  const std::optional<Message> message = supervisor ? supervisor.receive() : std::nullopt;
  if (!message || message->descriptors.empty()) throw Failure("sbx-narrow is for sbx's own use");
  const std::vector<Fd>& descriptors = message->descriptors;

  // Every command shares this open file, so it is read with no offset.
  std::string text(stat_at(descriptors.front().get()).value_or({}).st_size, '\0');
  check(::pread(descriptors.front().get(), text.data(), text.size(), 0), "read the commands' rules");
  const auto setup = wire::decode<CommandSetup>(text);
  std::vector<sock_filter> filter(setup.filter.size() / sizeof(sock_filter));
  std::memcpy(filter.data(), setup.filter.data(), filter.size() * sizeof(sock_filter));
  const shim::Applied applied = shim::confine({.kept_capabilities = UINT32_MAX,
                                               .ruleset = descriptors.size() > 1 ? descriptors.back().get() : -1,
                                               .filter = {static_cast<uint16_t>(filter.size()), filter.data()}});
  if (applied.error != 0) throw Failure(shim::describe(applied));
  for (const auto& [number, path] : inherited) {
    if (!open_at(AT_FDCWD, path, O_RDONLY | O_NONBLOCK)) ::close(number);  // such as its login
  }

  Strings variables = assignments(without_agent_variables(own_environment(), setup));
  std::vector<char*> array = c_array(variables);
  const std::string& program = message->body;
  // The caller's own fallback for a script with no #! line cannot happen any more, and execvpe has the same.
  ::execvpe((contains(program, '/') ? program : "./" + program).c_str(), words, array.data());
  const int error = errno;
  say("cannot run " + shell_quote(program) + ": " + error_text(error));
  ::_exit(error == ENOENT ? exit_status::not_found : exit_status::not_executable);
}

}  // namespace
}  // namespace sbx

int main(int /*count*/, char** words) {
  try {
    sbx::narrow_and_run(words);
  } catch (const std::exception& error) {
    sbx::say(error);
  }
  return sbx::exit_status::refused;
}
