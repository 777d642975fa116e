#include "monitor/journal_requests.h"

#include <algorithm>
#include <map>

#include "base/processes.h"
#include "journal/commands/local_client.h"
#include "journal/store/contents.h"
#include "protocol/requests.h"
#include "rules/decide.h"
#include "rules/undo_scope.h"

namespace sbx {
namespace {

class ConfinedClient : public journal::Client {
 public:
  ConfinedClient(const Policy& policy, journal::Journal& journal, const Channel& channel)
      : journal_(journal), channel_(channel), tree_(policy.files), disk_(policy.places.state) {}

  void print(std::string_view text) override {
    for (size_t start = 0; start < text.size(); start += Channel::largest_body) {
      send(JournalReply::output, text.substr(start, Channel::largest_body));
    }
  }

  void say(std::string_view line) override { send(JournalReply::remark, line.substr(0, Channel::largest_body)); }

  [[nodiscard]] bool may_read(const std::string& path) const override { return allows(Operation::read, path); }

  // Only so that an undo is refused whole. The supervisor decides each action again.
  [[nodiscard]] bool may_change(const std::string& path, const journal::State& wanted) const override {
    return allows(!wanted.exists()     ? Operation::remove
                  : wanted.is_folder() ? Operation::change
                  : wanted.is_file()   ? Operation::replace
                                       : Operation::plant,
                  path) ||
           (wanted.is_file() && allows(Operation::rewrite, path));
  }

  [[nodiscard]] bool is_confined() const override { return true; }

  void begin_undo(const journal::Step& step, size_t actions) override {
    const std::vector<uint64_t> numbers = journal_.numbers();
    last_before_ = numbers.empty() ? 0 : numbers.back();
    send(JournalReply::begin_undo, wire::encode(UndoBeginning{step.roots, actions}));
  }

  Status perform(const journal::Action& action, int content) override {
    if (action.kind == journal::Action::Kind::move) wanted_[action.source] = {};
    wanted_[action.path] = action.wanted;
    send(JournalReply::action, wire::encode(action), content >= 0 ? std::vector{content} : std::vector<int>());
    const int error = answer<int>();
    return error == 0 ? Status(Done{}) : Errno{error};
  }

  // The supervisor has recorded the actions as it would any changes. That step counts as an undo if it is one.
  uint64_t end_undo(const journal::Step& undo) override {
    send(JournalReply::end_undo, undo.command);
    const auto number = answer<uint64_t>();
    if (wanted_.empty()) {
      journal::LocalClient local(journal_, {});
      local.begin_undo(undo, 0);
      return local.end_undo(undo);
    }
    std::optional<journal::Step> step = number > last_before_ ? journal_.intact_step(number) : std::nullopt;
    if (!step || step->progress != journal::Progress::finished || step->undoes) return 0;
    const journal::Changes changes = journal_.changes(*step);
    const auto is_planned = [&](const journal::Change& change) { return wanted_.contains(change.path); };
    if (!std::ranges::all_of(changes.entries, is_planned)) return number;
    journal::Undone undone = undo.undoes.value_or(journal::Undone{});
    undone.wholly = undone.wholly && has_all_been_done(undone.first);
    step->undoes = undone;
    step->progress = undo.progress;
    journal_.rewrite(*step, changes);
    return number;
  }

 private:
  [[nodiscard]] bool allows(Operation operation, const std::string& path) const {
    return decide(operation, tree_.match(path, disk_, operation)) == Verdict::allowed;
  }

  [[nodiscard]] bool has_all_been_done(uint64_t first_step) const {
    journal::Tree tree;
    journal::Contents contents(journal_, tree, first_step, [this](const std::string& path) { return may_read(path); });
    return std::ranges::all_of(wanted_, [&](const auto& one) {
      const Result<journal::State> present = tree.state(one.first);
      return present && contents.same(one.first, one.second, *present);
    });
  }

  void send(JournalReply kind, std::string_view body, const std::vector<int>& descriptors = {}) const {
    if (!channel_.send(kind, body, descriptors)) throw Failure("the command that asked has gone");
  }

  template <class T>
  [[nodiscard]] T answer() const {
    const std::optional<Message> message = channel_.receive();
    if (!message) throw Failure("the command that asked has gone");
    return wire::decode<T>(message->body);
  }

  journal::Journal& journal_;
  const Channel& channel_;
  FileTree tree_;
  PathDisk disk_;
  uint64_t last_before_ = 0;
  std::map<std::string, journal::State> wanted_;
};

}  // namespace

void serve_journal_request(const Policy& policy, const std::string& body, const Channel& client) {
  ::fcntl(client.get(), F_SETFL, 0);
  raise_descriptor_limit();
  try {
    const auto request = wire::decode<journal::Request>(body);
    if (request.verb == journal::Request::Verb::undo && recorded_roots(policy).empty()) {
      throw Failure("this sandbox cannot undo: it can change nothing, or keeps nothing of what it changes");
    }
    journal::Journal journal(policy.places.state, policy.files.workspace, journal::Journal::IfMissing::stay_empty);
    ConfinedClient confined(policy, journal, client);
    client.send(JournalReply::finished, wire::encode(journal::serve(request, journal, confined)));
  } catch (const Failure& failure) {
    client.send(JournalReply::failed, failure.what());
  }
}

}  // namespace sbx
