#include "cli/options.h"

#include <algorithm>
#include <array>

#include "base/files.h"
#include "cli/flags.h"
#include "policy/assemble.h"
#include "policy/places.h"

namespace sbx {
namespace {

// A flag with a `key` stands for that key of a profile, and goes through the same reader. `[]` marks a list.
struct PolicyFlag {
  std::string_view group;  // the title of the group that starts here
  Flag flag;
  std::string_view key;
};

constexpr std::array policy_flag_table{
    PolicyFlag{"Profile",
               {"profile", "NAME|FILE",
                "read-only, workspace-write, dev, strict, external, danger-full-access, one of your own, or a file. "
                "Default: workspace-write in a git work tree or with -C, else read-only",
                'p'}},
    PolicyFlag{"", {"workspace", "DIR", "Default: the top of the git work tree, else the current directory", 'C'}},
    PolicyFlag{"", {"requirements", "FILE", "A ceiling that no profile, flag or approval passes"}},
    PolicyFlag{"Files (repeatable; the deepest rule wins)", {"read", "PATH", "Allow reading, and no more"}},
    PolicyFlag{"", {"write", "PATH", "Allow reading and changing"}},
    PolicyFlag{"", {"deny", "PATH", "Hide it; * and ** are wildcards"}},
    PolicyFlag{"", {"protect", "PATH", "Never changed, whatever is granted; takes wildcards"}, "protect.paths[]"},
    PolicyFlag{"", {"unprotect", "PATH", "Lift a default protection, such as .vscode"}, "protect.except[]"},
    PolicyFlag{"", {"git", "MODE", "What may change in .git: read-only (default), commit or write"}, "protect.git"},
    PolicyFlag{"Network (off by default)", {"net", "", "Open the network, but no Unix socket"}, "network.enabled"},
    PolicyFlag{"", {"loopback", "MODE", "off, private (default: its own servers) or host"}, "network.loopback"},
    PolicyFlag{"",
               {"allow-domain", "DOMAIN", "Through the proxy: a.org, *.a.org or **.a.org, with an optional :port"},
               "network.allow_domains[]"},
    PolicyFlag{"",
               {"allow-port", "[HOST:]N", "Reach this port of the host's loopback, or HOST's service there"},
               "network.allow_ports[]"},
    PolicyFlag{"", {"listen-port", "N", "Be reachable from the host's loopback on it"}, "network.listen_ports[]"},
    PolicyFlag{"", {"allow-socket", "PATH", "Reach this Unix socket; @NAME if abstract"}, "network.allow_sockets[]"},
    PolicyFlag{"Process (a limit counts the whole tree)", {"env", "NAME[=VALUE]", "Pass a variable on, or set it"}},
    PolicyFlag{"", {"allow", "FEATURE", "Also allow debug, gpu or sysv-ipc"}},
    PolicyFlag{"", {"timeout", "TIME", "End it with status 124 after, say, 500ms, 30s, 10m or 1h"}, "process.timeout"},
    PolicyFlag{
        "", {"max-output", "SIZE", "Keep the head and tail of each stream; KiB, MiB or GiB"}, "process.max_output"},
    PolicyFlag{"", {"max-lines", "N", "The same, in lines"}, "process.max_lines"},
    PolicyFlag{"", {"max-processes", "N", "Refuse a fork beyond this many"}, "process.max_processes"},
    PolicyFlag{"", {"max-memory", "SIZE", "End it if it uses more"}, "process.max_memory"},
    PolicyFlag{"", {"background", "end|keep", "What happens to what the command leaves running"}, "process.background"},
    PolicyFlag{"",
               {"ask", "POLICY", "When a person is asked: never, on-request (default), on-failure or untrusted"},
               "approval.policy"},
    PolicyFlag{"Mechanisms", {"backend", "NAME", "auto (default), landlock or namespace"}},
    PolicyFlag{"", {"no-supervisor", "", "Native speed, where the policy needs no supervisor"}},
    PolicyFlag{"", {"best-effort", "", "Warn of a rule that this host cannot enforce, instead of refusing"}},
    PolicyFlag{"", {"trace", "", "Report refused reads too"}},
};

std::vector<FlagGroup> policy_groups() {
  std::vector<FlagGroup> groups;
  for (const PolicyFlag& entry : policy_flag_table) {
    if (!entry.group.empty()) groups.push_back({entry.group});
    groups.back().flags.push_back(entry.flag);
  }
  return groups;
}

// From "name[,LETTER][=VALUE]:Help".
Flag own_flag(std::string_view text) {
  const std::string_view head = text.substr(0, text.find(':'));
  const std::string_view names = head.substr(0, head.find('='));
  return {.name = names.substr(0, names.find(',')),
          .value_name = head.substr(std::min(names.size() + 1, head.size())),
          .help = text.substr(head.size() + 1),
          .letter = contains(names, ',') ? names.back() : '\0'};
}

FlagGroup own_group(const Usage& usage) {
  FlagGroup group{"Options"};
  if (usage.runs_command) {
    group.flags = {{"command", "TEXT", "Run TEXT with /bin/sh", 'c'},
                   {"report", "FILE", "Write the result and the denials there, as JSON"},
                   {"quiet", "", "Print no denial lines"}};
  }
  for (const std::string& text : usage.switches) group.flags.push_back(own_flag(text));
  for (const std::string& text : usage.settings) group.flags.push_back(own_flag(text));
  group.flags.push_back({"help", "", "Print this help", 'h'});
  return group;
}

// The profile that says only `SECTION.NAME = value`.
Node document_with(std::string_view section, Node value) {
  const std::string origin = value.origin;
  return {.items = {Node{.key = std::string(section), .items = {std::move(value)}, .origin = origin}},
          .origin = origin};
}

Node document_for(std::string_view key, Node value) {
  const size_t dot = key.find('.');
  value.key = key.substr(dot + 1, key.find('[') - dot - 1);
  if (key.ends_with("[]"))
    value = {.type = Node::Type::list, .key = value.key, .items = {value}, .origin = value.origin};
  return document_with(key.substr(0, dot), std::move(value));
}

Node document_for(const GivenFlag& given, Node value) {
  if (given.name == "env") {
    const size_t equals = given.value.find('=');
    if (equals == std::string::npos) return document_for("env.pass[]", std::move(value));
    value.key = given.value.substr(0, equals);
    value.text = given.value.substr(equals + 1);
    return document_for("env.set", {.items = {value}, .origin = value.origin});
  }
  const PolicyFlag& entry =
      *std::ranges::find(policy_flag_table, given.name, [](const PolicyFlag& one) { return one.flag.name; });
  if (entry.key.empty()) {  // --read, --write and --deny are named like the access that they give
    value.key = std::exchange(value.text, given.name);
    return document_with("filesystem", std::move(value));
  }
  if (entry.flag.value_name.empty()) value = {.type = Node::Type::boolean, .text = "true", .origin = value.origin};
  return document_for(entry.key, std::move(value));
}

// Only a relative path needs it, so that the other flags work from a directory that is gone.
std::string base_for(const GivenFlag& given) {
  constexpr std::array path_flags{"read"sv, "write"sv, "deny"sv, "protect"sv, "unprotect"sv, "allow-socket"sv};
  if (!contains(path_flags, given.name) || given.value.starts_with('/')) return {};
  return real_path(".", "the current directory");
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
    read_layer(document_for(given, value), {.base = base_for(given)}, request.flags);
  }
}

}  // namespace

std::optional<Options> parse_options(const Usage& usage, const Strings& arguments) {
  std::vector<FlagGroup> groups = usage.takes_policy ? policy_groups() : std::vector<FlagGroup>{};
  const FlagGroup own = own_group(usage);
  groups.insert(groups.begin(), own);
  CommandLine line = parse_command_line(groups, arguments);

  Options options{.operands = std::move(line.operands)};
  for (const GivenFlag& given : line.flags) {
    const auto flag = std::ranges::find(own.flags, given.name, &Flag::name);
    if (flag == own.flags.end()) {
      options.policy_flags.insert(options.policy_flags.end(), given.words.begin(), given.words.end());
    } else if (given.name == "help") {
      print("Usage: " + usage.synopsis + "\n\n" + usage.description + '\n' + describe_flags(groups));
      return std::nullopt;
    } else if (usage.runs_command && given.name == "command") {
      if (!options.operands.empty()) throw Failure("-c takes the place of a command: give one or the other, once");
      options.operands = {"/bin/sh", "-c", given.value};
    } else if (usage.runs_command && given.name == "report") {
      if (given.value.empty()) throw Failure("--report needs a value: FILE");
      options.report = given.value;
    } else if (usage.runs_command && given.name == "quiet") {
      options.quiet = true;
    } else if (flag->value_name.empty()) {
      options.switches.push_back(given.name);
    } else {
      options.settings[given.name] = given.value;
    }
  }
  return options;
}

Policy load_policy(const Strings& policy_flags, const Environment& environment, const Policy* outer) {
  PolicyRequest request;
  if (!policy_flags.empty()) {
    const CommandLine line = parse_command_line(policy_groups(), policy_flags);
    if (!line.operands.empty()) throw Failure("'" + line.operands.front() + "' is not an option");
    for (const GivenFlag& given : line.flags) add_flag(given, request);
  }
  return assemble_policy(std::move(request), environment, outer, [](const std::string& notice) { say(notice); });
}

void print(std::string_view text) {
  const Status written = write_all(STDOUT_FILENO, text);
  if (!written) throw Failure("cannot write the output: " + error_text(written.error().code));
}

}  // namespace sbx
