#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "cli/subcommands.h"
#include "monitor/audit/advice.h"
#include "monitor/audit/json.h"
#include "monitor/launch.h"
#include "profile/options.h"
#include "profile/places.h"
#include "profile/tools/registries.h"
#include "rules/connections.h"
#include "rules/decide.h"
#include "rules/domains.h"
#include "rules/resolver.h"

namespace sbx::cli {
namespace {

struct Answer {
  bool allowed = false;
  std::string target, rule;
  Strings allow_with;
};

// /proc is ruled by whose entry it is, as well as by path. Nothing if the path alone decides.
std::optional<Answer> about_process_entry(const Policy& policy, Operation operation, const Resolution& place) {
  const std::vector<std::string_view> names = split(place.path, '/');
  if (names.size() < 2 || names[0] != "proc") return std::nullopt;
  const bool writes = operation != Operation::read && operation != Operation::list;
  if (place.per_process) {
    if (names.size() == 4 && names[2] == "fd" && parse_number<unsigned>(names[3]).value_or(3) < 3) {
      return Answer{true, place.path, "the command's own standard stream"};
    }
    if (names.size() == 3 && names[2] == "comm") return Answer{true, place.path, "the command's own name"};
    if (names.size() > 3 && (names[2] == "fd" || names[2] == "root" || names[2] == "cwd")) {
      throw Failure(place.path + " is another file for each process", "ask about the file that it would lead to");
    }
  } else if (parse_number<unsigned>(names[1]) && (writes || policy.process.hide_others)) {
    return Answer{false, place.path, "it belongs to a process outside the sandbox"};
  }
  return std::nullopt;
}

Answer about_file(const Policy& policy, bool writes, const std::string& target) {
  const Resolution place = Resolver().resolve(policy.places.start, target);
  const Operation on_directory = writes ? Operation::change : Operation::list;
  const Operation operation = S_ISDIR(place.type) ? on_directory : writes ? Operation::write : Operation::read;
  if (std::optional<Answer> answer = about_process_entry(policy, operation, place)) return *answer;

  const FileTree tree(policy.files);
  const PathMatch match = tree.match(place.path, PathDisk(policy.places.state), operation);
  const Verdict verdict = decide(operation, match);
  if (verdict != Verdict::allowed && !writes &&
      std::ranges::count(policy.files.stand_ins, place.path, &StandIn::path) > 0) {
    return {true, place.path, "as a copy without its secrets"};
  }
  if (verdict != Verdict::allowed) {
    Denial denial = describe(operation, place.path, match, policy.files);
    const Environment environment = own_environment();
    AdviceFilter(policy, environment).apply(denial);
    return {false, place.path, denial.rule, denial.allow_with};
  }
  if (writes && match.is(PathKind::shared_memory) && place.exists() && place.path != match.access->path) {
    return {false, place.path, "in shared memory a command changes only what it made", {"--write", place.path}};
  }
  return {true, place.path, name_rule(verdict, match)};
}

// Whatever listens there now is not the listener of a sandbox that has yet to start.
Answer from_verdict(std::string target, const ConnectionVerdict& verdict) {
  const bool allowed = verdict.reach == Reach::allowed || verdict.reach == Reach::proxied;
  return {allowed, std::move(target), verdict.rule, verdict.allow_with};
}

Answer about_socket(const Policy& policy, const std::string& target) {
  if (target.starts_with('@')) return from_verdict(target, decide_unix_socket(policy.network, target));
  const Answer file = about_file(policy, false, target);
  const bool is_denied = FileTree(policy.files).match(file.target, PathDisk(policy.places.state)).is_denied();
  return !is_denied ? from_verdict(file.target, decide_unix_socket(policy.network, file.target)) : file;
}

Destination read_destination(std::string_view text) {
  if (const std::optional<uint16_t> port = parse_number<uint16_t>(text)) return {"127.0.0.1", *port};
  uint16_t usual_port = 0;
  std::string_view host = text;
  if (const size_t scheme = text.find("://"); scheme != std::string_view::npos) {
    usual_port = text.starts_with("https:") ? 443 : text.starts_with("http:") ? 80 : 0;
    host.remove_prefix(scheme + 3);
    host = host.substr(0, host.find_first_of("/?#"));
    host.remove_prefix(host.rfind('@') + 1);
  }
  const std::optional<Destination> destination = parse_destination(host, usual_port);
  if (destination) return *destination;
  throw Failure("cannot read \"" + std::string(text) + "\" as something to connect to",
                "give HOST, HOST:PORT, a loopback PORT, a URL, a socket's path with a slash in it, or @NAME");
}

Answer about_connection(const Policy& policy, const std::string& target) {
  const bool is_path = target.find('/') != std::string::npos && target.find("://") == std::string::npos;
  if (is_path || target.starts_with('@')) return about_socket(policy, target);
  const NetworkPolicy& network = policy.network;
  const Destination destination = read_destination(target);
  const std::string name = destination.port == 0 ? destination.url_host() : destination.text();
  if (destination.host == "localhost" || classify_address(destination.host) == AddressClass::loopback) {
    if (destination.port == 0) throw Failure("on loopback the port decides", "give HOST:PORT");
    return from_verdict(name, decide_loopback(network, destination.port));
  }
  if (network.enabled) return from_verdict(name, decide_remote(network));
  const HostVerdict verdict = decide_host(network, destination, known_registries(policy, own_environment()));
  if (verdict.listing == Listing::allowed) return {true, name, verdict.rule + ", through the proxy"};
  const bool is_off = !network.proxy && verdict.listing == Listing::unlisted;
  return {false, name, is_off ? decide_remote(network).rule : verdict.rule, verdict.allow_with};
}

Answer answer_under(const Policy& policy, const std::string& action, const std::string& target) {
  if (policy.unconfined) return {true, target, "this profile confines nothing"};
  return action == "connect" ? about_connection(policy, target) : about_file(policy, action == "write", target);
}

// A nested run gains nothing, so inside a sandbox the options can only take away.
Answer answer_here(const Strings& flags, const std::string& action, const std::string& target) {
  std::optional<Policy> outer = enclosing_policy();
  if (!outer) return answer_under(load_policy(flags, own_environment()), action, target);
  outer->places.start = real_path(".", "the current directory");
  const Policy inner = flags.empty() ? *outer : load_policy(flags, own_environment(), &*outer);
  Answer answer = answer_under(inner, action, target);
  for (unsigned long level = 1; outer; outer = enclosing_policy(level++)) {
    outer->places.start = inner.places.start;
    if (Answer enclosing = answer_under(*outer, action, target); !enclosing.allowed) answer = std::move(enclosing);
  }
  return answer;
}

std::string as_text(const std::string& action, const Answer& answer) {
  std::string line =
      printable((answer.allowed ? "allowed " : "denied ") + action + " " + answer.target + ": " + answer.rule);
  if (!answer.allow_with.empty()) line += "; allow with " + shell_line(answer.allow_with);
  return line + '\n';
}

std::string as_json(const std::string& action, const Answer& answer) {
  return json_document({{"version", 1},
                        {"allowed", answer.allowed},
                        {"operation", action},
                        {"target", answer.target},
                        {"rule", answer.rule},
                        {"allow_with", shell_line(answer.allow_with)}});
}

}  // namespace

int why(const Options& options) {
  const Strings& words = options.operands;
  if (words.size() != 2 || words[1].empty() || !contains(Strings{"read", "write", "connect"}, words[0])) {
    throw Failure("why takes read, write or connect, and then one target", "options go first; see `sbx why --help`");
  }
  const Answer answer = answer_here(options.policy_flags, words[0], words[1]);
  print(options.has("json") ? as_json(words[0], answer) : as_text(words[0], answer));
  return answer.allowed ? 0 : 1;
}

}  // namespace sbx::cli
