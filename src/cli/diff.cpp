#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/files.h"
#include "base/processes.h"
#include "base/query.h"
#include "cli/journal_client.h"
#include "cli/subcommands.h"

namespace sbx::cli {
namespace {

// The user's pager, as git would start it.
class Pager {
 public:
  Pager() = default;
  Pager(const Pager&) = delete;
  Pager(Pager&&) = delete;
  Pager& operator=(const Pager&) = delete;
  Pager& operator=(Pager&&) = delete;
  ~Pager() {
    input_.reset();
    std::ignore = ::signal(SIGINT, SIG_IGN);  // it is the pager's
    if (pid_ > 0) ::waitpid(pid_, nullptr, 0);
  }

  void write(std::string_view text) {
    if (pid_ == 0) start();
    if (!write_all(input_.get(), text)) throw Closed();
  }
  struct Closed {};

 private:
  void start() {
    std::array<int, 2> ends{};
    check(::pipe2(ends.data(), O_CLOEXEC), "make a pipe");
    const Fd output(ends[0]);
    input_ = Fd(ends[1]);
    Strings words{"/bin/sh", "-c", R"(export LESS="${LESS-FRX}"; eval "${PAGER:-$(command -v less || echo cat)}")"};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, output.get(), STDIN_FILENO);
    const int error = ::posix_spawn(&pid_, words.front().c_str(), &actions, nullptr, c_array(words).data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw Failure("cannot start the pager: " + error_text(error));
    std::ignore = ::signal(SIGPIPE, SIG_IGN);
  }

  pid_t pid_ = 0;
  Fd input_;
};

}  // namespace

int diff(const Options& options) {
  journal::Request request = read_journal_request(journal::Request::Verb::diff, options);
  const Environment environment = own_environment();
  request.for_terminal = ::isatty(STDOUT_FILENO) != 0;
  const bool is_capable = request.for_terminal && !contains(Strings{"", "dumb"}, value_of(environment, "TERM"));
  request.in_colour = is_capable && value_of(environment, "NO_COLOR").empty();
  // Inside a sandbox the terminal is most often an agent's, which would wait in a pager for ever.
  if (!is_capable || request.json || is_confined()) return make_journal_request(request, options);
  try {
    Pager pager;
    return make_journal_request(request, options, [&](std::string_view text) { pager.write(text); });
  } catch (const Pager::Closed&) {
    return 0;
  }
}

}  // namespace sbx::cli
