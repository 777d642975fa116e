#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/channel.h"
#include "base/query.h"
#include "cli/subcommands.h"
#include "profile/options.h"
#include "profile/places.h"
#include "protocol/requests.h"
#include "shim/execute.h"

namespace sbx::cli {
namespace {

int status_after(const std::optional<Message>& message) {
  if (message && message->is(RequestStatus::finished)) {
    const int status = wire::decode<int>(message->body);
    return WIFSIGNALED(status) ? exit_status::signal_base + WTERMSIG(status) : WEXITSTATUS(status);
  }
  if (!message) throw Failure("lost touch with the sandbox's monitor");
  say(message->body);
  return message->is(RequestStatus::not_found) ? exit_status::not_found : exit_status::not_executable;
}

// Waits for the answer, and then stands in for the command until it ends.
std::optional<Message> relay_signals(const Channel& monitor) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : relayed_signals) {
    struct sigaction action {};
    ::sigaction(number, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, number);
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const Fd pending(check(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));

  for (bool is_granted = false;;) {
    std::array<pollfd, 2> news{{{monitor.get(), POLLIN, 0}, {pending.get(), POLLIN, 0}}};
    ::poll(news.data(), news.size(), -1);
    if (news[0].revents != 0) {
      std::optional<Message> message = monitor.receive();
      if (!message || !message->is(RequestStatus::granted)) return message;
      is_granted = true;
    } else if (!is_granted) {
      // There is no command yet, so the signal is for this process.
      ::pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
      ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    } else if (signalfd_siginfo arrived{};
               news[1].revents != 0 && ::read(pending.get(), &arrived, sizeof arrived) > 0) {
      monitor.send(Request::signal, wire::encode(static_cast<int>(arrived.ssi_signo)));
      if (arrived.ssi_signo == SIGTSTP) std::ignore = ::raise(SIGSTOP);
    }
  }
}

}  // namespace

int escalate(const Options& options) {
  if (options.operands.empty()) throw Failure("no command was given", "try sbx escalate --reason TEXT -- git push");
  if (!is_confined()) shim::execute(options.operands, assignments(own_environment()));

  const auto refuse = [](std::string_view why) {
    say("not approved: " + std::string(why));
    return exit_status::not_executable;
  };
  const std::string request =
      wire::encode(CommandRequest{options.operands, real_path(".", "the current directory"), options.value("reason")});
  if (request.size() > Channel::largest_body) return refuse(too_long_to_show);
  const Channel monitor{Fd(query_sandbox(Query::channel))};
  if (!monitor) return refuse("this sandbox has no supervisor through which to ask");
  // If this fails, the monitor has hung up, and has left the reason.
  const bool sent = monitor.send(Request::escalate, request, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  if (!sent && errno != EPIPE && errno != ECONNRESET) check(-1, "send the request");

  return status_after(relay_signals(monitor));
}

}  // namespace sbx::cli
