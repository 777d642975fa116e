#include "monitor/monitor.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <span>

#include "base/files.h"
#include "base/overloaded.h"
#include "base/path.h"
#include "base/processes.h"
#include "monitor/broker_process.h"
#include "monitor/repository_records.h"
#include "profile/environment_filter.h"
#include "profile/git_variables.h"
#include "profile/tools/hints.h"
#include "profile/tools/tool_folders.h"
#include "protocol/supervisor.h"
#include "rules/domains.h"
#include "rules/named_paths.h"

namespace sbx {

Monitor::Monitor(const Policy& policy, const Environment& outside, Watchdog& watchdog, Scratch::Tmp tmp,
                 GrantSetup grants)
    : grants_(policy, std::move(grants)),
      watchdog_(watchdog),
      scratch_(policy.places, tmp),
      outside_(outside),
      inside_(command_environment(policy, outside)) {
  check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "become a subreaper");
  disown_workspace(policy);
  prepare_tool_folders(policy, outside);
  link_proxy();
  if (proxy_) proxy_->announce(inside_);
  grants_.on_change([this](const Policy& /*policy*/) { return have_brokers_follow(); });
}

void Monitor::link_proxy() {
  const NetworkPolicy& network = policy_.network;
  if (proxy_ || (!network.proxy && network.forwards.empty())) return;
  ProxyLink::Listener listener{
      .denied = [this](const Denial& denial) { deny(denial); },
      .ask = [this](const std::string& target, const std::function<void(bool)>& answer) { ask_about(target, answer); },
  };
  proxy_.emplace(policy_, outside_, loop_, std::move(listener));
}

Strings Monitor::have_brokers_follow() {
  git_.follow_policy();
  link_proxy();
  Strings sentences = proxy_ ? proxy_->follow_policy() : Strings();
  const Policy& first = grants_.first_policy();
  if (policy_.environment.pass != first.environment.pass) {
    sentences.emplace_back("programs that are running keep the variables that they have");
  }
  if (policy_.git.sign && !first.git.sign && !routes_signing(first)) {
    sentences.emplace_back("git was not told of sbx's signing program, so it cannot sign");
  }
  return sentences;
}

void Monitor::save_grants(const Strings& flags) {
  try {
    grants_.save(flags);
  } catch (const Failure& failure) {
    say(std::string("the grant was not saved: ") + failure.what());
  }
}

void Monitor::begin(const Strings& command, bool was_approved, const PromptSettings& prompts) {
  watchdog_.start(policy_.process.timeout_ms);
  approvals_.prompt_with(prompts);
  if (grants_.can_save()) approvals_.offer_saving();
  command_ = command;
  log_.started(command);
  steps_.open(command);
  grants_.keep_current(loop_);
  if (was_approved) requests_.expect_exec(command);
}

Environment Monitor::environment_for(const std::string& backend) const {
  Environment variables = inside_;
  if (!policy_.unconfined) variables["SBX_SANDBOX"] = backend;
  return variables;
}

std::optional<Obstacle> Monitor::watch(pid_t supervisor, Channel channel, const Plan& plan) {
  outside_reads_.keep_capabilities(plan.kept_capabilities);
  requests_.keep_capabilities(plan.kept_capabilities);
  supervisor_pid_ = supervisor;
  has_own_mounts_ = plan.supervision.own_mounts();
  watchdog_.watch_supervisor(supervisor);
  approvals_.share_terminal_with(supervisor);
  channel_ = std::move(channel);
  const auto hear_supervisor = [this] { receive(); };
  changes_.attach(supervisor, channel_, hear_supervisor, plan);
  exit_report_.reset();
  obstacle_.reset();
  loop_.watch(channel_.get(), hear_supervisor);
  loop_.watch(signals_.descriptor(), [this] { pass_signals_on(); });
  while (channel_ && !exit_report_) run_once();
  hear_enclosing();
  if (!failure_.empty()) obstacle_.reset();  // a supervisor that fails looks like one that cannot work here
  if (!obstacle_) watchdog_.on_command_exit();
  if (!exit_report_ || !exit_report_->lingers) dismiss_supervisor();
  if (!obstacle_) approvals_.leave_terminal();
  signals_.take_back_terminal();
  if (obstacle_) return obstacle_;
  if (!exit_report_ && watchdog_.killed_supervisor()) {
    kill_descendants();
    exit_report_ = {.wait_status = SIGKILL, .timed_out = watchdog_.cause() == 0, .was_stopped = true};
  }
  if (exit_report_ && exit_report_->wait_status != 0 && !exit_report_->was_stopped)
    explain_failure(exit_report_->wait_status, plan.run_kind);
  for (; !untold_.empty(); untold_.pop_front()) tell_(untold_.front());
  if (!exit_report_ || !failure_.empty()) {
    kill_descendants();
    output_.finish();
    steps_.close();
    throw Failure(failure_.empty() ? "the supervisor died, so the command was ended" : failure_);
  }
  sweep_repository_records(policy_.places);
  record(*exit_report_);
  return std::nullopt;
}

void Monitor::run_once() {
  loop_.run_once();
  watchdog_.watch_helper(approvals_.helper());
}

void Monitor::pass_signals_on() {
  const int stop_signal = signals_.pass_on(channel_, to_stop_);
  if (stop_signal == 0) return;
  to_stop_ == ToSupervisor::stop ? watchdog_.expect_end(stop_signal) : watchdog_.on_stop_signal(stop_signal);
}

void Monitor::end_with(int descriptor) {
  loop_.watch(descriptor, [this, descriptor] {
    loop_.forget(descriptor);
    ::shutdown(channel_.get(), SHUT_WR);  // the supervisor takes it for the monitor's death, yet can still report
    watchdog_.expect_end(SIGTERM);
  });
}

void Monitor::dismiss_supervisor() {
  access_questions_.withdraw_all();
  loop_.forget(channel_.get());
  channel_.close();
  unreaped_.reset(&supervisor_pid_);
  if (!exit_report_ || obstacle_ || !failure_.empty()) unreaped_.reset();
}

void Monitor::Reaper::operator()(const pid_t* supervisor) const {
  ::waitpid(*supervisor, nullptr, 0);
  watchdog.watch_supervisor(0);
}

void Monitor::receive() {
  if (!has_input(channel_, 0)) return;  // a change of policy has taken the message since the loop saw it
  try {
    if (std::optional<Message> message = channel_.receive()) {
      return act_on(check_message(std::move(*message), origin_, changes_.bounds()));
    }
  } catch (const Failure& failure) {
    if (failure_.empty()) failure_ = failure.what();
    ::kill(supervisor_pid_, SIGKILL);
  }
  loop_.forget(channel_.get());
  channel_.close();
}

void Monitor::listen_to_enclosing(Channel channel) {
  enclosing_ = std::move(channel);
  loop_.watch(enclosing_.get(), [this] { hear_enclosing(); });
}

void Monitor::hear_enclosing() {
  constexpr int most_at_once = 1024;
  for (int count = 0; count < most_at_once && enclosing_ && has_input(enclosing_, 0); ++count) {
    if (std::optional<Message> message = enclosing_.receive()) {
      act_on(check_message(std::move(*message), Origin::supervisor, policy_));
    } else {
      loop_.forget(enclosing_.get());
      enclosing_.close();
    }
  }
}

void Monitor::deny(Denial denial) {
  const bool is_traced = policy_.mechanisms.trace;
  const bool is_shown = denial.subject != Denial::Subject::probe || is_traced;
  Denials& kept = is_shown ? outcome_.denials : probes_;
  if (kept.is_news(denial)) advice_.apply(denial);
  if (!kept.add(denial)) return;
  log_.denied(denial);
  if (is_shown && tell_ && (denial.notable || is_traced)) tell_soon(kept.feel_last());
}

// A shell outlives its commands, and sbx does not learn how each one ends. But one that fails says so.
void Monitor::hear(const checked::Complaint& complaint) {
  for (const Denial& denial : dropped_variables_.named_in(complaint.line)) deny(denial);
  const std::string& line = complaint.line;
  for (Denial& denial : hints_for(line, policy_.tools)) deny(std::move(denial));
  const bool is_about_probe = probes_.any_named_in(line) && !outcome_.denials.any_named_in(line);
  // With no pipe, the end of the message is on its way, and the line must not cut into it.
  tell_soon(is_about_probe ? std::vector<Denial>() : outcome_.denials.feel_causes_of(line),
            std::chrono::milliseconds(complaint.printed ? 0 : 20));
}

void Monitor::explain_failure(int wait_status, RunKind run_kind) {
  if (run_kind == RunKind::interactive_shell) return;  // its status is only that of the last thing typed
  infer_refused_reads(wait_status);
  for (const Denial& denial : dropped_variables_.named_in(join(command_, " "))) deny(denial);
  tell_soon(outcome_.denials.feel_all());
}

// A command that fails with a hidden path in its arguments or its messages has most likely failed to read it.
void Monitor::infer_refused_reads(int wait_status) {
  if (policy_.files.unrestricted || policy_.mechanisms.trace) return;
  const FileTree tree(policy_.files);
  const HiddenReads reads(policy_, tree, -1);
  if (!command_.empty() && !contains(command_.front(), '/') &&
      WEXITSTATUS(wait_status) == exit_status::not_executable) {
    const std::string folders = value_of(inside_, "PATH");
    for (const std::string_view folder : split(folders, ':')) {
      auto denial = reads.refusal_of(child_path(folder, command_.front()), policy_.places.start);
      if (denial) likely_denials_.push_back(std::move(*denial));
    }
  }
  constexpr size_t most_arguments = 64;
  for (const std::string& argument : std::span(command_).first(std::min(command_.size(), most_arguments))) {
    Strings words = possible_paths(argument, false);
    words.push_back(argument);
    for (const std::string& word : words) {
      if (auto denial = reads.refusal_of(word, policy_.places.start)) likely_denials_.push_back(std::move(*denial));
    }
  }
  for (const Denial& denial : std::exchange(likely_denials_, {})) {
    if (!outcome_.denials.has_target(denial.target)) deny(denial);
  }
}

void Monitor::tell_soon(const std::vector<Denial>& felt, std::chrono::milliseconds delay) {
  if (!tell_) return;
  untold_.insert(untold_.end(), felt.begin(), felt.end());
  // A monitor that waited for a slow reader would pass no signal on meanwhile.
  for (; delay.count() == 0 && !untold_.empty() && has_room(STDERR_FILENO); untold_.pop_front()) tell_(untold_.front());
  if (untold_.empty() || std::exchange(waits_to_tell_, true)) return;
  loop_.after(delay.count() == 0 ? std::chrono::milliseconds(50) : delay, [this] {
    waits_to_tell_ = false;
    tell_soon({});
  });
}

void Monitor::ask_about(const std::string& domain, const std::function<void(bool)>& answer) {
  // On the list, an address would also open what is private, which an approval does not.
  const std::optional<Destination> host = parse_destination(domain);
  if (host && !host->host.ends_with("localhost") && policy_.approval.ask == Ask::live) {
    return access_questions_.ask_about_host(domain, answer);  // the proxy asks about no private address
  }
  const bool is_name = host && !host->is_address() && !host->host.ends_with("localhost");
  const Strings flags = is_name ? Strings{"--allow-domain", domain} : Strings();
  approvals_.ask({.kind = QuestionKind::domain,
                  .argv = command_,
                  .cwd = policy_.places.start,
                  .reason = "the host is on neither list",
                  .domain = domain,
                  .grants = flags},
                 [this, answer, flags](const Response& response) {
                   if (response.answer == Answer::save) save_grants(flags);
                   answer(response.is_yes());
                 });
}

void Monitor::act_on(checked::Message message) {
  constexpr size_t most_listed = 1024;
  std::visit(
      Overloaded{
          [](checked::Void) {},
          [&](checked::Failed& failed) {
            if (failure_.empty()) failure_ = failed.reason;  // a later one only follows from it
          },
          [&](Obstacle& obstacle) { obstacle_ = obstacle; },
          [&](checked::Started) { origin_ = Origin::supervisor; },
          [&](checked::Denied& denied) {
            if (denied.is_certain) deny(denied.denial);
            if (!denied.is_certain && likely_denials_.size() < most_listed) likely_denials_.push_back(denied.denial);
          },
          [&](checked::Complaint& complaint) { hear(complaint); },
          [&](checked::Repository& made) {
            (made.is_new ? record_repository : update_repository_record)(policy_.places, made.identity, made.path);
          },
          [&](checked::RepositoryLeft& left) {
            if (outcome_.created_repositories.size() < most_listed) outcome_.created_repositories.push_back(left.path);
          },
          [&](checked::ProxyConnection& connection) {
            if (proxy_) proxy_->serve(std::move(connection.socket), connection.dial);
          },
          [&](checked::Client& client) {
            requests_.receive(std::move(client.channel), client.is_supervisor ? Sender::supervisor : Sender::sandbox,
                              std::move(client.rights));
          },
          [&](checked::AccessQuestion& question) {
            // It may arrive while the answer to another is being granted.
            loop_.after({}, [this, kept = std::make_shared<checked::AccessQuestion>(std::move(question))] {
              access_questions_.receive(std::move(*kept));
            });
          },
          [&](checked::Stopped stopped) {
            if (!approvals_.may_have_stopped_sandbox()) signals_.stop_too(stopped.signal, channel_);
          },
          [&](ExitReport& report) { exit_report_ = report; },
          [&](checked::StepBegun& step) { steps_.begun(step.name); },
          [&](checked::StepEnded& step) { steps_.ended(step); },
          [&](checked::OpenFile& query) { outside_reads_.answer(query); },
          [&](checked::FindSocket& query) { outside_reads_.answer(query); },
          [&](checked::ReadLocalRules& query) { outside_reads_.answer(query); },
          [&](checked::ReadGitPointer& query) { outside_reads_.answer(query); },
          [&](checked::MakeRoot& query) {
            const Status made = missing_roots_.make(query.path, query.mode, has_own_mounts_ ? supervisor_pid_ : 0);
            query.answer.send(0, wire::encode(made ? 0 : made.error().code));
          },
          [](checked::ProxyReady&) {},  // the table keeps these to the brokers' own channels
          [](checked::DomainQuestion&) {},
          [](git::Event&) {},
          [](git::PushQuestion&) {},
      },
      message);
}

void Monitor::record(const ExitReport& report) {
  outcome_.signal = WIFSIGNALED(report.wait_status) ? WTERMSIG(report.wait_status) : 0;
  outcome_.timed_out = report.timed_out;
  outcome_.out_of_memory = report.out_of_memory;
  outcome_.may_be_repeated = !report.was_stopped && !report.lingers;
  outcome_.output_truncated = output_.finish();
  outcome_.exit_code = report.timed_out       ? exit_status::timed_out
                       : outcome_.signal != 0 ? exit_status::signal_base + outcome_.signal
                                              : WEXITSTATUS(report.wait_status);
  record_lost_output();
  if (!report.lingers) steps_.close();
  outcome_.step = steps_.last();
  outcome_.steps = steps_.numbers();
  if (report.timed_out) say("the command ran out of time and was ended");
  if (report.out_of_memory) say("the command used more memory than --max-memory allows and was ended");
  if (report.ended_others) say("ended what the command left running; let it run on with --background keep");
}

// The command could not know that its output was lost, so its success does not count.
void Monitor::record_lost_output() {
  const bool was_dropped = output_.is_active() && watchdog_.dropped_output();
  if (!was_dropped && output_.error() == 0) return;
  if (was_dropped) say("the reader of the output had stalled, so the rest was dropped");
  outcome_.output_truncated = true;
  outcome_.may_be_repeated = false;
  if (outcome_.exit_code != 0) return;
  outcome_.timed_out = was_dropped && watchdog_.cause() == 0;
  outcome_.exit_code = outcome_.timed_out         ? exit_status::timed_out
                       : was_dropped              ? exit_status::signal_base + watchdog_.cause()
                       : output_.error() == EPIPE ? exit_status::signal_base + SIGPIPE
                                                  : exit_status::refused;
}

bool Monitor::hand_over_to_background() {
  if (!channel_) return false;
  watchdog_.watch_supervisor(0);  // if it were killed from here on, nobody would end its tree
  if (watchdog_.killed_supervisor()) {
    kill_descendants();
    return false;
  }
  const pid_t copy = ::fork();
  if (copy != 0) return copy > 0;
  ::setsid();
  control_.take_over();
  release_standard_streams();
  std::ignore = ::chdir("/");
  watchdog_.start(policy_.process.timeout_ms);
  watchdog_.watch_supervisor(supervisor_pid_);  // no child of this copy, so it is only woken
  while (channel_) run_once();
  steps_.close();
  proxy_.reset();
  missing_roots_.discard();
  scratch_.remove();
  ::_exit(0);
}

}  // namespace sbx
