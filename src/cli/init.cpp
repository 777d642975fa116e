#include "base/files.h"
#include "base/path.h"
#include "cli/subcommands.h"
#include "migrate/first_profile.h"
#include "monitor/launch.h"
#include "profile/assemble.h"
#include "profile/options.h"
#include "profile/places.h"
#include "profile/project/trust.h"
#include "profile/tools/registries.h"

namespace sbx::cli {
namespace {

void refuse_to_replace(const std::string& profile, const Places& places) {
  if (stat_at(AT_FDCWD, profile)) {
    throw Failure(profile + " is there already, and stays as it is", "`sbx trust --show` tells what it grants");
  }
  const Trust before = check_trust(profile, places.state);
  if (!before.files.empty() || before.is_damaged) {
    throw Failure("this repository had a trusted profile, whose restrictions a new one would drop",
                  "bring it back, or forget it with `sbx trust --revoke`");
  }
}

// Either the profile is there and trusted, or nothing is left of it.
void write_and_trust(const Policy& base, const std::string& text, const Environment& environment) {
  const std::string profile = workspace_profile(base.files.workspace);
  const std::string folder_path(parent_path(profile));
  const std::string name(base_name(profile));
  const auto failure = [&](Errno error) { return Failure("cannot write " + profile + ": " + error_text(error.code)); };
  const bool is_new_folder = ::mkdir(folder_path.c_str(), ACCESSPERMS) == 0;
  if (!is_new_folder && errno != EEXIST) throw failure(Errno::last());
  const Result<Fd> folder = open_without_links(AT_FDCWD, folder_path, O_PATH | O_DIRECTORY);
  if (!folder) throw Failure(folder_path + " is a link or a file, and not a folder of the project's own");
  const Result<Fd> file = open_at(folder->get(), name, O_WRONLY | O_CREAT | O_EXCL, DEFFILEMODE);
  if (!file) throw failure(file.error());
  try {
    if (const Status written = write_all(file->get(), text); !written) throw failure(written.error());
    (void)load_bare_policy({"--profile", profile, "--workspace", base.files.workspace}, environment);
    const ProfileChain chain = load_profile_chain(profile, profile_folders(base.places), base.places.home);
    if (chain.named_files.front().text != text) throw Failure(profile + " was changed while it was being written");
    record_trust(chain.named_files, base.places.state);
  } catch (const Failure&) {
    ::unlinkat(folder->get(), name.c_str(), 0);
    if (is_new_folder) ::rmdir(folder_path.c_str());
    throw;
  }
}

void print_summary(const std::string& path, const FirstProfile& profile, const std::vector<Registry>& known) {
  print("Wrote and trusted " + printable(path) + '\n');
  print("Commands can change this project, commit, and " +
        (profile.sets.empty() ? "reach no other host: no package manager's files are at its top"
                              : "download from " + printable(join(profile.sets, ", "))) +
        ".\n");
  for (const Registry& registry : known) {
    if (!registry.is_users || !contains(profile.sets, registry.set)) continue;
    print(printable("By your own settings, " + registry.set + " includes " + registry.host + registry.path) + '\n');
  }
  if (!profile.other_hosts.empty()) {
    print("Left commented out, for you to decide: " + printable(join(profile.other_hosts, ", ")) + '\n');
  }
  print("Next, start your agent, as in: sbx agent claude\n");
}

}  // namespace

int init_project(const Options& options) {
  if (!options.operands.empty()) throw Failure("sbx init takes no operand; name a workspace with -C");
  if (enclosing_policy())
    throw Failure("sbx init grants access, so it does not run inside a sandbox", "run it outside");

  const Environment environment = own_environment();
  const Places places = find_places(environment);
  const std::string workspace = find_workspace(options.value("workspace"), places).path;
  if (is_too_wide_for_scratch(workspace, "", places)) {
    throw Failure(workspace + " holds your home or sbx's own files, so it is no project", "change to one, or give -C");
  }
  refuse_to_replace(workspace_profile(workspace), places);

  const Policy base = load_policy({"--profile", "dev", "--workspace", workspace}, environment);
  const std::vector<Registry> known = known_registries(base, environment);
  const FirstProfile profile = first_profile(base, known);
  write_and_trust(base, profile.text, environment);
  print_summary(workspace_profile(workspace), profile, known);
  return 0;
}

}  // namespace sbx::cli
