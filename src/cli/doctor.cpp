#include <nlohmann/json.hpp>

#include "base/query.h"
#include "cli/self_test.h"
#include "cli/subcommands.h"
#include "monitor/audit/json.h"
#include "monitor/launch.h"
#include "profile/options.h"

namespace sbx::cli {
namespace {

struct Finding {
  std::string name;
  bool works = false;
  std::string detail, remedy;
};

struct Diagnosis {
  Host host = probe_host();
  Plan plan;
  std::vector<Finding> findings;
};

Finding namespace_finding(const Plan& plan, const Policy& policy, const Host& host) {
  if (plan.namespaces != 0) {
    return {"namespaces", true,
            host.why_no_own_proc.empty() ? "" : "but no pid namespace (" + host.why_no_own_proc + ")"};
  }
  if (!host.why_no_namespaces.empty() || !plan.layout) {
    return {"namespaces", false, host.why_no_namespaces, namespace_remedy()};
  }
  return {"namespaces", false, why_no_namespaces(plan, policy, host), "leave that path out"};
}

Diagnosis diagnose(const Policy& policy) {
  Diagnosis result;
  auto& [host, plan, findings] = result;
  std::string failure;
  try {
    plan = dry_run(policy, host);
  } catch (const Failure& error) {
    failure = error.what();
  }
  const bool has_landlock = host.landlock.abi > 0;
  findings.push_back({"Landlock", has_landlock,
                      has_landlock ? "ABI " + std::to_string(host.landlock.abi) : error_text(host.landlock.error),
                      landlock_remedy(host)});
  findings.push_back(namespace_finding(plan, policy, host));
  if (!failure.empty()) {
    findings.push_back({"sandbox", false, failure});
    return result;
  }
  findings.push_back({"supervisor", plan.supervised, host.why_no_supervisor, supervisor_remedy()});
  for (const SelfTest& test : run_self_tests(policy.files.workspace)) {
    findings.push_back({test.name, test.problem.empty(), test.problem, test.remedy});
    if (!test.problem.empty() && test.is_vital) plan = {};
  }
  return result;
}

std::string as_text(const Diagnosis& diagnosis) {
  std::string text;
  for (const Finding& finding : diagnosis.findings) {
    text += (finding.works ? "ok       " : "missing  ") + finding.name;
    text += (finding.detail.empty() ? "" : ": " + printable(finding.detail)) + '\n';
    if (!finding.works && !finding.remedy.empty()) text += "         to get it, " + finding.remedy + '\n';
  }
  const Plan& plan = diagnosis.plan;
  if (!plan.confined) return text + "sbx can confine nothing here.\n";
  return text + "The backend is " + plan.backend() +
         (plan.supervised ? ", and every guarantee holds.\n" : ". `sbx explain` lists what cannot be held.\n");
}

std::string as_json(const Diagnosis& diagnosis) {
  Json checks = Json::array();
  for (const Finding& finding : diagnosis.findings) {
    checks.push_back({{"name", finding.name},
                      {"ok", finding.works},
                      {"detail", finding.detail},
                      {"remedy", finding.works ? "" : finding.remedy}});
  }
  const Json all = {{"version", 1},
                    {"landlock_abi", diagnosis.host.landlock.abi},
                    {"user_namespaces", diagnosis.plan.namespaces != 0},
                    {"supervisor", diagnosis.plan.supervised},
                    {"backend", diagnosis.plan.backend()},
                    {"checks", checks}};
  return json_document(all);
}

}  // namespace

int doctor(const Options& options) {
  if (!options.operands.empty()) throw Failure("doctor takes no arguments");
  if (is_confined()) say("this is inside a sandbox, which hides what the host offers");
  const Diagnosis diagnosis = diagnose(load_bare_policy({"--profile", "read-only"}, own_environment()));
  print(options.has("json") ? as_json(diagnosis) : as_text(diagnosis));
  return diagnosis.plan.confined ? 0 : 1;
}

}  // namespace sbx::cli
