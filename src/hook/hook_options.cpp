#include "hook/hook_options.h"

namespace sbx::shell {

Usage hook_usage(std::string synopsis, std::string description) {
  return {.synopsis = std::move(synopsis),
          .description = std::move(description),
          .switches = {"quiet:Print no denial lines"},
          .settings = {"report=FILE:When the shell ends, write the result and the denials there, as JSON"}};
}

Options parse_hook_options(const Strings& words) {
  std::optional<Options> options = words.empty() ? Options() : parse_options(hook_usage(), words);
  if (!options) throw Failure("--help confines nothing");
  return std::move(*options);
}

Strings option_words(const Options& options) {
  Strings words = options.policy_flags;
  if (has_switch(options, "quiet")) words.emplace_back("--quiet");
  if (const std::string report = report_path(options); !report.empty()) words.push_back("--report=" + report);
  return words;
}

std::string fingerprint(const Options& options) {
  return std::to_string(std::hash<std::string>()(wire::encode(option_words(options))));
}

bool has_switch(const Options& options, std::string_view name) { return contains(options.switches, name); }

std::string report_path(const Options& options) {
  const auto found = options.settings.find("report");
  if (found == options.settings.end()) return {};
  if (found->second.empty()) throw Failure("--report needs a value: FILE");
  return found->second;
}

Policy load_hook_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer) {
  Policy policy = load_policy(policy_flags, environment, outer);
  if (policy.approval.ask == Ask::on_failure) {
    throw Failure("the approval policy on-failure cannot hold in a hooked shell, which is never run twice",
                  "use --ask on-request, and `sbx escalate` for a command that was denied");
  }
  if (!policy.process.background) policy.process.background = Background::keep;
  return policy;
}

}  // namespace sbx::shell
