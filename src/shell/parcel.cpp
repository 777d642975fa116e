#include "shell/parcel.h"

#include <algorithm>

#include "policy/environment_filter.h"
#include "shell-integration/protocol.h"
#include "shell/shell_text.h"

namespace sbx::shell {
namespace {

hook::Extent append(std::string& parcel, std::string_view bytes) {
  const hook::Extent extent{static_cast<uint32_t>(parcel.size()), static_cast<uint32_t>(bytes.size())};
  parcel += bytes;
  return extent;
}

hook::Extent append_strings(std::string& parcel, const Strings& strings) {
  return append(parcel, strings.empty() ? "" : join(strings, std::string(1, '\0')) + '\0');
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

std::string pack_parcel(const ParcelContent& content) {
  const Plan& plan = content.plan;
  hook::Parcel header{plan.confined, plan.supervised, plan.kept_capabilities};
  std::string parcel(sizeof header, '\0');
  static_assert(sizeof header % alignof(sock_filter) == 0);
  if (plan.confined) {
    const Filter filter = filter_for(plan.traits);
    header.filter = append(parcel, {reinterpret_cast<const char*>(filter.data()), filter.size() * sizeof filter[0]});
  }
  if (plan.namespaces != 0) header.directory = append_strings(parcel, {content.directory});
  header.environment = append_strings(parcel, assignments(content.after));
  if (!content.execs) {
    header.stale_names = append_strings(parcel, stale_names(content.before, content.after));
    header.secrets = append_strings(parcel, values_to_wipe(content.before, content.after, content.masked));
    header.changes = append_strings(parcel, {change_variables(content.before, content.after, Dialect::bash)});
  }
  std::memcpy(parcel.data(), &header, sizeof header);
  return parcel;
}

}  // namespace sbx::shell
