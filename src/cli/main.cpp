#include <algorithm>
#include <array>

#include "base/failure.h"
#include "base/processes.h"
#include "cli/subcommands.h"
#include "hook/shell_monitor.h"
#include "profile/options.h"
#include "protocol/shell.h"

namespace sbx::cli {
namespace {

struct Subcommand {
  std::string_view name;
  int (*run)(const Strings&);
  std::string_view summary;
};

constexpr auto subcommands = std::to_array<Subcommand>({
    {"run", run, "Run a command confined"},
    {"explain", explain, "Show the effective rules, and what holds each guarantee here"},
    {"why", why, "Decide one read, write or connection, and name the rule"},
    {"doctor", doctor, "Test what this host offers"},
    {"status", status, "Exit 0 inside a sandbox, else 1"},
    {"check", check_command, "Say whether a command is allowed, asked about or forbidden"},
    {"escalate", escalate, "From inside: ask to run one command outside"},
    {"approve", approve, "Wait for the questions of your sandboxes, and answer them"},
    {"log", show_log, "Show past runs, denials and approvals"},
    {"trust", trust, "Accept the workspace's .sbx/profile.toml as it is now"},
    {"learn", learn, "Run a command, and print a profile that adds what it was denied"},
    {"import", import_settings, "Print a profile for Codex's or sandbox-runtime's settings"},
});

std::string help() {
  std::string text =
      "Usage: sbx SUBCOMMAND [OPTIONS]\n\n"
      "A sandbox for the commands that coding agents run. By default a command can change its workspace, but not\n"
      "git's files, agents' settings or anything else, and it gets no credentials and no network.\n\n";
  for (const Subcommand& subcommand : subcommands) {
    text += "  " + std::string(subcommand.name) + std::string(10 - subcommand.name.size(), ' ');
    text += std::string(subcommand.summary) + '\n';
  }
  return text + "\nExample: sbx run -- make test\nEvery subcommand has --help. To confine a shell, see sbx-shell.\n";
}

int dispatch(const Strings& words) {
  if (words.empty()) throw Failure("no subcommand was given", "try sbx --help");
  const std::string& name = words.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    print(name == "--version" ? "sbx " SBX_VERSION "\n" : help());
    return 0;
  }
  if (name == hook::monitor_word) return shell::be_monitor({words.begin() + 1, words.end()});
  const auto* const found = std::ranges::find(subcommands, name, &Subcommand::name);
  if (found == subcommands.end()) throw Failure("there is no subcommand " + shell_quote(name), "try sbx --help");
  return found->run({words.begin() + 1, words.end()});
}

}  // namespace
}  // namespace sbx::cli

int main(int count, char** words) {
  try {
    sbx::reserve_standard_streams();
    return sbx::cli::dispatch({words + std::min(count, 1), words + count});
  } catch (const std::exception& error) {
    sbx::say(error);
    return sbx::exit_status::refused;
  }
}
