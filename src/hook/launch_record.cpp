#include "hook/launch_record.h"

#include <sys/mman.h>

#include <algorithm>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "hook/invocation.h"
#include "profile/environment_filter.h"

namespace sbx::shell {
namespace {

// High enough to miss the descriptors that an agent is meant to inherit, and below the usual limit.
constexpr int record_number = 900;
constexpr int lifeline_number = 901;
constexpr int answers_number = 902;
constexpr int new_folders_number = 903;
constexpr int grants_number = 904;
constexpr int seals = F_SEAL_SEAL | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE;

Fd placed_at(int number, const Fd& file) {
  return Fd(check(::dup3(file.get(), number, O_CLOEXEC), "place a descriptor"));
}

Fd new_record() {
  return Fd(check(::memfd_create("sbx-launch", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make a file in memory"));
}

void write_record(const Fd& record, const Launch& launch) {
  const Status written = write_all(record.get(), wire::encode(launch));
  check(written ? ::fcntl(record.get(), F_ADD_SEALS, seals) : -1, "record the policy");
}

std::string descriptor_of(pid_t pid, int number) { return process_path(pid, "fd/" + std::to_string(number)); }

Environment as_environment(const std::vector<Assignment>& assignments) {
  Environment variables;
  for (const auto& [name, value] : assignments) variables.emplace(name, value);
  return variables;
}

}  // namespace

LaunchFiles::LaunchFiles() : record(placed_at(record_number, new_record())) {
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  ::close(ends[0]);
  lifeline = placed_at(lifeline_number, Fd(ends[1]));
  const auto in_memory = [](const char* name) {
    return Fd(check(::memfd_create(name, MFD_CLOEXEC), "make a file in memory"));
  };
  answers = placed_at(answers_number, in_memory("sbx-answers"));
  new_folders = placed_at(new_folders_number, in_memory("sbx-folders"));
  grants = placed_at(grants_number, in_memory("sbx-grants"));
}

void LaunchFiles::seal(const Launch& launch) const { write_record(record, launch); }

void LaunchFiles::replace_record(const Launch& launch) const {
  const Fd next = new_record();
  write_record(next, launch);
  check(::dup3(next.get(), record.get(), O_CLOEXEC), "place a descriptor");
}

std::optional<Launch> find_launch() {
  for (pid_t pid = ::getppid(); pid > 0; pid = process_info(pid).value_or(ProcessInfo{}).parent) {
    const std::string path = descriptor_of(pid, record_number);
    if (!read_link(AT_FDCWD, path).value_or({}).starts_with("/memfd:sbx-launch ")) continue;
    const Result<Fd> record = open_at(AT_FDCWD, path, O_RDONLY);
    if (!record || (::fcntl(record->get(), F_GET_SEALS) & seals) != seals) break;
    return wire::decode<Launch>(read_all(record->get(), 64 << 20).value_or({}));
  }
  return std::nullopt;
}

Launch require_launch() {
  std::optional<Launch> launch = find_launch();
  if (!launch) throw Failure("this shell has the variables of an sbx-shell launch, but does not run under one");
  return std::move(*launch);
}

Fd open_lifeline(const Launch& launch) {
  Result<Fd> lifeline = open_at(AT_FDCWD, descriptor_of(launch.launcher, lifeline_number), O_RDONLY | O_NONBLOCK);
  if (!lifeline) throw Failure("the launch has ended");
  return std::move(*lifeline);
}

std::string answers_path(const Launch& launch) { return descriptor_of(launch.launcher, answers_number); }

std::string grants_path(pid_t launcher) { return descriptor_of(launcher, grants_number); }

Fd open_new_folders(const Launch& launch) {
  return open_at(AT_FDCWD, descriptor_of(launch.launcher, new_folders_number), O_RDWR | O_APPEND).value_or({});
}

Host examined_host(const Launch& launch) {
  Host host = probe_host();
  for (const Obstacle& obstacle : launch.obstacles) host.add_obstacle(obstacle);
  return host;
}

std::string launch_folder() { return child_path(installation_root(), SBX_HELPER_DIR "/launch"); }

std::string find_shell(std::string_view name, std::string_view path) {
  for (const std::string_view folder : split(path, ':')) {
    if (!folder.starts_with('/') || parent_path(folder).ends_with(SBX_HELPER_DIR "/launch")) continue;
    std::string program = child_path(folder, name);
    if (::access(program.c_str(), X_OK) == 0) return program;
  }
  return {};
}

std::string real_shell(const Launch& launch, std::string_view name) {
  return value_of(as_environment(launch.shells), name);
}

// The pid alone does not tell: `sh -c 'bash -c ...'` execs the inner shell in the same process.
bool is_the_agent(const Launch& launch, pid_t shell) {
  if (shell != launch.agent) return false;
  const Strings words = arguments_of(shell);
  const Strings& given = launch.command;
  if (words.size() < given.size() || !std::equal(given.rbegin(), given.rend() - 1, words.rbegin())) return false;
  return words.size() == given.size() ? base_name(words.front()) == base_name(given.front())
                                      : read_invocation(words).script.has_value();
}

Environment original_variables(const Launch& launch) { return as_environment(launch.originals); }

void restore_variables(const Launch& launch, Environment& environment) {
  const std::string folder = launch_folder();
  for (const char* name : {"BASH_ENV", "ZDOTDIR", "SHELL"}) environment.erase(name);
  environment.merge(original_variables(launch));
  const auto path = environment.find("PATH");
  if (path == environment.end()) return;
  std::string text = path->second + ':';
  for (const std::string_view name : wrapped_shells) {
    const std::string entry = child_path(folder, name) + ':';
    while (text.find(entry) != std::string::npos) text.erase(text.find(entry), entry.size());
  }
  path->second = text.substr(0, text.rfind(':'));
}

Environment held_environment(const Launch& launch, Environment environment) {
  restore_variables(launch, environment);
  return command_environment(launch.policy, environment);
}

}  // namespace sbx::shell
