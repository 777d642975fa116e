#pragma once

#include <string>
#include <vector>

#include "base/environment.h"
#include "rules/git/layout.h"
#include "rules/policy.h"

// From paths as people write them to the rules that are enforced.
namespace sbx {

// How the rules that come from tools' files are cited to people.
namespace tool_origin {
constexpr std::string_view place = ":tools";
constexpr std::string_view credential = "bare";
constexpr std::string_view secret = "settings with a secret";
constexpr std::string_view copy = "settings without their secrets";
constexpr std::string_view caches = "other workspaces' caches";
}  // namespace tool_origin

struct PathRequest {
  std::string key;   // absolute, "~/x", ":name/x" or relative; may have wildcards
  std::string base;  // what a relative key starts from; empty means the workspace
  Effect effect = Effect::none;
  PathKind kind = PathKind::plain;  // plain, credential or own
  int layer = 0;                    // from 1; sbx's own rules take 0, and a ceiling takes INT_MAX
  std::string origin;
  RuleSource source = RuleSource::sbx;
  SBX_WIRE(key, base, effect, kind, layer, origin, source)
};

// Paths in a folder that has nothing on the way to them.
struct AbsentPaths {
  std::string folder;
  Strings paths;
};

struct FileRequests {
  std::string workspace;            // absolute, with links resolved
  std::vector<PathRequest> paths;   // none, read, write and protect
  std::vector<PathRequest> lifted;  // protect.except and --unprotect
  Strings more_guarded_names;       // beyond the defaults
  GitMode git = GitMode::read_only;
  bool new_repositories = true;
  bool gpu = false;
  bool needs_private_tmp = false;               // even if :tmp is writable
  std::vector<AbsentPaths> absent_credentials;  // hidden only where their folder is granted
  Strings caches;                               // sbx's cache folders, whose copies of settings are protected
  bool hides_caches = false;
};

// Adds sbx's own rules, the default protections and the devices. Reads `places.home`, `config` and `state`, and
// fills in `cache`, `private_tmp` and `tmpdir_is_private` unless they are set already. Makes nothing on disk.
// Throws Failure for a bad key or an unsafe link.
FilePolicy expand_file_rules(const FileRequests& requests, const Environment& environment, Places& places);

// A key's literal part as an absolute path with links resolved, as far as it exists. Keys like :tmp have several.
Strings resolve_key(const PathRequest& request, const std::string& workspace, const Environment& environment,
                    const Places& places);

}  // namespace sbx
