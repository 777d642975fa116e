#include <algorithm>
#include <thread>

#include "base/path.h"
#include "journal/commands/undo_plan.h"

namespace sbx::journal {
namespace {

constexpr int not_undone = 1;  // an exit status
constexpr size_t most_named = 20;

// 0 if there is none.
uint64_t last_step_to_undo(const Journal& journal) {
  const std::vector<uint64_t> numbers = journal.numbers();
  UndoneSteps undone;
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    const Step step = journal.step(*number);
    if (undone.take(step) == 0 && !step.undoes) return step.number;
  }
  return 0;
}

class Undo {
 public:
  Undo(const Request& request, const Journal& journal, Client& client, Selection selection)
      : request_(request), journal_(journal), client_(client), selection_(std::move(selection)) {}

  int run() {
    if (is_running() || !may_do_what_is_named()) return not_undone;
    {
      Tree tree(selection_.roots);
      Contents contents = contents_in(tree);
      plan_ = plan_undo(selection_, request_, journal_, tree, contents);
    }
    if (!plan_.conflicts.empty() && !request_.force) {
      name_each(plan_.conflicts, " has changed since " + selection_.name());
      client_.say("nothing was undone; name the paths to undo after --, or add --force, which keeps what it replaces");
      return not_undone;
    }
    if (!may_do_the_rest()) return not_undone;
    request_.dry_run ? list_effects() : carry_out();
    tell_what_stays();
    return plan_.lost.empty() && failures_ == 0 ? 0 : not_undone;
  }

 private:
  [[nodiscard]] Contents contents_in(Tree& tree) const {
    return {journal_, tree, selection_.first(), [this](const std::string& path) { return client_.may_read(path); }};
  }

  bool is_running() {
    const auto running = std::ranges::find(selection_.steps, Progress::running, &Step::progress);
    if (running == selection_.steps.end() || request_.force) return false;
    client_.say("step " + std::to_string(running->number) + " is still running: " + running->command);
    client_.say("nothing was undone; end it, name another step, or add --force");
    return true;
  }

  bool may_do_what_is_named() {
    // Whether a hidden path was changed is not told even to one who names it.
    if (!request_.paths.empty()) {
      std::erase_if(selection_.by_path, [&](const auto& one) { return !client_.may_read(one.first); });
    }
    Strings barred;
    bool names_any = request_.paths.empty();
    for (const auto& [path, changes] : selection_.by_path) {
      if (!is_named(path, request_)) continue;
      names_any = true;
      if (!client_.may_read(path) || !client_.may_change(path, changes.front().before)) barred.push_back(path);
    }
    if (!names_any) client_.say("nothing was undone: " + selection_.name() + " kept nothing at those paths");
    return names_any && is_none_barred(barred);
  }

  // The plan can reach further, to the folders on the way and to what is in the way.
  bool may_do_the_rest() {
    Strings barred;
    for (const Change& effect : plan_.effects) {
      const bool is_checked = selection_.by_path.contains(effect.path) && is_named(effect.path, request_);
      if (!is_checked && !client_.may_change(effect.path, effect.after)) barred.push_back(effect.path);
    }
    return is_none_barred(barred);
  }

  bool is_none_barred(const Strings& barred) {
    if (barred.empty()) return true;
    name_each(barred, " is not this sandbox's to change");
    client_.say("nothing was undone; name the paths to undo after --, or undo it from outside the sandbox");
    return false;
  }

  void name_each(const Strings& paths, const std::string& remark) {
    for (size_t at = 0; at < std::min(paths.size(), most_named); ++at) client_.say(shown(paths[at]) + remark);
    if (paths.size() > most_named) client_.say("and " + std::to_string(paths.size() - most_named) + " more");
  }

  [[nodiscard]] std::string shown(const std::string& path) const {
    return client_.may_read(path) ? shown_path(path, journal_.workspace()) : "a hidden file";
  }

  void list_effects() {
    for (const auto& [path, present, wanted, began] : plan_.effects) {
      const char* verb = !wanted.exists() ? "remove  " : present.exists() ? "revert  " : "restore ";
      client_.print(verb + shown(path) + '\n');
    }
  }

  [[nodiscard]] std::string command_line() const {
    Strings words{"sbx", "undo"};
    if (request_.since) words.emplace_back("--since");
    words.push_back(std::to_string(selection_.first()));
    if (request_.force) words.emplace_back("--force");
    if (!request_.paths.empty()) words.emplace_back("--");
    for (const std::string& path : request_.paths) {
      words.push_back(path == journal_.workspace() ? "." : relative_path(path, journal_.workspace()));
    }
    return shell_line(words).substr(0, longest_command);
  }

  void carry_out() {
    Undone undone{selection_.first(), selection_.last()};
    Step step{.command = command_line(), .roots = selection_.roots, .undoes = undone};
    Tree tree;
    Contents contents = contents_in(tree);
    client_.begin_undo(step, plan_.actions.size());
    for (const Action& action : plan_.actions) {
      const Status done = perform(action, contents);
      if (done || ++failures_ > most_named) continue;
      client_.say("cannot put " + shown(action.path) + " back: " + error_text(done.error().code));
      // What it would go on to remove may be the only copy of what it could not move back.
      if (action.kind != Action::Kind::remove && plan_.held.contains(action.path)) break;
    }
    undone.wholly = request_.paths.empty() && failures_ == 0;
    step.undoes = undone;
    step.progress = failures_ == 0 ? Progress::finished : Progress::interrupted;
    tell_result(client_.end_undo(step));
  }

  Status perform(const Action& action, Contents& contents) {
    if (!action.needs_content()) return client_.perform(action, -1);
    if (const auto held = plan_.held.find(action.path); held != plan_.held.end()) {
      return client_.perform(action, held->second.get());
    }
    const std::optional<Contents::Found> found = contents.find(action.path, action.wanted, match_for(request_));
    return found ? client_.perform(action, found->file.get()) : Errno{ENODATA};
  }

  void tell_result(uint64_t number) {
    const std::string what =
        selection_.name() + (selection_.steps.size() == 1 ? " (" + selection_.steps.front().command + ')' : "");
    if (failures_ > 0) return client_.say(what + " is not wholly undone; remove the cause and run the undo again");
    if (plan_.effects.empty()) return client_.say("there was nothing to put back for " + what);
    const Counts counts = count_changes(plan_.effects);
    client_.say("undid " + what + ": " + std::to_string(counts.made) + " restored, " + std::to_string(counts.changed) +
                " reverted, " + std::to_string(counts.deleted) + " removed" +
                (number == 0 ? "" : "; to redo it: sbx undo " + std::to_string(number)));
  }

  void tell_what_stays() {
    name_each(plan_.lost, " cannot be brought back: it was not kept");
    name_each(plan_.crowded, " stays, since it holds other files too");
    Strings skipped;
    std::ranges::copy_if(selection_.skipped, std::back_inserter(skipped),
                         [&](const std::string& folder) { return is_named(folder, request_); });
    name_each(skipped, " stays as it is: it is a skipped folder");
  }

  const Request& request_;
  const Journal& journal_;
  Client& client_;
  Selection selection_;
  UndoPlan plan_;
  size_t failures_ = 0;
};

}  // namespace

int undo(const Request& request, const Journal& journal, Client& client) {
  // A sandbox could hold this for ever, and keep the user from undoing.
  Result<Fd> held = client.is_confined() ? Fd() : journal.hold_steps();
  for (int tries = 0; tries < 300 && held.failed_with(EWOULDBLOCK); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    held = journal.hold_steps();
  }
  if (held.failed_with(EWOULDBLOCK)) throw Failure("another sbx is undoing or removing steps here", "try again");
  const uint64_t usual = request.step || request.since ? 0 : last_step_to_undo(journal);
  if (usual == 0 && !request.step && !request.since) {
    client.say("there is nothing to undo in " + shell_quote(journal.workspace()));
    return not_undone;
  }
  return Undo(request, journal, client, select_steps(request, journal, usual)).run();
}

}  // namespace sbx::journal
