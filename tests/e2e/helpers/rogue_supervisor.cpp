// Stands in for lib/sbx/sbx-supervisor, as one that the command has taken over. It lets every call through, and once
// the command has ended it does what the file `deeds` says: on each line a word, and its arguments after tabs.
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <functional>
#include <map>

#include "base/channel.h"
#include "base/channel_numbers.h"
#include "base/files.h"
#include "base/host.h"
#include "base/text.h"
#include "protocol/supervisor.h"
#include "rules/decide.h"

namespace sbx {
namespace {

// Returns the command's wait status.
int let_command_run() {
  const Channel command{Fd(command_channel)};
  const Fd listener = std::move(command.receive().value().descriptors.at(0));
  command.send(0);
  int status = 0;
  while (::waitpid(-1, &status, WNOHANG) == 0) {
    pollfd calls{listener.get(), POLLIN, 0};
    seccomp_notif call{};
    if (::poll(&calls, 1, 10) <= 0 || (calls.revents & POLLIN) == 0) continue;
    if (::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_RECV, &call) < 0) continue;
    seccomp_notif_resp reply{.id = call.id};
    if (call.data.nr != SYS_prctl) reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    ::ioctl(listener.get(), SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }
  return status;
}

void print(const std::string& text) { std::ignore = write_all(STDOUT_FILENO, text); }

void print_answer(const Channel& monitor, const std::string& path) {
  auto [ours, theirs] = Channel::make_pair();
  monitor.send(ToMonitor::open_file, path, {theirs.get()});
  theirs.close();
  const std::optional<Message> answer = ours.receive();
  print(answer ? *read_all(answer->descriptors.at(0).get(), 4096) : "refused\n");
}

void ask_for_root(const Channel& monitor, const std::string& path) {
  auto [ours, theirs] = Channel::make_pair();
  monitor.send(ToMonitor::make_root, wire::encode(MakeRootQuery{path, S_IFDIR | S_IRWXU}), {theirs.get()});
  theirs.close();
  print(wire::decode<int>(ours.receive().value().body) == 0 ? "made\n" : "refused\n");
}

void act(const Channel& monitor, const std::string& deed, const Strings& words) {
  const std::map<std::string, std::function<void()>> deeds{
      {"obstacle", [&] { monitor.send(ToMonitor::obstacle, wire::encode(Obstacle{Obstacle::To::supervisor})); }},
      {"stopped", [&] { monitor.send(ToMonitor::stopped, wire::encode(std::stoi(words.at(0)))); }},
      {"repository",
       [&] { monitor.send(ToMonitor::repository_made, {}, {open_at(AT_FDCWD, words.at(0), O_PATH)->get()}); }},
      {"ask for", [&] { print_answer(monitor, words.at(0)); }},
      {"root", [&] { ask_for_root(monitor, words.at(0)); }},
      {"propose",
       [&] {
         monitor.send(ToMonitor::denial, wire::encode(Denial{"write", "/x", "a rule", words}));
       }},
      {"denial", [&] { monitor.send(ToMonitor::denial, words.at(0)); }},
      {"failure", [&] { monitor.send(ToMonitor::failure, words.at(0)); }},
      {"kind", [&] { monitor.send(std::stoi(words.at(0))); }},
      {"linger", [&] { monitor.send(ToMonitor::finished, wire::encode(ExitReport{.lingers = true})); }},
      {"read", [&] { print(read_file(AT_FDCWD, words.at(0), 4096).value_or("refused\n")); }},
      {"make", [&] { print(open_at(AT_FDCWD, words.at(0), O_WRONLY | O_CREAT, 0600) ? "made\n" : "refused\n"); }},
  };
  deeds.at(deed)();
}

}  // namespace
}  // namespace sbx

int main() {
  const sbx::Channel monitor{sbx::Fd(sbx::monitor_channel)};
  const std::optional<sbx::Message> setup = monitor.receive();
  const std::string deeds = *sbx::read_file(AT_FDCWD, "deeds", 4096);
  const int status = sbx::let_command_run();
  for (const std::string_view line : sbx::split(deeds, '\n')) {
    const std::vector<std::string_view> words = sbx::split(line, '\t');
    sbx::act(monitor, std::string(words.front()), {words.begin() + 1, words.end()});
  }
  monitor.send(sbx::ToMonitor::finished, sbx::wire::encode(sbx::ExitReport{status}));
  while (monitor.receive()) continue;  // as the real one does
}
