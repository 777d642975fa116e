#include "hook/shell_plan.h"

#include <algorithm>

#include "hook/shell_text.h"
#include "profile/environment_filter.h"
#include "protocol/shell.h"

namespace sbx::shell {
namespace {

hook::Extent append(std::string& shell_plan, std::string_view bytes) {
  const hook::Extent extent{static_cast<uint32_t>(shell_plan.size()), static_cast<uint32_t>(bytes.size())};
  shell_plan += bytes;
  return extent;
}

hook::Extent append_strings(std::string& shell_plan, const Strings& strings) {
  return append(shell_plan, strings.empty() ? "" : join(strings, std::string(1, '\0')) + '\0');
}

}  // namespace

// Wiping what is not a secret would damage the shell. A short value could be any word of its script, and a path, or
// a value that it may keep under another name, is likely to be in use.
Strings values_to_wipe(const Environment& before, const Environment& after, const Strings& masked) {
  constexpr size_t shortest = 16;
  Strings values;
  for (const std::string& name : stale_names(before, after)) {
    const std::string& value = before.at(name);
    if (value.size() < shortest || (value.starts_with('/') && ::access(value.c_str(), F_OK) == 0)) continue;
    const auto keeps_it = [&](const auto& kept) { return kept.second.find(value) != std::string::npos; };
    if ((looks_secret(name, value) || contains(masked, name)) && std::ranges::none_of(after, keeps_it))
      values.push_back(value);
  }
  return values;
}

std::string pack_shell_plan(const ShellPlanContent& content) {
  const Plan& plan = content.plan;
  hook::ShellPlan header{plan.supervised, plan.kept_capabilities};
  std::string shell_plan(sizeof header, '\0');
  static_assert(sizeof header % alignof(sock_filter) == 0);
  if (plan.confined) {
    const Filter filter = filter_for(plan.supervision.traits);
    header.filter =
        append(shell_plan, {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]});
  }
  if (plan.namespaces != 0) header.directory = append_strings(shell_plan, {content.directory});
  header.environment = append_strings(shell_plan, assignments(content.after));
  if (!content.execs) {
    header.stale_names = append_strings(shell_plan, stale_names(content.before, content.after));
    header.secrets = append_strings(shell_plan, values_to_wipe(content.before, content.after, content.masked));
    header.changes = append_strings(shell_plan, {change_variables(content.before, content.after, Dialect::bash)});
  }
  std::memcpy(shell_plan.data(), &header, sizeof header);
  return shell_plan;
}

}  // namespace sbx::shell
