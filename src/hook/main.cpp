#include <sys/auxv.h>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "hook/commands.h"
#include "hook/hook_options.h"
#include "hook/launch_record.h"
#include "hook/shell_text.h"
#include "profile/options.h"

namespace sbx::shell {
namespace {

// `eval` of nothing succeeds, so a failure has to be printed as code.
int print_code(const Strings& words) {
  try {
    if (words.empty()) throw Failure("no subcommand was given", "try sbx-shell --help");
    const Strings rest(words.begin() + 1, words.end());
    if (words.front() != "init" && words.front() != "launched") {
      throw Failure("there is no subcommand " + shell_quote(words.front()), "try sbx-shell --help");
    }
    print((words.front() == "init" ? init(rest) : init_launched(rest)) + '\n');
    return 0;
  } catch (const std::exception& error) {
    say(error);
    if (::isatty(STDOUT_FILENO) == 0) print(std::string(exit_refused) + '\n');
    return exit_status::refused;
  }
}

int dispatch(const Strings& arguments) {
  // The caller may have chosen another argv[0].
  const std::string_view called = base_name(reinterpret_cast<const char*>(::getauxval(AT_EXECFN)));
  if (contains(wrapped_shells, called)) wrap(called, arguments);
  const Strings words(arguments.begin() + 1, arguments.end());
  const std::string name = words.empty() ? "" : words.front();
  if (name == "--help" || name == "-h" || name == "help" || name == "--version") {
    print(name == "--version" ? "sbx-shell " SBX_VERSION "\n" : help_text(shell_usage()));
    return 0;
  }
  if (name == "launch") return launch_agent({words.begin() + 1, words.end()});
  if (name == "step") {
    end_step({words.begin() + 1, words.end()});
    return 0;
  }
  if (name == "restart") restart({words.begin() + 1, words.end()});
  return print_code(words);
}

}  // namespace
}  // namespace sbx::shell

int main(int count, char** words) {
  try {
    sbx::reserve_standard_streams();
    return count > 0 ? sbx::shell::dispatch({words, words + count}) : sbx::exit_status::refused;
  } catch (const std::exception& error) {
    sbx::say(error);
    return sbx::exit_status::refused;
  }
}
