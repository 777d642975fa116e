#pragma once

#include "rules/policy.h"

// The second search of a settings file that has changed since the policy was made. See rules/searched_files.h.
namespace sbx {

// `file` is a descriptor of what is at the path now. One that cannot be read may have a secret.
bool has_gained_secret(const Policy& policy, const std::string& path, int file);

// For a sandbox that starts from an older policy.
void hide_gained_secrets(Policy& policy);

}  // namespace sbx
