#pragma once

#include "profile/assemble.h"
#include "profile/ceiling.h"
#include "profile/grants/grant.h"
#include "profile/places.h"
#include "profile/project/restrictions.h"

namespace sbx {

struct RefusedGrant {
  UserGrant grant;
  std::string reason;
  SBX_WIRE(grant, reason)
};

// The settings that a policy was built from, as they were read at the start. A grant builds the policy again from
// these, so a command gains nothing by editing a profile meanwhile.
struct PolicySource {
  Layer flags;
  Settings<Feature> more_features;
  Mechanisms mechanisms;
  bool heeds_project = true;
  Workspace workspace;
  std::vector<Ceiling> ceilings;
  ProfileChain chain;
  std::vector<Restrictions> restrictions;  // the project's
  bool chain_is_projects = false;          // it is trusted, and its restrictions hold against grants all the same
  bool takes_saved_grants = false;
  Strings environment;                 // NAME=VALUE
  Grants grants;                       // those that the policy has
  std::vector<RefusedGrant> left_out;  // saved ones that it has not
  SBX_WIRE(flags, more_features, mechanisms, heeds_project, workspace, ceilings, chain, restrictions, chain_is_projects,
           takes_saved_grants, environment, grants, left_out)

  // Saved grants lie between the profiles and the flags, and live ones above the flags.
  [[nodiscard]] int layer_of(UserGrant::Source from) const;
  [[nodiscard]] Environment variables() const;
};

// Where, and for whom, a policy is built.
struct BuildContext {
  const Places& places;
  const Environment& environment;
  const Policy* outer = nullptr;
  Agent* agent = nullptr;  // at the start of `sbx agent`
};

// With `source.grants` as they are: build_with_grants is what checks them. Throws Failure.
Policy build_policy(PolicySource source, const BuildContext& context, Strings& all_notices);

}  // namespace sbx
