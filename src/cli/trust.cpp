#include "profile/project/trust.h"

#include "base/files.h"
#include "cli/subcommands.h"
#include "profile/assemble.h"
#include "profile/options.h"
#include "profile/places.h"
#include "profile/project/grants.h"
#include "profile/project/profile_changes.h"

namespace sbx::cli {
namespace {

void print_list(const std::string& title, const Strings& lines) {
  print(title + (lines.empty() ? " nothing\n" : "\n"));
  for (const std::string& line : lines) print("  " + printable(line) + '\n');
}

void show(const ProfileChain& chain, const Trust& before, const Workspace& workspace, const Places& places) {
  print("With no --profile, runs here start from " + chain.built_ins.back() +
        (chain.has_implied_parent ? ", since the profile extends nothing.\n" : ".\n"));
  print_list("It grants:", list_grants(chain, workspace, places));
  if (before.files.empty()) return;
  print_list("Changed since it was last trusted:", changed_settings(before.files, chain.named_files));
}

}  // namespace

int trust(const Options& options) {
  if (!options.operands.empty()) throw Failure("sbx trust takes no operand; name a workspace with -C");
  const bool only_shows = options.has("show");

  const Environment environment = own_environment();
  const Places places = find_places(environment);
  const Workspace workspace = find_workspace(options.value("workspace"), places);
  const std::string profile = workspace_profile(workspace.path);
  if (options.has("revoke")) {
    if (only_shows) throw Failure("give --show or --revoke, not both");
    print((revoke_trust(profile, places.state) ? "No longer trusted: " : "Was not trusted: ") + printable(profile) +
          '\n');
    return 0;
  }
  const Trust before = check_trust(profile, places.state);
  if (stat_at(AT_FDCWD, profile).failed_with(ENOENT)) {
    throw Failure("nothing to trust: there is no " + profile,
                  before.files.empty() ? "" : "`sbx trust --revoke` forgets the last trusted restrictions");
  }

  // A profile that cannot be used is better refused now than at every later run.
  (void)load_bare_policy({"--profile", profile, "--workspace", workspace.path}, environment);
  const ProfileChain chain = load_profile_chain(profile, profile_folders(places), places.home);
  show(chain, before, workspace, places);
  if (only_shows) return 0;
  record_trust(chain.named_files, places.state);
  for (const ProfileFile& file : chain.named_files) print("Trusted: " + printable(file.path) + '\n');
  return 0;
}

}  // namespace sbx::cli
