#include <algorithm>

#include "base/failure.h"
#include "base/processes.h"
#include "cli/agent/hook.h"
#include "cli/self_test.h"
#include "cli/subcommands.h"
#include "hook/shell_monitor.h"
#include "profile/options.h"
#include "protocol/shell.h"

namespace sbx::cli {
namespace {

int dispatch(const Strings& words) {
  if (words.empty()) throw Failure("no subcommand was given", "try sbx --help");
  const std::string& name = words.front();
  const Strings arguments(words.begin() + 1, words.end());
  const Usage usage = sbx_usage();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    print(name == "--version" ? "sbx " SBX_VERSION "\n" : help_text(usage));
    return 0;
  }
  // sbx starts itself again with these.
  if (name == hook::monitor_word) return shell::be_monitor(arguments);
  if (name == agent_hook_word) return be_agent_hook(arguments);
  if (name == "doctor" && !arguments.empty() && arguments.front() == self_test_flag) return act_in_self_test(arguments);

  const auto found = std::ranges::find(usage.subcommands, name, &Usage::name);
  if (found == usage.subcommands.end()) throw Failure("there is no subcommand " + shell_quote(name), "try sbx --help");
  const std::optional<Options> options = parse_options(*found, arguments);
  return options ? found->run(*options) : 0;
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
