#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/environment.h"
#include "rules/policy.h"

// How a command's tools learn of sbx's proxy, and of the authority that signs its certificates.
namespace sbx {

std::string proxy_url();

// Whether it is http_proxy, no_proxy or one of their kin, which every client reads.
bool is_usual_proxy_variable(std::string_view name);

void point_at_proxy(const Policy& policy, Environment& inside);

// The files of certificate authorities that the command's variables name.
Strings trusted_bundles(const Policy& policy, const Environment& inside);

// The files that hold the run's authority, beside all that the command trusted before.
struct Authority {
  std::string bundle, java_store;
};

// Returns the settings files that the variables now name, with their text. They lie beside the bundle, and the caller
// writes them.
std::map<std::string, std::string> trust_authority(const Policy& policy, const Authority& authority,
                                                   Environment& inside);

}  // namespace sbx
