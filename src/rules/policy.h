#pragma once

#include <climits>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/wire.h"
#include "rules/tool.h"

// The rules of one sandbox, with every layer merged and every path resolved. It holds no secret's value.
namespace sbx {

enum class Effect : uint8_t {
  none,
  read,
  write,
  protect,        // never changed, whatever is granted
  pin,            // a link on the way to a rule's path: it cannot be removed or replaced
  git_directory,  // an existing git directory under any name, which is never the sandbox's own
  mirror,         // what git's config names in a work tree that a sandbox made; only among LocalRules
};

inline bool is_grant(Effect effect) { return effect == Effect::read || effect == Effect::write; }
inline bool sets_access(Effect effect) { return effect == Effect::none || is_grant(effect); }

enum class PathKind : uint8_t {
  plain,
  credential,     // hidden by default; `learn` never grants it
  temporary,      // :tmp
  unguarded,      // :cache and the private temporary directory, where nothing is protected
  device,         // `write` allows opening and no other change; `none` still allows listing
  shared_memory,  // /dev/shm: `write` covers only the entries that the command made
  own,            // sbx's programs, config and state, which no flag opens
  closed,         // the home and its like: `none` that :tools and the workspace open, and whose own names can be listed
};

// Why a rule is there. Decisions rest on this, never on the rule's `origin`.
enum class RuleSource : uint8_t {
  sbx,             // any other rule of sbx's own
  profile,         // or a ceiling
  flag,            // on the command line
  protected_name,  // a default protection, for one of FilePolicy::guarded_names
  default_path,    // any other default protection
  gpu,             // --allow gpu
  tools,           // a grant that :tools comes to
  other_caches,    // hides the caches of other workspaces
  login_copies,    // a pattern beside a hidden login, which the same means keep hidden
  narrowed_grant,  // a pin in place of a write grant that a project took back; default protections go on beneath it
};

struct FileRule {
  static constexpr int ceiling = INT_MAX;  // the layer of a `none` that no deeper grant opens

  std::string path;  // absolute and literal; no link on the way, unless that link is pinned
  Strings pattern;   // further components, in which `*` and `**` are wildcards
  Effect effect = Effect::none;
  PathKind kind = PathKind::plain;
  int layer = 0;       // on one path, the higher layer wins
  std::string origin;  // for people: "--write", "workspace-write", "team.toml:4"
  RuleSource source = RuleSource::sbx;
  SBX_WIRE(path, pattern, effect, kind, layer, origin, source)

  // Whether --unprotect can lift it.
  [[nodiscard]] bool is_default() const {
    return effect == Effect::protect && (source == RuleSource::protected_name || source == RuleSource::default_path);
  }
};

enum class GitMode : uint8_t { read_only, commit, write };

// A settings file that the rules hide. A command that opens it to read gets this text, which lacks the secrets.
struct StandIn {
  std::string path, text;  // the path has its links resolved
  Strings names;           // the last name of each spelling that is known to lead there
  SBX_WIRE(path, text, names)
};

struct FilePolicy {
  std::string workspace, home;
  std::vector<FileRule> rules;  // a path under no rule is hidden
  Strings guarded_names;        // protected at the top of every existing work tree, such as ".claude/hooks"
  Strings named_by_git;         // what the user's git config names in every work tree, such as ".githooks"
  Strings lifted;               // absolute paths at which a guarded name is not protected
  GitMode git = GitMode::read_only;
  bool new_repositories = true;     // false: only where nothing is guarded
  bool template_has_hooks = false;  // the folder from which git fills a new repository
  bool unrestricted = false;        // no file rules at all
  std::vector<StandIn> stand_ins;
  Strings harmless_probes, harmless_writes;  // refusals that a tool gets by with: absolute, and `*` matches anything
  SBX_WIRE(workspace, home, rules, guarded_names, named_by_git, lifted, git, new_repositories, template_has_hooks,
           unrestricted, stand_ins, harmless_probes, harmless_writes)
};

// Settings without their secrets, as a file beneath Places::settings.
struct SettingsCopy {
  std::string path, text;
  Strings originals;     // with links resolved
  std::string variable;  // points the tool at the copy; empty if another copy does
  std::string replaces;  // the value that the variable may have outside
  SBX_WIRE(path, text, originals, variable, replaces)
};

// Settings that a tool looks for in its folder in the cache.
struct CachedSettings {
  std::string path;                 // relative to the cache
  std::string original;             // with links resolved
  std::optional<std::string> text;  // without the secrets; nothing if the tool is to have the original
  SBX_WIRE(path, original, text)
};

struct ToolPolicy {
  std::vector<Tool> users;  // the built-in ones are the same in every process
  std::vector<SettingsCopy> copies;
  std::vector<CachedSettings> cached;
  Strings owner_checked;  // files of root's that a tool would refuse if they seemed to be nobody's; links resolved
  bool in_hooked_shell = false;
  SBX_WIRE(users, copies, cached, owner_checked, in_hooked_shell)
};

enum class Loopback : uint8_t { off, own, host };  // `own` is spelled "private"

// A service on another host that appears on loopback at the same port.
struct Forward {
  std::string host;
  uint16_t port = 0;
  SBX_WIRE(host, port)
};

struct Secret {
  std::string variable;
  Strings domains;
  bool in_body = false;
  std::string file;      // a masked file that has the value under the key `variable`; empty for the environment
  std::string stand_in;  // what that file shows for it
  SBX_WIRE(variable, domains, in_body, file, stand_in)
};

// A host that a set such as @npm opens for downloads.
struct Registry {
  std::string set;
  std::string host;       // a domain pattern with a port
  std::string path;       // starts and ends with a slash
  Strings posts;          // relative to `path`; a `*` matches within one name
  bool is_users = false;  // their settings name it: all of the host is open, and at a private address too
  bool has_login = false;
  SBX_WIRE(set, host, path, posts, is_users, has_login)
};

struct Route {
  std::string prefix, upstream, header, value;  // `value` still has its ${NAME} references
  Strings methods;
  SBX_WIRE(prefix, upstream, header, value, methods)
};

struct NetworkPolicy {
  // Connections to this loopback port go to the sandbox's own proxy. Nothing ever listens on it.
  static constexpr uint16_t proxy_port = 61080;

  bool enabled = false;
  Loopback loopback = Loopback::own;
  bool proxy = false;  // announced: asked for, or implied by a domain, a secret or a route
  bool netlink = true;
  Strings allow_domains, deny_domains;    // the first may also name sets
  std::vector<Registry> registries;       // of those sets
  std::optional<Strings> domain_ceiling;  // no approval opens a domain outside it
  Strings agent_domains;                  // open to the agent's own process, and closed to all that it starts
  std::vector<uint16_t> allow_ports, listen_ports;
  std::vector<Forward> forwards;
  Strings allow_sockets;  // absolute with links resolved, or "@name" for an abstract one
  std::vector<Secret> secrets;
  std::vector<Route> routes;
  SBX_WIRE(enabled, loopback, proxy, netlink, allow_domains, deny_domains, registries, domain_ceiling, agent_domains,
           allow_ports, listen_ports, forwards, allow_sockets, secrets, routes)
};

// As the repository's config spells it.
struct GitRemote {
  std::string name;
  Strings urls, push_urls;
  SBX_WIRE(name, urls, push_urls)
};

// What the git broker does with the user's keys, and what it knows of the workspace's repository at the start.
struct GitAccess {
  bool sign = false, fetch = false;
  Strings push;                         // see rules/git/push_patterns.h
  std::optional<Strings> push_ceiling;  // no approval allows a push outside it
  std::string directory, signing_key;
  std::vector<GitRemote> remotes;
  bool has_foreign_remotes = false;  // a sandbox made the repository, and the user has not vouched for them
  SBX_WIRE(sign, fetch, push, push_ceiling, directory, signing_key, remotes, has_foreign_remotes)
};

enum class Inherit : uint8_t { core, safe, all };

struct Assignment {
  std::string name, value;
  SBX_WIRE(name, value)
};

struct EnvironmentPolicy {
  Inherit inherit = Inherit::safe;
  Strings pass, remove;
  std::vector<Assignment> set;
  SBX_WIRE(inherit, pass, remove, set)
};

enum class Background : uint8_t { end, keep };

struct ProcessPolicy {
  std::optional<uint64_t> timeout_ms, max_output, max_lines, max_processes, max_memory;
  std::optional<Background> background;  // unset: `end` for a run, `keep` for a hooked shell
  bool hide_others = false;
  bool debug = true;
  bool gpu = false;
  bool host_ipc = false;
  SBX_WIRE(timeout_ms, max_output, max_lines, max_processes, max_memory, background, hide_others, debug, gpu, host_ipc)
};

struct UndoPolicy {
  bool enabled = true;
  bool is_demanded = false;  // a profile says so, and not only the default: a run that cannot keep changes is refused
  uint64_t keep_ms = uint64_t{14} * 24 * 3'600'000, max_size = uint64_t{5} << 30, max_file = 256 << 20;
  Strings skip;  // folders by name, with `*`; after a slash, only at the top of the workspace
  SBX_WIRE(enabled, is_demanded, keep_ms, max_size, max_file, skip)
};

enum class Ask : uint8_t { never, on_request, on_failure, untrusted, live };

struct ApprovalPolicy {
  Ask ask = Ask::on_request;
  Strings command;
  uint64_t timeout_ms = 120'000;
  bool may_leave = true;  // false: the ceiling lets nothing run outside the sandbox
  SBX_WIRE(ask, command, timeout_ms, may_leave)
};

enum class Ruling : uint8_t { allow, ask, forbid };

struct CommandRule {
  std::vector<Strings> prefix;  // the alternatives for each leading word
  Ruling ruling = Ruling::forbid;
  std::string reason, origin;
  SBX_WIRE(prefix, ruling, reason, origin)
};

// Where things are for this run. A path is empty if there is no such place.
struct Places {
  std::string home;
  std::string start;               // where the command starts
  std::string config;              // $XDG_CONFIG_HOME/sbx
  std::string state;               // $XDG_STATE_HOME/sbx
  std::string cache;               // :cache, if the policy grants it; the launcher makes it
  std::string private_tmp;         // a fresh name, if the policy needs one; the launcher makes and removes it
  bool tmpdir_is_private = false;  // $TMPDIR is to name private_tmp
  bool is_project = false;         // the workspace was named, or is a work tree other than the home and /
  Strings tainted;                 // writable but for a project's restrictions, which do not vouch for what is there
  std::string settings;            // $XDG_CACHE_HOME/sbx/settings, for the copies of the user's settings
  SBX_WIRE(home, start, config, state, cache, private_tmp, tmpdir_is_private, is_project, tainted, settings)
};

enum class Backend : uint8_t { automatic, landlock, namespaces };

// Which mechanisms the user asked for.
struct Mechanisms {
  Backend backend = Backend::automatic;
  bool supervisor = true;
  bool best_effort = false;
  bool trace = false;
  SBX_WIRE(backend, supervisor, best_effort, trace)
};

// What the agent's own process has under `sbx agent`. The rest of the Policy is for each program that it starts.
struct AgentPolicy {
  std::string name;
  FilePolicy files;             // in place of Policy::files, and nowhere narrower
  Strings variables;            // names, with `*`, that it keeps though the environment filter drops them
  std::vector<Assignment> set;  // after Policy::environment
  // An agent may start itself again with the same arguments, as a wrapper script does, and stay the agent.
  Strings installation;         // its own programs and scripts: files or folders, with links resolved
  Strings interpreter_options;  // with `*`: what may stand between an interpreter and such a script
  Strings launcher_options;     // first arguments with which its program only prepares and runs a command
  SBX_WIRE(name, files, variables, set, installation, interpreter_options, launcher_options)
};

struct Policy {
  std::string profile;
  bool unconfined = false;  // danger-full-access
  Places places;
  FilePolicy files;
  NetworkPolicy network;
  EnvironmentPolicy environment;
  ProcessPolicy process;
  UndoPolicy undo;
  ApprovalPolicy approval;
  std::vector<CommandRule> commands;
  Mechanisms mechanisms;
  ToolPolicy tools;
  GitAccess git;
  std::optional<AgentPolicy> agent;
  SBX_WIRE(profile, unconfined, places, files, network, environment, process, undo, approval, commands, mechanisms,
           tools, git, agent)
};

}  // namespace sbx
