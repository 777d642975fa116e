#include "profile/project/project_profile.h"

#include "base/files.h"
#include "base/path.h"
#include "profile/project/grants.h"
#include "profile/project/trust.h"
#include "rules/disk.h"
#include "rules/resolver.h"

namespace sbx {
namespace {

// A profile that cannot be looked at counts as there, and stops the run: a command could close a folder to be rid of
// it. Only another user's folder on the way to the workspace proves nothing.
bool is_there(const std::string& profile) {
  const Result<struct stat> info = stat_at(AT_FDCWD, profile);
  if (!info.failed_with(EACCES)) return !info.failed_with(ENOENT) && !info.failed_with(ENOTDIR);
  const std::string closed = Resolver().resolve(profile).closed;
  return !is_within(parent_path(parent_path(profile)), closed) ||
         stat_at(AT_FDCWD, closed).value_or({}).st_uid == ::geteuid();
}

// An error quotes the file, so a stranger's link or `extends` must not have sbx read a key or a file in /proc.
std::string read_untrusted(const std::string& path) {
  if (const std::string real = real_path(path, "a profile"); !real.ends_with(".toml")) {
    throw Failure("until it is trusted, a project's profile is read only from files named *.toml, and not " + real);
  }
  return read_document(path);
}

class Finder {
 public:
  explicit Finder(const ProjectSearch& search) : search_(search) {}

  ProjectProfile find() && {
    const std::string& workspace = search_.workspace.path;
    const std::string top = work_tree_top(workspace);
    const bool is_held = search_.outer != nullptr && search_.outer->files.workspace == workspace;
    const auto add_one = [&](const std::string& folder) { is_held ? add_inside(folder) : add(folder); };
    add_one(workspace);
    // Naming a part of the project as the workspace does not lift what holds for all of it.
    if (!top.empty() && top != workspace) add_one(top);
    return std::move(found_);
  }

 private:
  [[nodiscard]] ProfileChain load(const std::string& profile, const ProfileReader& read) const {
    return load_profile_chain(profile, search_.folders, search_.places.home, read);
  }

  void restrict_by(ProfileChain chain, const std::string& top, Text text) {
    found_.restrictions.push_back(restrictions_of(std::move(chain), top, search_.workspace.path, text));
  }

  // The trust record is out of a sandbox's reach, but the outer run has read it, holds the profile's restrictions,
  // and protects the file. It may also hide it.
  void add_inside(const std::string& top) {
    const std::string profile = workspace_profile(top);
    if (!read_file(AT_FDCWD, profile, max_document_size)) return;
    if (!search_.is_profile_named && search_.outer->profile == profile) {
      found_.trusted = load(profile, read_document);
      return;
    }
    try {
      restrict_by(load(profile, read_untrusted), top, Text::current);
    } catch (const Failure& failure) {
      found_.notice = std::string(failure.what()) + "; the enclosing sandbox's rules hold";
    }
  }

  void add(const std::string& top) {
    const std::string profile = workspace_profile(top);
    const Trust trust = check_trust(profile, search_.places.state);
    const bool could_be_used = !search_.is_profile_named && top == search_.workspace.path;
    if (trust.doubt.empty()) {
      ProfileChain chain = load(profile, trust.reader());
      if (could_be_used) {
        found_.trusted = std::move(chain);
      } else {
        restrict_by(std::move(chain), top, Text::current);
      }
      return;
    }
    const bool exists = is_there(profile);
    const bool has_grants = exists && add_untrusted(profile, top);
    if (!trust.files.empty()) add_last_trusted(profile, top, trust, could_be_used);
    if (!could_be_used) return;
    if (!exists && !trust.files.empty()) {
      found_.notice = profile + " is gone, and its last trusted restrictions hold until `sbx trust --revoke`";
    } else if (has_grants || (exists && (trust.is_damaged || !trust.files.empty()))) {
      found_.notice = profile + ": " + trust.doubt + ", so only its restrictions hold" +
                      (trust.files.empty() ? "" : ", with the last trusted ones") +
                      "; read `sbx trust --show`, then run `sbx trust`";
    }
  }

  // True if trusting it would allow more.
  bool add_untrusted(const std::string& profile, const std::string& top) try {
    ProfileChain chain = load(profile, read_untrusted);
    const bool has_grants = !list_grants(chain, search_.workspace, search_.places).empty() ||
                            !find_profile_file("default", search_.folders).empty();
    restrict_by(std::move(chain), top, Text::current);
    return has_grants;
  } catch (const Failure& failure) {
    throw Failure(failure.what(),
                  "a project's restrictions hold even before it is trusted: mend or remove " + shell_quote(profile));
  }

  void add_last_trusted(const std::string& profile, const std::string& top, const Trust& trust, bool was_used) try {
    restrict_by(load(profile, trust.reader()), top, was_used ? Text::last_used : Text::last_trusted);
  } catch (const Failure& failure) {
    throw Failure(std::string("in the last trusted profile: ") + failure.what(),
                  "replace the record with `sbx trust`, or forget it with `sbx trust --revoke`");
  }

  const ProjectSearch& search_;
  ProjectProfile found_;
};

}  // namespace

ProjectProfile find_project_profile(const ProjectSearch& search) { return Finder(search).find(); }

void refuse_planted_workspace(const std::string& workspace, const Places& places) {
  if (PathDisk(places.state).ownership(workspace, ".git") != Ownership::own) return;
  if (check_trust(workspace_profile(workspace), places.state).doubt.empty()) return;
  for (std::string top = workspace; top != "/";) {
    top = work_tree_top(std::string(parent_path(top)));
    if (top.empty()) return;
    const std::string profile = workspace_profile(top);
    if (!is_there(profile) && check_trust(profile, places.state).files.empty()) continue;
    throw Failure("a sandboxed command made the repository " + shell_quote(workspace) + ", which would set aside " +
                      shell_quote(profile),
                  "name the workspace: -C " + shell_quote(top) + " keeps that profile");
  }
}

}  // namespace sbx
