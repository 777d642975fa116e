// What a child that has been taken over can send the monitor: a byte each for the kind, the sender and the number of
// descriptors, and then the body.
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "base/overloaded.h"
#include "monitor/messages.h"
#include "target.h"

namespace sbx {
namespace {

bool has_one_spelling(const std::string& path) {
  return path.starts_with('/') && std::filesystem::path(path).lexically_normal().string() == path &&
         !contains(path, '\0') && (path == "/" || !(path.ends_with('/') || path.starts_with("//")));
}

void require_harmless(const checked::Message& message, Origin origin) {
  const auto is_name = [](const std::string& name) { return !contains(name, '/') && !name.starts_with('.'); };
  std::visit(Overloaded{
                 [](const auto&) {},
                 [&](const Obstacle&) { require(origin == Origin::starting_sandbox, "no obstacle comes late"); },
                 [](const checked::Stopped& stop) { require(stop.signal != SIGKILL, "the monitor only stops"); },
                 [](const ExitReport& report) { require(!report.lingers, "nothing runs on"); },
                 [](const checked::OpenFile& query) { require(has_one_spelling(query.path), "a path is plain"); },
                 [](const checked::RepositoryLeft& left) {
                   require(left.path == "/" || (left.path + '/').starts_with("/w/"), "it lies in the workspace");
                 },
                 [&](const checked::ReadGitPointer& query) { require(is_name(query.identity), "it is a name"); },
                 [](const checked::Denied& denied) {
                   const Strings& flags = denied.denial.allow_with;
                   require(flags.empty() || flags.front() != "--profile", "a denial proposes no profile");
                 },
             },
             message);
}

}  // namespace

void fuzz(std::string_view input) {
  if (input.size() < 3) return;
  const auto byte = [&](size_t index) { return static_cast<uint8_t>(input[index]); };
  const Origin origin = std::array{Origin::starting_sandbox, Origin::supervisor, Origin::proxy}[byte(1) % 3];
  Message message{static_cast<uint8_t>(byte(0) % 64), std::string(input.substr(3))};
  while (message.descriptors.size() < byte(2) % 3U) {
    message.descriptors.emplace_back(::socket(AF_UNIX, byte(2) < 128 ? SOCK_SEQPACKET : SOCK_STREAM, 0));
  }
  Policy policy;
  policy.files.rules = {{.path = "/w", .effect = Effect::write}};
  policy.network.proxy = true;
  policy.network.deny_domains = {"**.a.test"};
  checked::Message taken;
  try {
    taken = check_message(std::move(message), origin, policy);
  } catch (const Failure&) {
    return;
  }
  require_harmless(taken, origin);
}

}  // namespace sbx
