#include "hook/nested.h"

#include "base/query.h"
#include "hook/hook_options.h"
#include "monitor/launch.h"
#include "profile/environment_filter.h"
#include "rules/nesting.h"

namespace sbx::shell {
namespace {

std::optional<std::string> looser_limit(const ProcessPolicy& outer, const ProcessPolicy& inner) {
  const auto is_lower = [](std::optional<uint64_t> limit, std::optional<uint64_t> other) {
    return limit.value_or(UINT64_MAX) < other.value_or(UINT64_MAX);
  };
  if (is_lower(inner.timeout_ms, outer.timeout_ms)) return "running for longer";
  if (is_lower(inner.max_output, outer.max_output) || is_lower(inner.max_lines, outer.max_lines)) return "more output";
  if (inner.background == Background::end && outer.background == Background::keep) return "leaving jobs running";
  return std::nullopt;
}

}  // namespace

void require_held(const Policy& outer, const Policy& inner) {
  std::optional<std::string> narrower = narrowing(outer, inner);
  if (!narrower) narrower = looser_limit(outer.process, inner.process);
  if (!narrower) return;
  throw Failure("cannot enforce a narrower policy inside a sandbox: the enclosing one allows " + *narrower,
                "give the narrower policy to the outer sbx");
}

std::optional<Environment> settle_inside(const Options& options, const Environment& environment) {
  const auto unchanged_if = [&](bool holds) { return holds ? std::optional(environment) : std::nullopt; };
  const bool is_same_line = value_of(environment, options_variable) == fingerprint(options);
  // A shell under danger-full-access is hooked and yet not confined. It must not be started again for ever.
  if (!is_confined()) return unchanged_if(is_same_line && load_policy(options.policy_flags, environment).unconfined);
  const std::optional<Policy> outer = enclosing_policy();
  if (!outer) return unchanged_if(is_same_line);

  // A start-up file has the same line for every shell that a hooked one starts, in whatever directory.
  Strings flags = options.policy_flags;
  if (is_same_line) flags.insert(flags.end(), {"--workspace", outer->files.workspace});
  const Policy inner = load_hook_policy(flags, environment, &*outer);
  // This very line made the enclosing sandbox, which is wider only by what a person has granted it since.
  if (is_same_line && inner.profile == outer->profile) return environment;
  require_held(*outer, inner);
  if (is_same_line) return environment;
  if (options.has("report")) throw Failure("--report cannot be had inside a sandbox", "give it to the outer sbx");
  return command_environment(inner, environment);
}

}  // namespace sbx::shell
