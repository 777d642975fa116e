#include "supervisor/monitor_queries.h"

#include <poll.h>

#include "base/files.h"

namespace sbx {
namespace {

std::optional<Message> query_monitor(const Channel& monitor, ToMonitor kind, std::string_view body, int subject = -1,
                                     int longest_wait_ms = 3000) {
  auto [ours, theirs] = Channel::make_pair();
  std::vector<int> descriptors{theirs.get()};
  if (subject >= 0) descriptors.push_back(subject);
  if (!monitor.send(kind, body, descriptors)) return std::nullopt;
  theirs.close();
  pollfd answer{ours.get(), POLLIN, 0};
  return ::poll(&answer, 1, longest_wait_ms) > 0 ? ours.receive() : std::nullopt;
}

}  // namespace

Result<Fd> open_through_monitor(const Channel& monitor, const std::string& path) {
  std::optional<Message> answer = query_monitor(monitor, ToMonitor::open_file, path);
  if (!answer || answer->descriptors.empty()) return Errno{EACCES};
  return std::move(answer->descriptors.front());
}

std::optional<std::shared_ptr<const LocalRules>> local_rules_through_monitor(const Channel& monitor,
                                                                             std::string_view path,
                                                                             const Location& folder, FolderKind kind) {
  const Result<Fd> opened = open_at(folder.base, folder.path, O_PATH | O_DIRECTORY);
  if (!opened) return std::nullopt;
  const LocalRulesQuery query{std::string(path), kind.dot_git, kind.holds_settings};
  const std::optional<Message> answer =
      query_monitor(monitor, ToMonitor::local_rules, wire::encode(query), opened->get());
  if (!answer) return std::nullopt;
  auto [rules, main_work_tree] = wire::decode<LocalRulesAnswer>(answer->body);
  if (rules.empty()) return nullptr;
  return std::make_shared<LocalRules>(std::move(rules), std::move(main_work_tree));
}

Status make_root_through_monitor(const Channel& monitor, const std::string& path, mode_t mode) {
  const std::optional<Message> answer =
      query_monitor(monitor, ToMonitor::make_root, wire::encode(MakeRootQuery{path, mode}));
  const int error = answer ? wire::decode<int>(answer->body) : EACCES;
  return error == 0 ? Status(Done{}) : Errno{error};
}

std::optional<StepNumbered> end_step_through_monitor(const Channel& monitor, const StepEnd& end) {
  const std::optional<Message> answer = query_monitor(monitor, ToMonitor::step_ended, wire::encode(end), -1, 60'000);
  return answer ? std::optional(wire::decode<StepNumbered>(answer->body)) : std::nullopt;
}

std::string git_pointer_through_monitor(const Channel& monitor, const std::string& identity) {
  const std::optional<Message> answer = query_monitor(monitor, ToMonitor::git_pointer, identity);
  return answer ? answer->body : std::string();
}

ino_t socket_through_monitor(const Channel& monitor, const SocketQuery& query) {
  const std::optional<Message> answer = query_monitor(monitor, ToMonitor::socket_inode, wire::encode(query));
  return answer ? wire::decode<ino_t>(answer->body) : 0;
}

}  // namespace sbx
