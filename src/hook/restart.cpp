#include "hook/restart.h"

#include <sys/prctl.h>

#include <algorithm>
#include <thread>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/query.h"
#include "hook/invocation.h"
#include "hook/shell_monitor.h"
#include "hook/shell_text.h"
#include "shell-integration/in_place.h"
#include "shell-integration/scrub.h"

namespace sbx::shell {
namespace {

[[noreturn]] void refuse(const std::string& why) {
  throw Failure("cannot confine this shell here: " + why,
                "dash and fish are started again, so the line must be typed, or be the first of a script, a start-up "
                "file or a -c text");
}

// Both shells keep each file that they are reading open, and closed on exec. The innermost has the highest number.
Strings files_being_read(pid_t shell) {
  std::map<int, std::string> files;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(AT_FDCWD, process_path(shell, "fd"));
  if (!entries) refuse("its descriptors cannot be listed: " + error_text(entries.error().code));
  for (const DirectoryEntry& entry : *entries) {
    const std::string link = process_path(shell, "fd/" + entry.name);
    const std::string details = read_file(AT_FDCWD, process_path(shell, "fdinfo/" + entry.name), 1 << 16).value_or({});
    const int flags = parse_number<int>(proc_field(details, "flags"), 8).value_or(0);
    struct stat info {};
    if ((flags & O_CLOEXEC) != 0 && (flags & O_ACCMODE) == O_RDONLY && ::stat(link.c_str(), &info) == 0 &&
        S_ISREG(info.st_mode)) {
      files[parse_number<int>(entry.name).value_or(0)] = link;
    }
  }
  Strings links;
  for (auto& [number, link] : files) links.push_back(std::move(link));
  return links;
}

bool lead_to_one_file(const std::string& one, const std::string& other) {
  struct stat first {};
  struct stat second {};
  return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 && same_file(first, second);
}

bool is_start_up_file(const std::string& link, const Environment& environment) {
  const std::string home = value_of(environment, "HOME");
  const std::string config =
      environment.contains("XDG_CONFIG_HOME") ? environment.at("XDG_CONFIG_HOME") : home + "/.config";
  Strings files{value_of(environment, "ENV"), home + "/.profile", "/etc/profile"};
  for (const std::string& folder : {config + "/fish", std::string("/etc/fish")}) {
    files.push_back(folder + "/config.fish");
    for (const DirectoryEntry& entry : list_directory(AT_FDCWD, folder + "/conf.d").value_or({})) {
      files.push_back(folder + "/conf.d/" + entry.name);
    }
  }
  return std::ranges::any_of(files, [&](const std::string& file) { return lead_to_one_file(link, file); });
}

bool has_threads(pid_t process) {
  return list_directory(AT_FDCWD, process_path(process, "task")).value_or({}).size() > 1;
}

void require_first_command(pid_t shell, const Invocation& invocation, const Environment& environment) {
  const auto is_sourced = [&](const Strings& open) {
    return !open.empty() && !is_start_up_file(open.back(), environment) &&
           !lead_to_one_file(open.back(), invocation.script.value_or(""));
  };
  Strings files = files_being_read(shell);
  // Another of fish's threads may have its history open for a moment. A sourced file stays open.
  for (int looks = 0; looks < 200 && is_sourced(files) && has_threads(shell); ++looks) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    files = files_being_read(shell);
  }
  if (files.empty() && invocation.reads_stdin()) {
    if (::isatty(STDIN_FILENO) == 0) refuse("it may have read further commands from its input already");
    return;
  }
  if (is_sourced(files)) {
    refuse("another file has sourced " + shell_quote(read_link(AT_FDCWD, files.back()).value_or("the line")));
  }
  const std::string text =
      files.empty() ? invocation.text.value_or("") : read_file(AT_FDCWD, files.back(), 64 << 20).value_or({});
  if (!starts_with_hook(text)) refuse("the commands before the line would run twice");
}

[[noreturn]] void go_on_as_monitor(pid_t child, std::span<char* const> words) {
  try {
    ::prctl(PR_SET_NAME, "sbx");  // a wrapper has the name of its shell
    Strings all{std::to_string(child)};
    all.insert(all.end(), words.begin(), words.end());
    ::_exit(be_monitor(all));
  } catch (const std::exception& error) {
    say(error);
    ::_exit(exit_status::refused);
  }
}

}  // namespace

Strings words_to_restart(pid_t shell, const Environment& environment) {
  Strings words = arguments_of(shell);
  require_first_command(shell, read_invocation(words), environment);
  const Result<std::string> program = read_link(AT_FDCWD, process_path(shell, "exe"));
  if (!program) refuse("its program cannot be found: " + error_text(program.error().code));
  words.insert(words.begin(), *program);
  return words;
}

bool has_other_children(pid_t shell) {
  return std::ranges::any_of(children_of(shell), [](pid_t child) {
    return child != ::getpid() && process_info(child).value_or(ProcessInfo{'Z'}).state != 'Z';
  });
}

void exec_confined(const Strings& options, const std::string& program, const Strings& arguments,
                   const Environment& kept) {
  const Invocation invocation = read_invocation(arguments);
  const bool is_interactive =
      invocation.forces_interactive || (invocation.reads_stdin() && ::isatty(STDIN_FILENO) != 0);
  Strings words{is_interactive ? "-i" : "-"};
  words.insert(words.end(), options.begin(), options.end());
  words.insert(words.end(), {"--", program});
  // These are only for the log and the command rules, which a long list of files does not change.
  words.insert(words.end(), arguments.begin() + 1, arguments.begin() + std::min<size_t>(arguments.size(), 1024));

  Environment inside = kept;
  {
    const std::vector<char*> pointers = c_array(words);
    hook::InPlace self(go_on_as_monitor, {pointers.data(), words.size()});
    hook::for_each_string(self.bytes(self.plan().environment), [&](std::span<char> entry) {
      const std::string_view text(entry.data(), entry.size());
      inside.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
    });
    self.confine();
  }
  // After each command, fish would try hundreds of names for a file to save its history in.
  if (!is_interactive || base_name(program) != "fish" || !is_confined()) exec_shell(program, arguments, inside);
  inside.emplace("fish_history", "");
  Strings with_steps = arguments;
  with_steps.insert(with_steps.begin() + 1,
                    "--init-command=function _sbx_end_step --on-event fish_postexec; " +
                        portable_line({child_path(installation_root(), "bin/sbx-shell"), "step"}) +
                        " (string sub --length 2000 -- $argv[1] | string collect); end");
  exec_shell(program, with_steps, inside);
}

void exec_shell(const std::string& program, Strings arguments, const Environment& environment) {
  Strings variables = assignments(environment);
  ::execve(program.c_str(), c_array(arguments).data(), c_array(variables).data());
  const int error = errno;
  say("cannot run " + shell_quote(program) + ": " + error_text(error));
  ::_exit(error == ENOENT ? exit_status::not_found : exit_status::not_executable);
}

}  // namespace sbx::shell
