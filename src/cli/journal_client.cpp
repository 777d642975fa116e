#include "cli/journal_client.h"

#include <chrono>
#include <csignal>

#include "base/channel.h"
#include "base/files.h"
#include "base/path.h"
#include "base/processes.h"
#include "base/query.h"
#include "journal/commands/local_client.h"
#include "profile/places.h"
#include "protocol/requests.h"

namespace sbx::cli {
namespace {

// A count on the terminal, for an undo that takes long enough to wonder.
class ProgressLine {
 public:
  void show(size_t done, size_t all) {
    const auto now = std::chrono::steady_clock::now();
    if (done == all) return clear();
    if (now < next_ || !is_terminal_) return;
    next_ = now + std::chrono::milliseconds(100);
    is_shown_ = true;
    std::ignore = write_all(STDERR_FILENO, "\rsbx: undoing, " + std::to_string(done) + " of " + std::to_string(all));
  }

  void clear() {
    if (std::exchange(is_shown_, false)) std::ignore = write_all(STDERR_FILENO, '\r' + std::string(60, ' ') + '\r');
  }

 private:
  bool is_terminal_ = ::isatty(STDERR_FILENO) != 0, is_shown_ = false;
  std::chrono::steady_clock::time_point next_ = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
};

uint64_t step_number(const std::string& word) {
  const std::optional<uint64_t> number = parse_number<uint64_t>(word);
  if (number) return *number;
  throw Failure(shell_quote(word) + " is not the number of a step", "`sbx history` lists them; paths go after --");
}

// As text, since it may be gone. Links are resolved only above the workspace, which is how the journal spells it.
std::string journal_path(const std::string& word, const std::string& workspace) {
  if (word.empty()) throw Failure("a path cannot be empty");
  std::string path = word.starts_with('/') ? "/" : real_path(".", "the current directory");
  const std::vector<std::string_view> names = split(word, '/');
  for (const std::string_view& name : names) {
    if (name == "..") path = std::string(parent_path(path));
    if (name != ".." && name != ".") path = child_path(path, name);
    const bool leads_on = &name != &names.back() && !is_within(path, workspace);
    if (leads_on && ::access(path.c_str(), F_OK) == 0) path = real_path(path, "the folder");
  }
  return path;
}

// The monitor's helper reads the journal and plans. The changes are made from here, under this sandbox's rules.
class MonitorSession {
 public:
  explicit MonitorSession(const std::function<void(std::string_view)>& output) : output_(output) {}

  int ask(const journal::Request& request) {
    if (!monitor_) throw Failure("this sandbox has no supervisor, so it keeps nothing and cannot reach the journal");
    if (request.verb == journal::Request::Verb::undo) end_step();  // what was done so far may be what is to be undone
    if (!monitor_.send(Request::journal, wire::encode(request)) && errno == EMSGSIZE) throw Failure("too many paths");
    while (const std::optional<Message> message = monitor_.receive()) {
      if (message->is(JournalReply::finished)) return wire::decode<int>(message->body);
      if (message->is(JournalReply::failed) || message->is(RequestStatus::refused)) throw Failure(message->body);
      obey(*message);
    }
    throw Failure("lost touch with the sandbox's monitor");
  }

 private:
  static uint64_t end_step(const char* command = nullptr) {
    return std::max(query_sandbox(Query::end_step, command), 0);
  }

  void obey(const Message& message) {
    if (message.is(JournalReply::output)) output_(message.body);
    if (message.is(JournalReply::remark)) {
      progress_.clear();
      say(message.body);
    }
    if (message.is(JournalReply::begin_undo)) {
      auto [roots, actions] = wire::decode<UndoBeginning>(message.body);
      tree_.emplace(std::move(roots));
      actions_ = actions;
    }
    if (message.is(JournalReply::action) && tree_) {
      const int content = message.descriptors.empty() ? -1 : message.descriptors.front().get();
      const Status done = perform_action(wire::decode<journal::Action>(message.body), content, *tree_, nullptr);
      monitor_.send(0, wire::encode(done ? 0 : done.error().code));
      progress_.show(++done_, actions_);
    }
    if (message.is(JournalReply::end_undo)) {
      tree_.reset();
      monitor_.send(0, wire::encode(end_step(message.body.c_str())));
    }
  }

  const std::function<void(std::string_view)>& output_;
  Channel monitor_{Fd(query_sandbox(Query::channel))};
  ProgressLine progress_;
  std::optional<journal::Tree> tree_;
  size_t done_ = 0, actions_ = 0;
};

std::string chosen_workspace(const Options& options) {
  if (!is_confined()) return find_workspace(options.value("workspace"), find_places(own_environment())).path;
  if (options.has("workspace")) throw Failure("inside a sandbox, only the steps of its own workspace can be reached");
  return real_path(".", "the current directory");  // for spelling paths; the monitor knows the workspace
}

}  // namespace

journal::Request read_journal_request(journal::Request::Verb verb, const Options& options) {
  journal::Request request{.verb = verb,
                           .json = options.has("json"),
                           .stat = options.has("stat"),
                           .dry_run = options.has("dry-run"),
                           .force = options.has("force")};
  if (options.has("since")) request.since = step_number(options.value("since"));
  if (options.operands.size() > 1) throw Failure("only one step can be named", "use --since; paths go after --");
  if (!options.operands.empty()) request.step = step_number(options.operands.front());
  if (request.step && request.since) throw Failure("give either a step or --since, and not both");
  const std::string workspace = options.paths.empty() ? "" : chosen_workspace(options);
  for (const std::string& word : options.paths) request.paths.push_back(journal_path(word, workspace));
  return request;
}

int make_journal_request(const journal::Request& request, const Options& options,
                         const std::function<void(std::string_view)>& output) {
  const std::string workspace = chosen_workspace(options);
  std::ignore = ::signal(SIGXFSZ, SIG_IGN);
  if (is_confined()) return MonitorSession(output).ask(request);

  raise_descriptor_limit();
  journal::Journal journal(find_places(own_environment()).state, workspace, journal::Journal::IfMissing::stay_empty);
  ProgressLine progress;
  const auto remark = [&](std::string_view line) {
    progress.clear();
    say(line);
  };
  journal::LocalClient user(journal, {output, remark, [&](size_t done, size_t all) { progress.show(done, all); }});
  return serve(request, journal, user);
}

}  // namespace sbx::cli
