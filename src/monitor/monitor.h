#pragma once

#include <deque>
#include <optional>

#include "base/environment.h"
#include "base/event_loop.h"
#include "monitor/approval/request_server.h"
#include "monitor/audit/advice.h"
#include "monitor/audit/dropped_variables.h"
#include "monitor/audit/log.h"
#include "monitor/git_link.h"
#include "monitor/grants/control_socket.h"
#include "monitor/live/access_questions.h"
#include "monitor/missing_roots.h"
#include "monitor/output_caps.h"
#include "monitor/outside_reads.h"
#include "monitor/proxy_link.h"
#include "monitor/scratch.h"
#include "monitor/signal_relay.h"
#include "monitor/steps.h"
#include "monitor/watchdog.h"
#include "plan/plan.h"

namespace sbx {

// The process that the user started. It stays unconfined, and owns what a sandbox must not touch.
class Monitor {
 public:
  Monitor(const Policy& policy, const Environment& outside, Watchdog& watchdog, Scratch::Tmp tmp = Scratch::Tmp::own,
          GrantSetup grants = {});

  [[nodiscard]] const SignalRelay& signals() const { return signals_; }
  [[nodiscard]] const Scratch& scratch() const { return scratch_; }
  [[nodiscard]] const MissingRoots& missing_roots() const { return missing_roots_; }
  [[nodiscard]] const Steps& steps() const { return steps_; }
  [[nodiscard]] const Environment& outside() const { return outside_; }
  [[nodiscard]] Environment environment_for(const std::string& backend) const;

  // Logs the run. `was_approved`: a person has just let this command start.
  void begin(const Strings& command, bool was_approved, const PromptSettings& prompts);
  Log& log() { return log_; }
  // For `sbx ps` and `sbx allow`.
  void take_calls(SandboxKind kind) { control_.open(kind, command_); }

  // In the monitor's child, before the command starts: gives it the streams that the command is to have.
  void redirect_output() { output_.redirect(); }

  // Serves the supervisor until the command has ended, unless the supervisor meets an obstacle before it starts.
  // Throws Failure if the supervisor fails or dies; the tree has then been ended.
  std::optional<Obstacle> watch(pid_t supervisor, Channel channel, const Plan& plan);

  // For a nested run: the enclosing supervisor sends the subtree's denials and proxy connections on this channel.
  void listen_to_enclosing(Channel channel);

  // Calls back with each denial that is felt (see Denials), as soon as stderr has room for its line.
  void tell_denials(std::function<void(const Denial&)> tell) { tell_ = std::move(tell); }
  void tell_about_steps(std::function<void(std::string_view)> tell) { steps_.say_with(std::move(tell)); }
  // A signal that asks to stop no longer ends the tree: a shell may trap it and go on for hours.
  void only_pass_signals_on() { to_stop_ = ToSupervisor::pass_on; }
  // Ends the tree once the descriptor is readable, in the background too.
  void end_with(int descriptor);

  Outcome& outcome() { return outcome_; }

  // If processes run on, a copy of the monitor stays with them, and this one must exit without a destructor.
  [[nodiscard]] bool hand_over_to_background();

 private:
  void receive();
  void hear_enclosing();
  void deny(Denial denial);
  void hear(const checked::Complaint& complaint);
  void explain_failure(int wait_status, RunKind run_kind);
  void infer_refused_reads(int wait_status);
  void tell_soon(const std::vector<Denial>& felt, std::chrono::milliseconds delay = {});
  void pass_signals_on();
  void run_once();
  void ask_about(const std::string& domain, const std::function<void(bool)>& answer);
  void link_proxy();
  Strings have_brokers_follow();
  void save_grants(const Strings& flags);
  void act_on(checked::Message message);
  void record(const ExitReport& report);
  void record_lost_output();
  void dismiss_supervisor();

  // A supervisor that has reported is waited for last, while the kernel takes its namespaces down.
  struct Reaper {
    Watchdog& watchdog;
    void operator()(const pid_t* supervisor) const;
  };

  LiveGrants grants_;
  const Policy& policy_ = grants_.policy();
  Watchdog& watchdog_;
  pid_t supervisor_pid_ = 0;
  SignalRelay signals_{[this](int signal) { watchdog_.on_stop_signal(signal); }};
  std::unique_ptr<const pid_t, Reaper> unreaped_{nullptr, {watchdog_}};
  Scratch scratch_;
  MissingRoots missing_roots_{policy_};
  bool has_own_mounts_ = false;
  EventLoop loop_;
  OutputCaps output_{policy_.process, loop_};
  Environment outside_;
  Strings command_;
  Log log_{policy_, outside_};
  Steps steps_{policy_, log_};
  Approvals approvals_{policy_, outside_, loop_, log_};
  GitLink git_{{policy_, outside_, command_, [this](const Denial& denial) { deny(denial); },
                [this](const Strings& flags) { save_grants(flags); }},
               loop_,
               approvals_,
               log_};
  RequestServer requests_{policy_, outside_, loop_, approvals_, git_};
  ControlSocket control_{grants_, loop_};
  OutsideReads outside_reads_{policy_};
  Environment inside_;
  AdviceFilter advice_{policy_, outside_};
  PolicyChanges changes_{grants_, loop_, steps_, missing_roots_};
  AccessQuestions access_questions_{{grants_, changes_, approvals_, advice_, loop_, command_}};
  DroppedVariables dropped_variables_{policy_, outside_, inside_};
  Denials probes_;  // those that go only to the log
  std::optional<ProxyLink> proxy_;
  Outcome outcome_;
  std::function<void(const Denial&)> tell_;
  std::deque<Denial> untold_;
  bool waits_to_tell_ = false;
  std::vector<Denial> likely_denials_;
  ToSupervisor to_stop_ = ToSupervisor::stop;

  Channel channel_, enclosing_;
  Origin origin_ = Origin::starting_sandbox;
  std::optional<ExitReport> exit_report_;
  std::optional<Obstacle> obstacle_;
  std::string failure_;
};

}  // namespace sbx
