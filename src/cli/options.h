#pragma once

#include <optional>
#include <string>

#include "base/environment.h"
#include "policy/policy.h"

// The options that `sbx run` and its kin share.
namespace sbx {

struct Usage {
  std::string synopsis;  // "sbx run [OPTIONS] [--] CMD [ARG...]"
  std::string description;
  Strings switches;           // this subcommand's own flags with no value, as "json:Print JSON"
  bool runs_command = false;  // takes -c, --report and --quiet
};

struct Options {
  Strings policy_flags;  // the words that shape the policy, as they were given
  Strings switches;      // those of Usage::switches that were given, by name
  Strings operands;      // everything from the first word that is no option; `-c TEXT` gives /bin/sh -c TEXT
  std::string report;
  bool quiet = false;
};

// Nothing if --help was asked for, and has been printed. Throws Failure for a bad flag.
std::optional<Options> parse_options(const Usage& usage, const Strings& arguments);

// Loads the profile, lays the flags over it and applies the ceiling. Notices go to stderr. Throws Failure.
// Inside another sandbox, `outer` is its policy, whose places are then kept.
Policy load_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer = nullptr);

}  // namespace sbx
