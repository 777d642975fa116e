#include "policy/trust.h"

#include "base/files.h"
#include "cli/options.h"
#include "cli/subcommands.h"
#include "policy/assemble.h"
#include "policy/places.h"

namespace sbx::cli {

int trust(const Strings& arguments) {
  const std::optional<Options> options = parse_options(
      {.synopsis = "sbx trust [--revoke] [-C DIR]",
       .description = "Record the workspace's .sbx/profile.toml as it is now, so that runs with no --profile use it.\n"
                      "Read it first: it can grant anything. After any change it is ignored until you trust it again.",
       .switches = {"revoke:Forget the record"},
       .settings = {"workspace,C=DIR:Default: the top of the git work tree, else the current directory"},
       .takes_policy = false},
      arguments);
  if (!options) return 0;
  if (!options->operands.empty()) throw Failure("sbx trust takes no operand; name a workspace with -C");

  const Environment environment = own_environment();
  const Places places = find_places(environment);
  const auto named = options->settings.find("workspace");
  const Workspace workspace = find_workspace(named == options->settings.end() ? "" : named->second, places);
  const std::string profile = workspace_profile(workspace.path);
  if (contains(options->switches, "revoke")) {
    print((revoke_trust(profile, places.state) ? "No longer trusted: " : "Was not trusted: ") + printable(profile) +
          '\n');
    return 0;
  }
  if (stat_at(AT_FDCWD, profile).failed_with(ENOENT)) throw Failure("nothing to trust: there is no " + profile);

  // A profile that cannot be used is better refused now than at every later run.
  (void)load_policy({"--profile", profile, "--workspace", workspace.path}, environment);
  const ProfileChain chain = load_profile_chain(profile, profile_folders(places), places.home);
  record_trust(chain.named_files, places.state);
  for (const ProfileFile& file : chain.named_files) print("Trusted: " + printable(file.path) + '\n');
  return 0;
}

}  // namespace sbx::cli
