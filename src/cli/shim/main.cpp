// sbx-shim alone: Landlock and seccomp in this very process, with no supervisor and no configuration.
#include <climits>
#include <cstdlib>

#include "base/environment.h"
#include "base/files.h"
#include "base/host.h"
#include "base/processes.h"
#include "cli/shim/usage.h"
#include "plan/filter.h"
#include "shim/execute.h"
#include "shim/ruleset.h"

namespace sbx::shim {
namespace {

std::string help() {
  const Usage usage = shim_usage();
  std::string text = "Usage: " + std::string(usage.synopsis) + "\n\n" + std::string(usage.description) + "\n\n";
  for (const Flag& flag : usage.flags) {
    const std::string spelling = std::string(flag.name) + ' ' + std::string(flag.value_name);
    text.append("  --").append(padded(spelling, 12)).append(flag.help) += '\n';
  }
  return text;
}

struct Request {
  std::vector<Grant> grants;
  bool network = false;
  Strings command;
};

Request parse(const Strings& words) {
  Request request;
  auto word = words.begin();
  for (; word != words.end() && word->starts_with('-') && *word != "--"; ++word) {
    if (*word == "--net") {
      request.network = true;
      continue;
    }
    if (*word != "--read" && *word != "--write") throw Failure("unknown option " + shell_quote(*word), "try --help");
    const uint64_t rights = *word == "--read" ? landlock::reading : landlock::reading | landlock::writing;
    if (++word == words.end()) throw Failure(words.back() + " needs a path");
    std::string path(PATH_MAX, '\0');
    if (::realpath(word->c_str(), path.data()) != nullptr) {
      request.grants.push_back({path.substr(0, path.find('\0')), rights});
    } else if (errno != ENOENT) {
      check(-1, "resolve " + *word);
    }
  }
  request.command.assign(word != words.end() && *word == "--" ? word + 1 : word, words.end());
  if (request.command.empty()) throw Failure("no command was given", "try --help");
  return request;
}

// Where this kernel's Landlock cannot tell a safe use of a call from a way out, the filter refuses both.
Traits choose_traits(const Request& request, const landlock::Handled& handles) {
  const auto lacking = [](uint64_t present, uint64_t bit, Traits traits) { return (present & bit) == 0 ? traits : 0; };
  return trait::no_ipc | trait::no_other_pids | (request.network ? 0 : trait::offline | trait::no_ip_sockets) |
         lacking(handles.files, landlock::truncate, trait::no_truncation) |
         lacking(handles.files, landlock::resolve_unix, trait::no_unix_sockets) |
         lacking(handles.scopes, landlock::scope_abstract_sockets, trait::no_unix_sockets) |
         lacking(handles.scopes, landlock::scope_signals, trait::no_group_signals);
}

[[noreturn]] void run(Request request) {
  const Host host = probe_host();
  if (host.landlock.abi == 0) {
    throw Failure("Landlock is missing (" + error_text(host.landlock.error) + ")", landlock_remedy(host));
  }
  const landlock::Handled& handles = host.landlock.handles;
  request.grants.push_back({"/dev",
                            landlock::read_file | landlock::write_file | landlock::truncate,
                            {"null", "zero", "full", "random", "urandom", "tty"}});
  close_descriptors_except({});
  const uint64_t files = handles.files & ~(landlock::execute | landlock::ioctl_dev);
  const Fd ruleset = build_ruleset({{.files = files, .scopes = handles.scopes}, std::move(request.grants)});
  Filter filter = compile_filter(choose_traits(request, handles));
  const Applied applied = confine({0, ruleset.get(), {static_cast<uint16_t>(filter.size()), filter.data()}});
  if (applied.error != 0) throw Failure(describe(applied));
  execute(std::move(request.command), assignments(own_environment()));
}

}  // namespace
}  // namespace sbx::shim

int main(int count, char** arguments) {
  try {
    const sbx::Strings words(arguments + std::min(count, 1), arguments + count);
    if (words == sbx::Strings{"--help"}) return sbx::write_all(STDOUT_FILENO, sbx::shim::help()) ? 0 : 1;
    if (words == sbx::Strings{"--version"}) return sbx::write_all(STDOUT_FILENO, "sbx-shim " SBX_VERSION "\n") ? 0 : 1;
    sbx::reserve_standard_streams();
    sbx::shim::run(sbx::shim::parse(words));
  } catch (const std::exception& error) {
    sbx::say(error);
    return sbx::exit_status::refused;
  }
}
