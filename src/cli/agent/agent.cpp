#include "profile/agents/agent.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/query.h"
#include "cli/agent/hook.h"
#include "cli/agent/messages.h"
#include "cli/agent/run_folder.h"
#include "cli/agent/settings_copies.h"
#include "cli/subcommands.h"
#include "monitor/audit/json.h"
#include "monitor/launch.h"
#include "monitor/monitor.h"
#include "monitor/report_file.h"
#include "profile/grants/policy_source.h"
#include "profile/places.h"

namespace sbx::cli {
namespace {

void require_installed(const Agent& agent, const std::string& word, const Places& places) {
  if (!agent.command.empty()) return;
  const std::string problem = contains(word, '/') ? " is not a program" : " is not installed, or not on PATH";
  throw Failure(shell_quote(word) + problem, agent.origin.empty() ? how_to_describe(agent.name, places) : "");
}

// All that is set up for one run, and goes after it.
class AgentRun {
 public:
  AgentRun(const Agent& agent, Policy& policy)
      : agent_(agent), policy_(policy), briefing_(briefing_for(policy)), hook_(agent, briefing_) {}

  Outcome run(const Strings& users_arguments, const Environment& environment, Starter& starter) {
    const SettingsCopies copies(agent_, policy_.places, [this](const std::string& text) { return filled(text); });
    for (const auto& [name, text] : agent_.file.files) write_private_file(agent_.path("${run}/" + name), filled(text));
    lay_out_state(agent_, policy_);
    for (const auto& [name, text] : agent_.file.set) policy_.agent.value().set.push_back({name, filled(text)});
    Strings command{agent_.command};
    for (const std::string& text : added_arguments()) command.push_back(filled(text));
    command.insert(command.end(), users_arguments.begin(), users_arguments.end());

    // The screen is the agent's, so these lines go to the model. The user gets theirs at the end.
    starter.start = [this](Monitor& monitor, const Attempt& attempt) {
      monitor.tell_denials([this](Denial denial) {
        propose_sbx_allow(denial);
        hook_.tell(denial_line(denial));
      });
      monitor.tell_about_steps([this](std::string_view line) { hook_.tell(step_lines_.emplace_back(line)); });
      return start_command(monitor, attempt);
    };
    Outcome outcome = launch(policy_, command, environment, starter);
    copies.keep_changes();
    return outcome;
  }

  [[nodiscard]] const Strings& step_lines() const { return step_lines_; }

 private:
  [[nodiscard]] Strings added_arguments() const {
    Strings all = agent_.file.arguments;
    for (const auto& [entry, arguments] : agent_.file.arguments_without) {
      const bool is_absent = stat_at(AT_FDCWD, child_path(policy_.places.start, entry)).failed_with(ENOENT);
      if (is_absent) all.insert(all.end(), arguments.begin(), arguments.end());
    }
    return all;
  }

  [[nodiscard]] std::string value_for(const std::string& name) const {
    if (name == "directory") return policy_.places.start;
    if (name == "workspace") return policy_.files.workspace;
    if (name == "briefing") return briefing_;
    return name == "hook" ? hook_.command() : agent_.places.at("${" + name + '}');
  }

  [[nodiscard]] std::string filled(const std::string& text) const {
    return fill_placeholders(text, [this](const std::string& placeholder) {
      const size_t bar = placeholder.find('|');
      if (bar == std::string::npos) return value_for(placeholder);
      const std::string quoted = json_line(value_for(placeholder.substr(0, bar)));
      return quoted.substr(1, quoted.size() - 2);
    });
  }

  const Agent& agent_;
  Policy& policy_;
  std::string briefing_;
  HookLink hook_;
  Strings step_lines_;
};

}  // namespace

Policy preview_agent_policy(const std::string& word, const Strings& policy_flags, const Environment& environment,
                            PolicySource& kept) {
  const Places places = find_places(environment);
  const std::string folder = child_path(agents_folder(places), "1");
  Agent agent = find_agent(word, folder, environment, places);
  require_installed(agent, word, places);
  Policy policy = load_agent_policy(policy_flags, environment, agent, kept);
  AgentPolicy& own = policy.agent.value();
  own.set = agent.file.set;
  // The run's folder is not made, and a dry run would take the failure to mount it for a fault of the host.
  for (FilePolicy* files : {&policy.files, &own.files}) {
    std::erase_if(files->rules, [&](const FileRule& rule) { return is_within(rule.path, folder); });
  }
  return policy;
}

int run_agent(const Options& options) {
  if (options.operands.empty()) throw Failure("no agent was given", "try sbx agent claude");
  if (is_confined()) {
    throw Failure("an agent cannot get its login inside another sandbox", "to narrow a program in here, use sbx run");
  }
  close_descriptors_except({});
  const Environment environment = own_environment();
  const Places places = find_places(environment);
  const RunFolder folder(places);
  Agent agent = find_agent(options.operands.front(), folder.path(), environment, places);
  require_installed(agent, options.operands.front(), places);
  auto source = std::make_shared<PolicySource>();
  Policy policy = load_agent_policy(options.policy_flags, environment, agent, *source);
  if (policy.approval.ask == Ask::on_failure) {
    throw Failure("the approval policy on-failure cannot hold, since an agent is never run twice", "use --ask live");
  }
  const Fd report = open_report(options.value("report"), policy);
  protect_report(report.get(), policy);

  Starter starter;
  starter.grants.source = std::move(source);
  starter.watchdog->watch_stream(report.get());
  AgentRun run(agent, policy);
  const Outcome outcome = run.run({options.operands.begin() + 1, options.operands.end()}, environment, starter);
  if (report) write_report(report.get(), outcome);
  for (const std::string& line : run.step_lines()) say(line);
  if (options.has("quiet")) return outcome.exit_code;
  for (const std::string& line : lines_about_denials(outcome)) say(line);
  for (const std::string& line : lines_about_changes(policy, outcome)) say(line);
  return outcome.exit_code;
}

}  // namespace sbx::cli
