#pragma once

#include "migrate/translation.h"

namespace sbx {

// The places where Codex's settings speak of the network. The last two are null if the file lacks them.
struct CodexNetwork {
  const Node& permissions;  // `network` of the permission profile
  const Node* feature;      // features.network_proxy: a boolean or a table
  const Node* required;     // experimental_network, of requirements.toml
};

void import_codex_network(const CodexNetwork& network, Translation& out);

}  // namespace sbx
