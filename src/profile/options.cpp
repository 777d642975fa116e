#include "profile/options.h"

#include <algorithm>

#include "base/files.h"
#include "profile/assemble.h"
#include "profile/built_in_profiles.h"
#include "profile/grants/grant.h"
#include "profile/language/flag_keys.h"
#include "profile/places.h"

namespace sbx {
namespace {

Completion profile_names() {
  Completion completion = any_file();
  for (const BuiltInProfile& profile : built_in_profiles()) completion.words.emplace_back(profile.name);
  return completion;
}

template <class Enum>
Completion word_of() {
  const auto words = all_words<Enum>();
  return one_of({words.begin(), words.end()});
}

void add_flag(const GivenFlag& given, PolicyRequest& request) {
  const std::string& name = given.name;
  const Node value{.type = Node::Type::text, .key = name, .text = given.value, .origin = "--" + name};
  if (name == "profile") {
    request.profile = read_nonempty(value);
  } else if (name == "workspace") {
    request.workspace = read_nonempty(value);
  } else if (name == "requirements") {
    request.requirements.push_back(read_nonempty(value));
  } else if (name == "allow") {
    request.more_features.push_back({read_word<Feature>(value), value.origin});
  } else if (name == "backend") {
    request.mechanisms.backend = read_word<Backend>(value);
  } else if (name == "no-supervisor") {
    request.mechanisms.supervisor = false;
  } else if (name == "best-effort") {
    request.mechanisms.best_effort = true;
  } else if (name == "trace") {
    request.mechanisms.trace = true;
  } else {
    const bool is_relative = flag_takes_path(name) && !given.value.starts_with('/');
    read_layer(flag_as_profile(name, given.value).value(),
               {.base = is_relative ? real_path(".", "the current directory") : "", .of_rules = RuleSource::flag},
               request.flags);
  }
}

PolicyRequest read_request(const Strings& policy_flags) {
  PolicyRequest request;
  for (const GivenFlag& given : named_policy_flags(policy_flags)) add_flag(given, request);
  return request;
}

CommandLine parse_in_any_order(const std::vector<FlagGroup>& groups, Strings words) {
  CommandLine all;
  while (!words.empty()) {
    CommandLine part = parse_command_line(groups, words);
    all.flags.insert(all.flags.end(), part.flags.begin(), part.flags.end());
    words = std::move(part.operands);
    if (words.empty()) break;
    all.operands.push_back(words.front());
    words.erase(words.begin());
  }
  return all;
}

void ignore_notice(const std::string& /*notice*/) {}

}  // namespace

std::vector<FlagGroup> policy_groups() {
  return {
      {"Profile",
       {{"profile", "NAME|FILE",
         "read-only, workspace-write, dev, strict, external, danger-full-access, one of your own, or a file. "
         "Default: workspace-write in a git work tree or with -C, else read-only",
         profile_names(), 'p'},
        {"workspace", "DIR", "Default: the top of the git work tree, else the current directory", any_folder(), 'C'},
        {"requirements", "FILE", "A ceiling that no profile, flag or approval passes", any_file()}}},
      {"Files (repeatable; the deepest rule wins)",
       {{"read", "PATH", "Allow reading, and no more", any_file()},
        {"write", "PATH", "Allow reading and changing", any_file()},
        {"deny", "PATH", "Hide it; * and ** are wildcards", any_file()},
        {"mask", "FILE", "Show it with stand-ins for its secrets, and keep it from changing", any_file()},
        {"protect", "PATH", "Never changed, whatever is granted; takes wildcards", any_file()},
        {"unprotect", "PATH", "Lift a default protection, such as .vscode", any_file()},
        {"git", "MODE", "What may change in .git: read-only (default), commit or write", word_of<GitMode>()}}},
      {"Network (off by default)",
       {{"net", "", "Open the network, but no Unix socket"},
        {"loopback", "MODE", "off, private (default: its own servers) or host", word_of<Loopback>()},
        {"allow-domain", "DOMAIN", "Through the proxy: a.org, *.a.org, **.a.org, a.org:PORT or a set such as @npm"},
        {"allow-port", "[HOST:]N", "Reach this port of the host's loopback, or HOST's service there"},
        {"listen-port", "N", "Be reachable from the host's loopback on this port"},
        {"allow-socket", "PATH", "Reach this Unix socket; @NAME if it is abstract", any_file()}}},
      {"Git with your keys, which stay outside",
       {{"git-sign", "", "Sign commits and tags; on in dev"},
        {"git-fetch", "", "Fetch from the remotes that the repository has now; on in dev"},
        {"git-push", "PATTERN", "Push these branches, forward only; +PATTERN also rewinds and deletes"}}},
      {"Process (a limit counts the whole tree)",
       {{"env", "NAME[=VALUE]", "Pass a variable on, or set it"},
        {"allow", "FEATURE", "Also allow debug, gpu or sysv-ipc", word_of<Feature>()},
        {"timeout", "TIME", "End it with status 124 after, say, 500ms, 30s, 10m or 1h"},
        {"max-output", "SIZE", "Keep the head and tail of each stream; KiB, MiB or GiB"},
        {"max-lines", "N", "The same, in lines"},
        {"max-processes", "N", "Refuse a fork beyond this many"},
        {"max-memory", "SIZE", "End it if it uses more"},
        {"background", "end|keep", "What happens to what the command leaves running", word_of<Background>()},
        {"ask", "POLICY", "When a person is asked: never, on-request (default), on-failure, untrusted or live",
         word_of<Ask>()}}},
      {"Mechanisms",
       {{"backend", "NAME", "auto (default), landlock or namespace", word_of<Backend>()},
        {"no-supervisor", "", "Native speed, where the policy needs no supervisor"},
        {"no-undo", "", "Keep nothing of what the command changes"},
        {"best-effort", "", "Warn of a rule that this host cannot enforce, instead of refusing"},
        {"trace", "", "Report refused reads too"}}},
  };
}

std::vector<FlagGroup> flag_groups(const Usage& usage) {
  std::vector<FlagGroup> groups = usage.takes_policy ? policy_groups() : std::vector<FlagGroup>{};
  if (usage.takes_grants) groups.push_back(grant_flags());
  groups.insert(groups.begin(), {"Options", usage.flags})->flags.push_back({"help", "", "Print this help", {}, 'h'});
  return groups;
}

std::string help_text(const Usage& usage) {
  std::string text;
  for (const std::string_view form : split(usage.synopsis, '\n')) {
    text.append(text.empty() ? "Usage: " : "       ").append(form) += '\n';
  }
  text.append("\n").append(usage.description) += '\n';
  if (usage.subcommands.empty()) return text + describe_flags(flag_groups(usage));
  for (const Usage& subcommand : usage.subcommands) {
    text.append("\n  ").append(padded(subcommand.name, 10)).append(subcommand.summary);
  }
  return text.append("\n\n").append(usage.epilogue) + '\n';
}

std::optional<Options> parse_options(const Usage& usage, const Strings& arguments) {
  const std::vector<FlagGroup> groups = flag_groups(usage);
  const std::vector<Flag>& own = groups.front().flags;
  const auto dashes = usage.takes_paths ? std::ranges::find(arguments, "--") : arguments.end();
  CommandLine line = usage.takes_paths ? parse_in_any_order(groups, {arguments.begin(), dashes})
                                       : parse_command_line(groups, arguments);

  Options options{.operands = std::move(line.operands)};
  if (dashes != arguments.end()) options.paths = {dashes + 1, arguments.end()};
  if (dashes != arguments.end() && options.paths.empty()) throw Failure("no path follows --");
  for (const GivenFlag& given : line.flags) {
    if (std::ranges::find(own, given.name, &Flag::name) == own.end()) {
      options.policy_flags.insert(options.policy_flags.end(), given.words.begin(), given.words.end());
    } else if (given.name == "help") {
      print(help_text(usage));
      return std::nullopt;
    } else if (given.name == "command") {
      if (!options.operands.empty()) throw Failure("-c takes the place of a command: give one or the other, once");
      options.operands = {"/bin/sh", "-c", given.value};
    } else {
      if (given.name == "report" && given.value.empty()) throw Failure("--report needs a value: FILE");
      options.own_flags[given.name] = given.value;
    }
  }
  return options;
}

std::vector<GivenFlag> named_policy_flags(const Strings& policy_flags) {
  if (policy_flags.empty()) return {};
  CommandLine line = parse_command_line(policy_groups(), policy_flags);
  if (!line.operands.empty()) throw Failure("'" + line.operands.front() + "' is not an option");
  return std::move(line.flags);
}

Policy load_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer,
                   PolicySource* kept) {
  return assemble_policy(
      read_request(policy_flags), environment, outer, [](const std::string& notice) { say(notice); }, kept);
}

Policy load_agent_policy(const Strings& policy_flags, const Environment& environment, Agent& agent,
                         PolicySource& kept) {
  PolicyRequest request = read_request(policy_flags);
  request.agent = &agent;
  return assemble_policy(
      std::move(request), environment, nullptr, [](const std::string& notice) { say(notice); }, &kept);
}

Policy load_bare_policy(const Strings& policy_flags, const Environment& environment) {
  PolicyRequest request = read_request(policy_flags);
  request.heeds_project = false;
  return assemble_policy(std::move(request), environment, nullptr, ignore_notice);
}

Policy reload_policy(const Strings& policy_flags, const Environment& environment, PolicySource* kept) {
  return assemble_policy(read_request(policy_flags), environment, nullptr, ignore_notice, kept);
}

void print(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text);
  if (!written) throw Failure("cannot write the output: " + error_text(written.error().code));
}

}  // namespace sbx
