#include "cli/agent/hook.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "cli/agent/json_input.h"
#include "cli/agent/run_folder.h"
#include "monitor/audit/json.h"
#include "profile/options.h"
#include "rules/resolver.h"

namespace sbx::cli {
namespace {

constexpr const char* rules_name = "sbx-hook-rules";
constexpr const char* lines_name = "sbx-hook-lines";
constexpr int blocking_status = 2;  // for every agent that has hooks

// All paths have their links resolved.
struct HookRules {
  std::string home, briefing;
  std::vector<FileTool> tools;
  Strings may_read, may_write, own_paths, logins;
  SBX_WIRE(home, briefing, tools, may_read, may_write, own_paths, logins)
};

Strings resolved_paths(const Strings& paths) {
  Strings all;
  for (const std::string& path : paths) all.push_back(Resolver().resolve(path).path);
  return all;
}

bool lies_in_any(const std::string& path, const Strings& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) { return is_within(path, folder); });
}

// The monitor hears of a refusal a moment after the command has ended.
std::string take_lines(const std::string& folder) {
  std::this_thread::sleep_for(std::chrono::milliseconds(40));
  const Result<Fd> fifo = open_at(AT_FDCWD, child_path(folder, lines_name), O_RDONLY | O_NONBLOCK);
  std::string lines(size_t{64} << 10, '\0');
  lines.resize(fifo ? std::max<ssize_t>(::read(fifo->get(), lines.data(), lines.size()), 0) : 0);
  return lines;
}

Strings paths_in_patch(std::string_view patch) {
  Strings paths;
  for (const std::string_view line : split(patch, '\n')) {
    for (const std::string_view mark : {"*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"}) {
      if (const size_t at = line.find(mark); at != std::string_view::npos)
        paths.emplace_back(line.substr(at + mark.size()));
    }
  }
  return paths;
}

Strings paths_given(const FileTool& tool, const nlohmann::json& arguments) {
  if (arguments.is_string()) return paths_in_patch(arguments.get<std::string>());
  const nlohmann::json value = arguments.value(tool.argument, nlohmann::json());
  if (value.is_null()) return {};
  if (tool.use == FileTool::Use::patch) return paths_in_patch(value.get<std::string>());
  return value.is_array() ? value.get<Strings>() : Strings{value.get<std::string>()};
}

// Tools differ in whether they trim a path, expand `~` and take `..` as text, so each reading counts.
Strings readings_of(const std::string& given, const std::string& directory, const std::string& home) {
  std::string tidy = given.substr(std::min(given.find_first_not_of(" \t\r\n"), given.size()));
  tidy.erase(tidy.find_last_not_of(" \t\r\n") + 1);
  if (tidy.starts_with('@')) tidy.erase(0, 1);
  if (tidy.starts_with("file://")) tidy.erase(0, tidy.find("//") + 2);
  if (tidy == "~" || tidy.starts_with("~/")) tidy.replace(0, 1, home);
  Strings readings;
  for (const std::string& spelling : {given, tidy}) {
    const std::filesystem::path path = std::filesystem::path(directory) / spelling;
    for (const std::string& one : {path.string(), path.lexically_normal().string()}) {
      if (!contains(readings, one)) readings.push_back(one);
    }
  }
  return readings;
}

// There, the agent's process would find its own variables, memory and descriptors.
bool passes_a_process(const Resolution& place) {
  const auto is_of_process = [](const std::string& path) {
    const std::vector<std::string_view> names = split(path, '/');
    return names.size() > 1 && names[0] == "proc" && parse_number<pid_t>(names[1]);
  };
  return place.per_process || is_of_process(place.path) || std::ranges::any_of(place.links, is_of_process);
}

// The attempt also puts a refusal in the log, or before whoever approves.
bool command_is_refused(const std::string& path, int access) {
  return open_at(AT_FDCWD, path, access | O_NONBLOCK | O_NOCTTY).failed_with(EACCES);
}

// Empty if the tool may go ahead. Whatever is refused to the agent's process too is left to the sandbox.
std::string objection(const Resolution& place, FileTool::Use use, const HookRules& rules) {
  const std::string& path = place.path;
  if (passes_a_process(place)) return "a process's own files are closed to file tools";
  const auto reaches_it = [&](const std::string& login) {
    return is_within(login, path) || matches_wildcard(login, path) || is_within(path, login);
  };
  const bool is_login = std::ranges::any_of(rules.logins, reaches_it);
  if (use == FileTool::Use::read) {
    if (!is_login && (lies_in_any(path, rules.may_read) || lies_in_any(path, rules.may_write))) return {};
    if (command_is_refused(path, O_RDONLY)) return error_text(EACCES);
    return is_login ? "the agent's login is closed to file tools" : "";
  }
  if (!is_login && (lies_in_any(path, rules.may_write) || !lies_in_any(path, rules.own_paths))) return {};
  std::ignore = command_is_refused(path, O_WRONLY);
  return "the agent's own state is closed to file tools";
}

int judge_tool(const nlohmann::json& event, const HookRules& rules, const std::string& folder) {
  const auto directory = event.value("cwd", std::filesystem::current_path().string());
  for (const FileTool& tool : rules.tools) {
    if (tool.name != event.at("tool_name").get<std::string>()) continue;
    for (const std::string& given : paths_given(tool, event.at("tool_input"))) {
      for (const std::string& reading : readings_of(given, directory, rules.home)) {
        const Resolution place = Resolver().resolve(reading);
        const std::string reason = objection(place, tool.use, rules);
        if (reason.empty()) continue;
        say("cannot open " + shell_quote(place.path) + ": " + reason);
        std::ignore = write_all(STDERR_FILENO, take_lines(folder));
        return blocking_status;
      }
    }
  }
  return 0;
}

}  // namespace

int be_agent_hook(const Strings& words) try {
  if (words.size() != 2 || !contains(Strings{"start", "before", "after"}, words[1])) {
    throw Failure("this subcommand is for an agent's hooks under sbx agent");
  }
  const Result<std::string> encoded = read_file(AT_FDCWD, child_path(words[0], rules_name), size_t{16} << 20);
  if (!encoded) throw Failure("cannot read the hook's rules in " + words[0] + ": " + error_text(encoded.error().code));
  const auto rules = wire::decode<HookRules>(*encoded);
  const Result<std::string> input = read_all(STDIN_FILENO, size_t{256} << 20);
  if (!input) throw Failure("cannot read the hook's input: " + error_text(input.error().code));
  const nlohmann::json event = parse_object(*input, "the hook's input");
  if (words[1] == "before") return judge_tool(event, rules, words[0]);

  // The monitor tells of a refusal once a program complains of it, which a file tool does only to the model.
  if (const auto error = event.find("error"); error != event.end() && error->is_string()) {
    const auto message = error->get<std::string>();
    say(message.substr(0, std::min<size_t>(message.find('\n'), PATH_MAX)));
  }
  const std::string text = words[1] == "start" ? rules.briefing : take_lines(words[0]);
  if (text.empty()) return 0;
  const Json answer = {{"hookEventName", event.value("hook_event_name", "")}, {"additionalContext", text}};
  print(json_line({{"hookSpecificOutput", answer}}) + '\n');
  return 0;
} catch (const std::exception& error) {
  say(error);
  return blocking_status;
}

HookLink::HookLink(const Agent& agent, const std::string& briefing)
    : command_(
          shell_line({child_path(installation_root(), "bin/sbx"), std::string(agent_hook_word), agent.run_folder()})) {
  HookRules rules{.home = agent.places.at("~"),
                  .briefing = briefing,
                  .tools = agent.file.tools,
                  .may_read = resolved_paths(agent.paths(agent.file.tools_read)),
                  .may_write = resolved_paths(agent.paths(agent.file.tools_write)),
                  .own_paths = agent.own_paths,
                  .logins = agent.logins};
  for (const std::string& name : agent.file.shared) rules.may_write.push_back(agent.path("${private}/" + name));
  write_private_file(child_path(agent.run_folder(), rules_name), wire::encode(rules));
  const std::string fifo = child_path(agent.run_folder(), lines_name);
  check(::mkfifo(fifo.c_str(), S_IRUSR | S_IWUSR), "make " + fifo);
  lines_ = Fd(check(::open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC), "open " + fifo));
}

void HookLink::tell(std::string_view line) const {
  // Up to this size, a write to a FIFO is whole or fails.
  std::ignore = write_all(lines_.get(), valid_utf8(("sbx: " + printable(line)).substr(0, PIPE_BUF - 16)) + '\n');
}

}  // namespace sbx::cli
