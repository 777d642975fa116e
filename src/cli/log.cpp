#include "monitor/audit/log.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/path.h"
#include "base/query.h"
#include "cli/subcommands.h"
#include "monitor/audit/json.h"
#include "monitor/audit/log_file.h"
#include "profile/options.h"
#include "profile/places.h"

namespace sbx::cli {
namespace {

std::string text_of(const Json& entry, const char* key) { return entry.value(key, ""); }
std::string number_of(const Json& entry, const char* key) { return std::to_string(entry.value(key, int64_t{0})); }
std::string words_of(const Json& entry, const char* key) { return shell_line(entry.value(key, Strings{})); }

std::string with(std::string_view before, const std::string& text, std::string_view after = {}) {
  return text.empty() ? text : std::string(before).append(text).append(after);
}

std::string details(const Json& entry) {
  std::string event = text_of(entry, "event");
  if (event == "run") {
    return "run " + words_of(entry, "argv") + " (" + text_of(entry, "profile") + ", in " + text_of(entry, "cwd") + ')';
  }
  if (event == "denial") {
    return "denied " + text_of(entry, "operation") + ' ' + shell_quote(text_of(entry, "target")) + ": " +
           text_of(entry, "rule") + with("; allow with ", text_of(entry, "allow_with"));
  }
  if (event == "approval") {
    const std::string subject =
        text_of(entry, "domain") + text_of(entry, "operation") + with(" ", text_of(entry, "target"));
    return "asked " + text_of(entry, "kind") + ' ' + (subject.empty() ? words_of(entry, "argv") : subject) +
           with(" with ", words_of(entry, "grants")) + ": " + text_of(entry, "answer") +
           with(", by ", text_of(entry, "by")) + with(" (", text_of(entry, "remark"), ")");
  }
  if (event == "grant") return text_of(entry, "action") + ' ' + words_of(entry, "grants");
  if (event == "git") {
    return text_of(entry, "action") + ' ' + text_of(entry, "subject") +
           with(": ", join(entry.value("details", Strings{}), ", ")) + with(" (", text_of(entry, "problem"), ")");
  }
  if (event != "end") return event;
  return "ended with status " + number_of(entry, "exit_code") + " after " + number_of(entry, "duration_ms") + " ms";
}

struct View {
  std::string workspace;
  bool only_denials = false;
  bool as_json = false;

  // Empty for a line that is filtered out, torn, or of a later format.
  [[nodiscard]] std::string show(std::string_view line) const {
    try {
      const Json entry = Json::parse(line);
      if (entry.value("version", 0) != Log::version) return {};
      if (!workspace.empty() && text_of(entry, "workspace") != workspace) return {};
      if (only_denials && text_of(entry, "event") != "denial" && text_of(entry, "answer") != "no") return {};
      // Written anew, since a stored line may hold characters that steer a terminal.
      if (as_json) return json_line(entry) + '\n';
      return printable(text_of(entry, "time") + " [" + number_of(entry, "pid") + "] " + details(entry)) + '\n';
    } catch (const Json::exception&) {
      return {};
    }
  }
};

std::string read_log(const std::string& path) {
  const Result<std::string> text = read_file(AT_FDCWD, path, 64 * log_file::rotation_size);
  if (text || text.failed_with(ENOENT)) return text.value_or({});
  throw Failure("cannot read " + path + ": " + error_text(text.error().code));
}

}  // namespace

int show_log(const Options& options) {
  if (!options.operands.empty()) throw Failure("log takes no operand; name a workspace with -C");
  if (is_confined()) throw Failure("the log is out of a sandbox's reach");

  View view{.only_denials = options.has("denials"), .as_json = options.has("json")};
  if (options.has("workspace")) {
    const std::string named = options.value("workspace");
    // A workspace that has been deleted can still be named in full.
    const bool is_gone = named.starts_with('/') && !stat_at(AT_FDCWD, named);
    view.workspace = valid_utf8(is_gone ? named : real_path(named, "the workspace"));
  }
  const std::optional<size_t> last = options.has("last") ? parse_number<size_t>(options.value("last")) : SIZE_MAX;
  if (!last) throw Failure("--last needs a number, not " + shell_quote(options.value("last")));

  const std::string state = find_places(own_environment()).state;
  if (state.empty()) throw Failure("there is no state folder", "set HOME or XDG_STATE_HOME");
  Strings shown;
  for (const std::string_view name : {log_file::older_name, log_file::name}) {
    const std::string text = read_log(child_path(state, name));
    for (const std::string_view line : split(text, '\n')) {
      if (std::string entry = view.show(line); !entry.empty()) shown.push_back(std::move(entry));
    }
  }
  shown.erase(shown.begin(), shown.end() - static_cast<ptrdiff_t>(std::min(*last, shown.size())));
  print(join(shown, ""));
  return 0;
}

}  // namespace sbx::cli
