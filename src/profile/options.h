#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/environment.h"
#include "profile/flags.h"
#include "rules/policy.h"

// The options that `sbx run` and its kin share.
namespace sbx {

struct Usage {
  std::string synopsis;  // "sbx run [OPTIONS] [--] CMD [ARG...]"
  std::string description;
  Strings switches;           // this subcommand's own flags with no value, as "json:Print JSON"
  bool runs_command = false;  // takes -c, --report and --quiet
  Strings settings;           // its own flags with a value, as "reason=TEXT:Why" or "workspace,C=DIR:Where"
  bool takes_policy = true;   // false: none of the shared options, so a setting may be named like one
  bool takes_text = false;    // takes -c alone
};

struct Options {
  Strings policy_flags;  // the words that shape the policy, as they were given
  Strings switches;      // those of Usage::switches that were given, by name
  Strings operands;      // everything from the first word that is no option; `-c TEXT` gives /bin/sh -c TEXT
  std::string report;
  bool quiet = false;
  std::map<std::string, std::string> settings;  // those of Usage::settings that were given, by name
};

std::string help_text(const Usage& usage);

// Nothing if --help was asked for, and has been printed. Throws Failure for a bad flag.
std::optional<Options> parse_options(const Usage& usage, const Strings& arguments);

// Loads the profile, lays the flags over it and applies the ceiling. Notices go to stderr. Throws Failure.
// Inside another sandbox, `outer` is its policy, whose places are then kept.
Policy load_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer = nullptr);

// The same, with no regard for the project's own profile and with no notice: for sbx's own checks.
Policy load_bare_policy(const Strings& policy_flags, const Environment& environment);

// The same as load_policy, but with no notice, for a second try.
Policy reload_policy(const Strings& policy_flags, const Environment& environment);

// Each of the policy flags, by its long name.
std::vector<GivenFlag> named_policy_flags(const Strings& policy_flags);

// To stdout. Throws Failure.
void print(std::string_view text);

}  // namespace sbx
