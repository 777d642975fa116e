#include <sys/prctl.h>

#include <csignal>

#include "base/channel_numbers.h"
#include "base/files.h"
#include "base/path.h"
#include "brokers/git/connection.h"
#include "brokers/git/server.h"
#include "protocol/to_monitor.h"

namespace sbx {
namespace {

constexpr std::string_view help =
    "Usage: sbx-git-broker\n"
    "Fetches, pushes and signs for one sandbox. sbx starts it and hands it each request; it is of no use alone.\n";

int run(const Strings& argv) {
  if (!argv.empty() && base_name(argv.front()) == "git") return git::stand_in_for_git(argv);
  const std::string option = argv.size() == 2 ? argv[1] : "";
  if (option == "--help") return write_all(STDOUT_FILENO, help) ? 0 : exit_status::refused;
  if (option == "--version")
    return write_all(STDOUT_FILENO, "sbx-git-broker " SBX_VERSION "\n") ? 0 : exit_status::refused;
  if (argv.size() != 1 || !S_ISSOCK(stat_at(monitor_channel).value_or({}).st_mode)) {
    throw Failure("sbx-git-broker is started by sbx; see --help");
  }
  const Channel monitor{Fd(monitor_channel)};
  try {
    check(::prctl(PR_SET_DUMPABLE, 0), "hide the git broker's memory");
    std::ignore = ::signal(SIGPIPE, SIG_IGN);
    std::ignore = ::signal(SIGCHLD, SIG_DFL);
    git::serve(monitor);
    return 0;
  } catch (const std::exception& error) {
    monitor.send(ToMonitor::failure, error.what());
    return exit_status::refused;
  }
}

}  // namespace
}  // namespace sbx

int main(int argc, char** argv) {
  try {
    return sbx::run({argv, argv + argc});
  } catch (const std::exception& error) {
    sbx::say(error);
    return sbx::exit_status::refused;
  }
}
