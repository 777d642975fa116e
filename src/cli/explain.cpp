#include <sys/ioctl.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/policy_summary.h"
#include "cli/subcommands.h"
#include "monitor/audit/json.h"
#include "monitor/launch.h"
#include "profile/environment_filter.h"
#include "profile/grants/policy_source.h"
#include "profile/grants/saved_grants.h"
#include "profile/language/values.h"
#include "profile/options.h"
#include "rules/decide.h"
#include "rules/undo_scope.h"

namespace sbx::cli {
namespace {

size_t screen_width() {
  winsize size{};
  return ::ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 100;
}

// Guarantees that the same means hold, or that lack the same, share a row.
SummarySection guarantee_section(const Plan& plan, bool enforced) {
  SummarySection section{enforced ? "Enforced" : "NOT HELD"};
  for (const Guarantee& guarantee : plan.guarantees) {
    if (guarantee.enforced != enforced) continue;
    auto row = std::ranges::find(section.rows, guarantee.by, &SummaryRow::origin);
    if (row == section.rows.end()) row = section.rows.insert(row, {"", {}, guarantee.by});
    row->items.push_back(guarantee.name);
  }
  return section;
}

// Where one policy gives another result on another backend.
SummarySection host_section(const Plan& plan, const Policy& policy) {
  SummarySection section{"Here"};
  if (!plan.confined) return {"Here", {{"", {"nothing is confined"}}}};
  if (!std::ranges::all_of(plan.guarantees, &Guarantee::enforced)) {
    section.rows.push_back(
        {"", {policy.mechanisms.best_effort ? "a run warns of what is not held" : "a run is refused"}});
  }
  if (plan.namespaces == 0 && !policy.files.unrestricted) {
    section.rows.push_back({"", {"others' entries in /dev/shm can be read"}});
  }
  if (!policy.network.enabled && policy.network.loopback != Loopback::off && plan.supervised &&
      !plan.supervision.own_network()) {
    section.rows.push_back({"", {"its listeners share the host's ports", "and the host's loopback can reach them"}});
  }
  return section;
}

SummarySection saved_section(const PolicySource& source, const Policy& policy) {
  SummarySection section{"Saved"};
  for (const UserGrant& grant : source.grants) section.rows.push_back({"", {shell_line(grant.words())}});
  for (const auto& [grant, reason] : source.left_out) {
    section.rows.push_back({"", {shell_line(grant.words())}, "not in force: " + reason});
  }
  if (section.rows.empty()) return section;
  section.rows.push_back({"", {"in " + saved_grants_file(policy.files.workspace, policy.places)}});
  return section;
}

Json saved_json(const PolicySource& source) {
  Json saved = Json::array();
  for (const UserGrant& grant : source.grants) saved.push_back({{"flags", grant.words()}, {"in_force", true}});
  for (const auto& [grant, reason] : source.left_out) {
    saved.push_back({{"flags", grant.words()}, {"in_force", false}, {"reason", reason}});
  }
  return saved;
}

// From inside a sandbox its plan cannot be learned again, so there is none.
std::string backend_of(const std::optional<Plan>& plan, const Environment& environment) {
  return plan ? plan->backend() : value_of(environment, "SBX_SANDBOX");
}

std::string as_text(const Policy& policy, const PolicySource& source, const std::optional<Plan>& plan,
                    const Environment& environment, bool in_full) {
  std::vector<SummarySection> sections = {{"Profile", {{"", {policy.profile}}}},
                                          {"Workspace", {{"", {policy.files.workspace}}}},
                                          {"Backend", {{"", {backend_of(plan, environment)}}}}};
  for (SummarySection& section : summarise(policy, environment, in_full)) sections.push_back(std::move(section));
  sections.push_back(saved_section(source, policy));
  if (plan) {
    for (const bool enforced : {true, false}) sections.push_back(guarantee_section(*plan, enforced));
    sections.push_back(host_section(*plan, policy));
  } else {
    sections.push_back({"Here", {{"", {"this is the sandbox that you are in"}}}});
  }
  return lay_out(sections, screen_width());
}

Json network_json(const NetworkPolicy& network) {
  Strings forwards;
  Strings secrets;
  Strings routes;
  for (const Forward& to : network.forwards) forwards.push_back(to.host + ":" + std::to_string(to.port));
  for (const Secret& secret : network.secrets) secrets.push_back(secret.variable);
  for (const Route& route : network.routes) routes.push_back(route.prefix);
  Json registries = Json::array();
  for (const Registry& one : network.registries) {
    registries.push_back({{"set", one.set}, {"host", one.host}, {"path", one.path}, {"login", one.has_login}});
  }
  return {{"enabled", network.enabled},
          {"loopback", word_for(network.loopback)},
          {"proxy", network.proxy},
          {"allow_domains", network.allow_domains},
          {"deny_domains", network.deny_domains},
          {"registries", registries},
          {"allow_ports", network.allow_ports},
          {"forwards", forwards},
          {"listen_ports", network.listen_ports},
          {"allow_sockets", network.allow_sockets},
          {"secrets", secrets},
          {"routes", routes}};
}

Json process_json(const ProcessPolicy& process) {
  const auto limit = [](std::optional<uint64_t> value) { return value ? Json(*value) : Json(); };
  Strings features;
  if (process.debug) features.push_back(word_for(Feature::debug));
  if (process.gpu) features.push_back(word_for(Feature::gpu));
  if (process.host_ipc) features.push_back(word_for(Feature::sysv_ipc));
  return {{"allow", features},
          {"hide_others", process.hide_others},
          {"timeout_ms", limit(process.timeout_ms)},
          {"max_output", limit(process.max_output)},
          {"max_lines", limit(process.max_lines)},
          {"max_processes", limit(process.max_processes)},
          {"max_memory", limit(process.max_memory)}};
}

Json undo_json(const Policy& policy, const std::optional<Plan>& plan) {
  const UndoPolicy& undo = policy.undo;
  return {{"enabled", !recorded_roots(policy).empty() && (!plan || plan->supervised)},
          {"keep_ms", undo.keep_ms},
          {"max_size", undo.max_size},
          {"max_file", undo.max_file},
          {"skip", undo.skip}};
}

Json agent_json(const Policy& policy) {
  if (!policy.agent) return {};
  Json rules = Json::array();
  for (const FileRule* rule : agents_own_grants(policy)) {
    rules.push_back({{"path", spelling(*rule)}, {"access", effect_word(rule->effect)}, {"origin", rule->origin}});
  }
  return {{"name", policy.agent->name},
          {"rules", rules},
          {"domains", policy.network.agent_domains},
          {"env", policy.agent->variables}};
}

std::string as_json(const Policy& policy, const PolicySource& source, const std::optional<Plan>& plan,
                    const Environment& environment) {
  Json rules = Json::array();
  for (const FileRule* rule : effective_rules(policy)) {
    rules.push_back({{"path", spelling(*rule)}, {"access", effect_word(rule->effect)}, {"origin", rule->origin}});
  }
  Json commands = Json::array();
  for (const CommandRule& rule : policy.commands) {
    Json prefix = Json::array();
    for (const Strings& choices : rule.prefix) prefix.push_back(choices);
    commands.push_back({{"prefix", prefix}, {"decision", word_for(rule.ruling)}, {"origin", rule.origin}});
  }
  Json guarantees = Json::array();
  for (const Guarantee& guarantee : plan.value_or(Plan{}).guarantees) {
    guarantees.push_back({{"name", guarantee.name}, {"enforced", guarantee.enforced}, {"by", guarantee.by}});
  }
  const Json variables = {{"inherit", word_for(policy.environment.inherit)},
                          {"pass", policy.environment.pass},
                          {"dropped", dropped_variables(policy, environment)}};
  const Json all = {{"version", 1},
                    {"profile", policy.profile},
                    {"workspace", policy.files.workspace},
                    {"backend", backend_of(plan, environment)},
                    {"rules", rules},
                    {"protected_names", policy.files.guarded_names},
                    {"git", word_for(policy.files.git)},
                    {"git_sign", policy.git.sign},
                    {"git_fetch", policy.git.fetch},
                    {"git_push", policy.git.push},
                    {"network", network_json(policy.network)},
                    {"env", variables},
                    {"process", process_json(policy.process)},
                    {"undo", undo_json(policy, plan)},
                    {"approval", word_for(policy.approval.ask)},
                    {"commands", commands},
                    {"agent", agent_json(policy)},
                    {"saved_grants", saved_json(source)},
                    {"guarantees", guarantees}};
  return json_document(all);
}

}  // namespace

int explain(const Options& options) {
  if (!options.operands.empty()) {
    throw Failure("explain takes only options, and '" + options.operands.front() + "' is none",
                  "`sbx why` explains one access");
  }
  const Environment environment = own_environment();
  const std::optional<Policy> outer = enclosing_policy();
  if (outer && (!options.policy_flags.empty() || options.has("agent"))) {
    throw Failure("inside a sandbox, explain shows that sandbox's policy and takes no options that shape one");
  }
  PolicySource source;
  const Policy policy = outer ? *outer
                        : options.has("agent")
                            ? preview_agent_policy(options.value("agent"), options.policy_flags, environment, source)
                            : load_policy(options.policy_flags, environment, nullptr, &source);
  Host host = probe_host();
  const std::optional<Plan> plan = outer ? std::nullopt : std::optional(dry_run(policy, host));
  print(options.has("json") ? as_json(policy, source, plan, environment)
                            : as_text(policy, source, plan, environment, options.has("all")));
  return 0;
}

}  // namespace sbx::cli
