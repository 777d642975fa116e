#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/environment.h"
#include "profile/flags.h"
#include "rules/policy.h"

// The options that `sbx run` and its kin share.
namespace sbx {

struct Agent;
struct PolicySource;

struct Options {
  Strings policy_flags;  // the words that shape the policy, as they were given
  Strings operands;      // everything from the first word that is no option; `-c TEXT` gives /bin/sh -c TEXT
  Strings paths;         // see Usage::takes_paths
  std::map<std::string, std::string> own_flags;  // those of Usage::flags that were given, by name

  [[nodiscard]] bool has(const std::string& name) const { return own_flags.contains(name); }
  [[nodiscard]] std::string value(const std::string& name) const { return has(name) ? own_flags.at(name) : ""; }
};

// A program or a subcommand. Its parser, its --help, its manual page and its completions are all made from this.
struct Usage {
  std::string_view name;
  std::string_view summary;   // its line in the program's list of subcommands
  std::string_view synopsis;  // one form a line
  std::string_view description;
  std::vector<Flag> flags;  // its own, without --help
  Completion operands;
  bool takes_policy = false;             // the flags of policy_groups() too
  bool takes_paths = false;              // after `--`; its flags may then follow its operands
  bool takes_grants = false;             // those of the policy's flags that can be grants
  int (*run)(const Options&) = nullptr;  // returns the exit status
  std::vector<Usage> subcommands;
  std::string_view epilogue;  // follows the list of subcommands
};

// The flags that shape a policy.
std::vector<FlagGroup> policy_groups();

// Its own flags with --help, and then the policy's if it takes them.
std::vector<FlagGroup> flag_groups(const Usage& usage);

std::string help_text(const Usage& usage);

// Nothing if --help was asked for, and has been printed. Throws Failure for a bad flag.
std::optional<Options> parse_options(const Usage& usage, const Strings& arguments);

// Loads the profile, lays the flags over it and applies the ceiling. Notices go to stderr. Throws Failure.
// Inside another sandbox, `outer` is its policy, whose places are then kept. `kept` gets what later grants need.
Policy load_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer = nullptr,
                   PolicySource* kept = nullptr);

// The same, with the rights of the agent's own process in Policy::agent.
Policy load_agent_policy(const Strings& policy_flags, const Environment& environment, Agent& agent, PolicySource& kept);

// The same as load_policy, with no regard for the project's own profile and with no notice: for sbx's own checks.
Policy load_bare_policy(const Strings& policy_flags, const Environment& environment);

// The same as load_policy, but with no notice, for a second try.
Policy reload_policy(const Strings& policy_flags, const Environment& environment, PolicySource* kept = nullptr);

// Each of the policy flags, by its long name.
std::vector<GivenFlag> named_policy_flags(const Strings& policy_flags);

// To stdout. Throws Failure.
void print(std::string_view text);

}  // namespace sbx
