#include <algorithm>
#include <ctime>
#include <nlohmann/json.hpp>

#include "base/query.h"
#include "cli/subcommands.h"
#include "monitor/audit/json.h"
#include "monitor/grants/control_socket.h"
#include "profile/places.h"

namespace sbx::cli {
namespace {

std::string age_text(int64_t seconds) {
  if (seconds < 60) return std::to_string(std::max<int64_t>(seconds, 0)) + 's';
  return seconds < 3600 ? std::to_string(seconds / 60) + 'm' : std::to_string(seconds / 3600) + 'h';
}

std::string sandboxes_json(const ControlReplies& all) {
  Json sandboxes = Json::array();
  for (const ControlReply& reply : all.replies) {
    const RunningSandbox& one = reply.sandbox;
    Json grants = Json::array();
    for (const UserGrant& grant : one.grants) grants.push_back(grant.words());
    sandboxes.push_back({{"pid", one.pid},
                         {"kind", name_of(one.kind)},
                         {"launch", one.launch == 0 ? Json() : Json(one.launch)},
                         {"started", one.started},
                         {"workspace", one.workspace},
                         {"profile", one.profile},
                         {"argv", one.command},
                         {"grants", grants}});
  }
  return json_document({{"version", 1}, {"sandboxes", sandboxes}, {"not_answering", all.silent}});
}

std::string sandboxes_table(const ControlReplies& all) {
  constexpr size_t longest_command = 200;
  size_t width = 0;
  for (const ControlReply& reply : all.replies) width = std::max(width, shell_quote(reply.sandbox.workspace).size());
  const auto row = [&](const Strings& cells) {
    return padded(cells[0], 9) + padded(cells[1], 8) + padded(cells[2], 5) +
           padded(cells[3], std::max<size_t>(width, 9) + 2) + cells[4] + '\n';
  };
  std::string table = row({"PID", "KIND", "AGE", "WORKSPACE", "COMMAND"});
  for (const ControlReply& reply : all.replies) {
    const RunningSandbox& one = reply.sandbox;
    std::string command = shell_line(one.command);
    if (command.size() > longest_command) command = printable(command.substr(0, longest_command)) + "...";
    table += row({std::to_string(one.pid), std::string(name_of(one.kind)), age_text(std::time(nullptr) - one.started),
                  shell_quote(one.workspace), command});
    if (!one.grants.empty() && one.launch == 0)
      table += padded("", 9) + "granted " + shell_line(flags_of(one.grants)) + '\n';
  }
  for (const pid_t pid : all.silent) table += row({std::to_string(pid), "?", "?", "?", "(it does not answer)"});
  return table;
}

}  // namespace

int list_sandboxes(const Options& options) {
  if (!options.operands.empty()) throw Failure("ps takes no arguments");
  if (is_confined()) throw Failure("nothing inside a sandbox can list the others", "run sbx ps in another terminal");
  const ControlReplies all = ask_sandboxes({}, "", find_places(own_environment()));
  print(options.has("json") ? sandboxes_json(all) : sandboxes_table(all));
  return 0;
}

}  // namespace sbx::cli
