// sbx-supervisor: the command's parent. shim/start.h starts it, with no environment and the command's pid as its word.
#include <malloc.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/channel_numbers.h"
#include "base/files.h"
#include "base/processes.h"
#include "shim/confine.h"
#include "supervisor/processes/process_tree.h"
#include "supervisor/supervisor.h"

namespace sbx {
namespace {

struct Setup {
  std::shared_ptr<const Policy> policy;
  Resources resources;
  std::string filter;
};

Fd& slot_for(Resource resource, Resources& resources) {
  switch (resource) {
    case Resource::state: return resources.state;
    case Resource::host_root: return resources.host_root;
    case Resource::host_listeners: return resources.host_listeners;
    case Resource::shared_folder: return resources.shared_folder;
    case Resource::new_folders: return resources.new_folders;
    case Resource::journal_slot: return resources.journal_slot;
  }
  throw Failure("the monitor has sent an unknown descriptor");
}

Setup receive_setup(const Channel& monitor) {
  std::optional<Message> message = monitor.receive();
  std::string policy;
  for (; message && message->is(ToSupervisor::policy); message = monitor.receive()) policy += message->body;
  if (!message || !message->is(ToSupervisor::setup)) throw Failure("the monitor has gone");
  auto sent = wire::decode<SupervisorSetup>(message->body);
  Setup setup{std::make_shared<Policy>(wire::decode<Policy>(policy)),
              {sent.work, sent.caller, std::move(sent.installation)},
              std::move(sent.filter)};
  setup.resources.journal_room = sent.journal_room;
  for (size_t index = 0; index < sent.resources.size(); ++index) {
    slot_for(sent.resources[index], setup.resources) = std::move(message->descriptors.at(index));
  }
  return setup;
}

void settle_in() {
  check(::prctl(PR_SET_DUMPABLE, 0), "hide the supervisor's memory");
  ::prctl(PR_SET_NAME, "sbx-supervisor");  // an exec by descriptor names it after the descriptor
  ::prctl(PR_SET_PDEATHSIG, SIGCONT);      // one that is stopped when the monitor dies must still end the tree
  close_descriptors_except({monitor_channel, command_channel});
  reserve_standard_streams();
  sigset_t all;
  sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  std::ignore = ::signal(SIGCHLD, SIG_DFL);
  ::setpgid(0, 0);  // out of reach of the terminal, and of a signal to the command's group
  std::ignore = ::chdir("/");
  ::mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no thread runs yet, and each would map a heap

  // It holds descriptors for the whole tree, so the limit of one process is too low for it.
  raise_descriptor_limit();
}

void confine_self(const std::string& program) {
  std::vector<sock_filter> filter(program.size() / sizeof(sock_filter));
  std::memcpy(filter.data(), program.data(), filter.size() * sizeof(sock_filter));
  check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "confine the supervisor");
  const long loaded = shim::load_filter({static_cast<uint16_t>(filter.size()), filter.data()}, false);
  if (loaded < 0) throw Failure("cannot confine the supervisor: " + error_text(static_cast<int>(-loaded)));
}

[[noreturn]] void supervise(pid_t command, const Channel& monitor, Channel& to_command) {
  settle_in();
  Setup setup = receive_setup(monitor);
  const Call::Manner manner = signals_end_waits() ? Call::Manner::careful : Call::Manner::quick;
  confine_self(setup.filter);

  std::optional<Message> handed = to_command.receive();
  std::optional<Supervisor> supervisor;
  if (handed && !handed->descriptors.empty()) {
    Resources& given = setup.resources;
    given.inherits_terminal =
        given.caller == Caller::shell && given.work.traps_signals() && Terminals::may_be_held_by(command);
    supervisor.emplace(setup.policy, std::move(given), monitor, manner).serve(std::move(handed->descriptors.front()));
  }
  to_command.send(0);
  to_command.close();
  release_standard_streams();
  tend_process_tree(command, setup.policy->process, supervisor ? &*supervisor : nullptr, monitor);
}

}  // namespace
}  // namespace sbx

int main(int count, char** words) {
  const sbx::Channel monitor{sbx::Fd(sbx::monitor_channel)};
  // It stays open until a failure has been told, or the command would report the symptom first.
  sbx::Channel to_command{sbx::Fd(sbx::command_channel)};
  try {
    const pid_t command = count == 2 ? sbx::parse_number<pid_t>(words[1]).value_or(0) : 0;
    if (command > 0) sbx::supervise(command, monitor, to_command);
    sbx::say("sbx-supervisor is for sbx's own use");
  } catch (const std::exception& error) {
    monitor.send(sbx::ToMonitor::failure, error.what());
  }
  ::_exit(sbx::exit_status::refused);
}
