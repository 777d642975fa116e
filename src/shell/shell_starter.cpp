#include "shell/shell_starter.h"

#include <sched.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/allowance.h"
#include "base/files.h"
#include "launch/monitor.h"
#include "policy/environment_filter.h"
#include "shell-integration/protocol.h"
#include "shell/denial_lines.h"
#include "shell/parcel.h"
#include "shell/shared_folder.h"
#include "supervisor/notes.h"

namespace sbx::shell {
namespace {

using hook::Item;

bool caps_output(const Policy& policy) { return policy.process.max_output || policy.process.max_lines; }

Fd in_memory(std::string_view bytes) {
  Result<Fd> file = memory_file(bytes);
  if (!file) throw Failure("cannot make a file in memory: " + error_text(file.error().code));
  return std::move(*file);
}

// A shell that has gone has left its reason in the channel, where the monitor will find it.
void hand_over(const WaitingShell& shell, Item item, int descriptor, std::string_view body = {}) {
  errno = EMSGSIZE;
  if (descriptor < 0 || shell.child.channel.send(item, body, {descriptor})) return;
  if (errno != EPIPE && errno != ECONNRESET) check(-1, "hand the sandbox to the shell");
}

// The user namespace comes first, since it gives the right to enter the others.
std::vector<Fd> open_own_namespaces(int flags) {
  std::vector<Fd> opened;
  for (const auto& [flag, name] : {std::pair{CLONE_NEWUSER, "user"}, {CLONE_NEWIPC, "ipc"}, {CLONE_NEWNS, "mnt"}}) {
    if ((flags & flag) == 0) continue;
    const std::string path = std::string("/proc/self/ns/") + name;
    opened.emplace_back(check(::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + path));
  }
  // If this host refuses the call, it is better to learn so here than in the shell.
  check(::setns(opened.back().get(), 0), "enter a namespace");
  return opened;
}

// What the shell is given to confine itself with. The rulesets are filled by two processes at once.
class Equipment {
 public:
  Equipment(const WaitingShell& shell, const Start& start)
      : shell_(shell),
        start_(start),
        outer_(shim::empty_ruleset(supervisor_ruleset(start.plan, start.policy, start.host).handled)),
        inner_(shim::empty_ruleset(handled_for_command(start.plan, start.policy, start.host))) {}

  // This must see the files and the streams as the shell will.
  void prepare_from_inside() const {
    for (const Item stream : {Item::standard_output, Item::standard_error}) {
      const auto number = static_cast<int>(stream);
      if (caps_output(start_.policy) && ::fcntl(number, F_GETFD) == 0) hand_over(shell_, stream, number);
    }
    fill(outer_, supervisor_ruleset(start_.plan, start_.policy, start_.host));
    fill(inner_, command_ruleset(start_.plan, start_.policy, start_.host, Grants::on_own_mounts));
  }

  // Returns the parcel.
  Fd prepare_from_outside(const Monitor& monitor) {
    const Policy& policy = start_.policy;
    const Plan& plan = start_.plan;
    if (plan.supervised) shared_folder_ = join_shared_folder(policy);
    if (outer_ && shared_folder_) {
      const std::string path = read_link(AT_FDCWD, descriptor_path(shared_folder_.get())).value_or({});
      constexpr uint64_t rights = landlock::make_reg | landlock::remove_file;
      shim::add_grants(outer_.get(), {{.files = rights}, {{path, rights}}});
    }
    Environment inside = shell_.additions;
    inside.merge(monitor.environment_for(plan.backend()));
    return in_memory(
        pack_parcel({plan, policy.places.start, shell_.variables, inside, masked_names(policy.network), shell_.execs}));
  }

  // Once both are prepared. With this the shell starts the supervisor.
  void send_to_shell(const Fd& parcel) const {
    hand_over(shell_, Item::outer_ruleset, outer_.get());
    hand_over(shell_, Item::inner_ruleset, inner_.get());
    if (inner_) hand_over(shell_, Item::ruleset_done, done_.second.get());
    hand_over(shell_, Item::parcel, parcel.get());
  }

  void send_to_supervisor(const Monitor& monitor) const {
    const Surroundings around = surroundings_for(monitor, start_.plan);
    hand_over(shell_, Item::state, around.state.get());
    hand_over(shell_, Item::host_root, around.host_root.get());
    hand_over(shell_, Item::shared_folder, shared_folder_.get());
    hand_over(shell_, Item::new_folders, shell_.new_folders.get());
    hand_over(shell_, Item::policy, in_memory(wire::encode(start_.policy)).get(), wire::encode(around.work));
  }

  // This takes longest, so it runs while other processes do their part.
  void grant_host_files() const {
    if (!inner_) return;
    shim::add_grants(inner_.get(), command_ruleset(start_.plan, start_.policy, start_.host, Grants::on_host_files));
  }

  void declare_done() const { done_.first.send(0); }

 private:
  static void fill(const Fd& built, const Ruleset& ruleset) {
    if (!built) return;
    shim::add_grants(built.get(), ruleset);
    shim::add_standard_streams(built.get(), ruleset.handled);
  }

  const WaitingShell& shell_;
  const Start& start_;
  Fd outer_, inner_, shared_folder_;
  std::pair<Channel, Channel> done_ = Channel::make_pair();
};

void pass_namespaces(const WaitingShell& shell, int flags, const Channel& monitor) {
  std::vector<Fd> namespaces;
  try {
    namespaces = open_own_namespaces(flags);
  } catch (const Failure& failure) {
    monitor.send(Note::obstacle, wire::encode(Obstacle{Obstacle::To::namespaces, failure.what()}));
    ::_exit(exit_status::refused);
  }
  for (const Fd& one : namespaces) hand_over(shell, Item::a_namespace, one.get());
}

// A short-lived child makes the namespaces, and has the pipes for capped output. Descriptors keep both alive.
// It sends the shell on its way itself, so that the supervisor starts while the monitor still fills the inner ruleset.
std::optional<Obstacle> equip(const WaitingShell& shell, Monitor& monitor, const Start& start) {
  Equipment equipment(shell, start);
  if (start.plan.namespaces == 0 && !caps_output(start.policy)) {
    equipment.prepare_from_inside();
    equipment.send_to_shell(equipment.prepare_from_outside(monitor));
    equipment.send_to_supervisor(monitor);
    step_aside(shell.child.pid);
    equipment.grant_host_files();
    equipment.declare_done();
    return std::nullopt;
  }
  const auto work = [&](const Start& /*same*/, Surroundings around, const Channel& parent) {
    try {
      if (start.plan.namespaces != 0) {
        set_up_namespaces(start, around, parent);
        pass_namespaces(shell, start.plan.namespaces, parent);
      }
      equipment.prepare_from_inside();
      const std::optional<Message> parcel = parent.receive();
      if (!parcel) return;
      equipment.send_to_shell(parcel->descriptors.at(0));
      parent.send(Note::finished);
    } catch (const std::exception& error) {
      parent.send(Note::failure, error.what());
    }
  };
  const std::variant<Child, Obstacle> forked = fork_inside(monitor, start, work);
  const Child* const child = std::get_if<Child>(&forked);
  if (child == nullptr) return std::get<Obstacle>(forked);
  step_aside(child->pid);
  child->channel.send(0, {}, {equipment.prepare_from_outside(monitor).get()});
  ::shutdown(child->channel.get(), SHUT_WR);  // or it would wait for ever for a parcel that could not be sent
  equipment.grant_host_files();
  const std::optional<Message> note = child->channel.receive();
  const bool is_ready = note && note->is(Note::finished);
  if (is_ready) {
    equipment.send_to_supervisor(monitor);
    equipment.declare_done();
  }
  ::waitpid(child->pid, nullptr, 0);
  if (is_ready) return std::nullopt;
  if (note && note->is(Note::obstacle)) return wire::decode<Obstacle>(note->body);
  throw Failure(note ? note->body : "the process that prepares the sandbox died");
}

// When the shell closes a stream, the other end must notice. Only stderr is still needed here.
void release_streams(const Policy& policy) {
  const Fd null(check(::open("/dev/null", O_RDWR | O_CLOEXEC), "open /dev/null"));
  ::dup2(null.get(), STDIN_FILENO);
  if (!caps_output(policy)) ::dup2(null.get(), STDOUT_FILENO);
}

}  // namespace

std::optional<Obstacle> start_shell(WaitingShell& shell, Monitor& monitor, const Start& start) {
  if (!shell.child.channel) throw Failure("the supervisor cannot run here: " + start.host.why_no_supervisor);
  if (std::optional<Obstacle> obstacle = equip(shell, monitor, start)) return obstacle;
  for (const std::string& warning : start.warnings) say(warning);
  release_streams(start.policy);
  monitor.only_pass_signals_on();
  if (shell.lifeline) monitor.end_with(shell.lifeline.get());
  const std::string terminal = value_of(shell.variables, "TERM");
  if (!shell.quiet) {
    const bool takes_escapes = !terminal.empty() && terminal != "dumb";
    const bool can_ask =
        start.plan.supervised && start.policy.approval.may_leave && start.policy.approval.ask != Ask::never;
    monitor.tell_denials([takes_escapes, can_ask, lines = Allowance(50)](Denial denial) mutable {
      const int left = lines.take();
      if (left == -1) say("further denials come too fast to print; `sbx log` lists them");
      if (left < 0) return;
      // Whoever uses this shell cannot add a flag.
      if (can_ask && denial.operation != "exec") denial.rule += " (to ask: sbx escalate --reason TEXT -- CMD)";
      print_denial(denial, takes_escapes);
    });
  }
  return monitor.watch(shell.child.pid, std::move(shell.child.channel));
}

}  // namespace sbx::shell
