#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "base/wire.h"
#include "journal/commands/actions.h"
#include "journal/store/journal.h"

// `sbx history`, `sbx diff` and `sbx undo`. Outside a sandbox they run in the user's own process. For a command inside,
// they run in a helper of the monitor, which passes on only text and actions.
namespace sbx::journal {

struct Request {
  enum class Verb : uint8_t { history, diff, undo };
  Verb verb = Verb::history;
  std::optional<uint64_t> step, since;
  Strings paths;  // absolute; none means all
  bool json = false, stat = false, dry_run = false, force = false;
  bool for_terminal = false, in_colour = false;
  SBX_WIRE(verb, step, since, paths, json, stat, dry_run, force, for_terminal, in_colour)
};

// Whoever has made a request.
class Client {
 public:
  Client() = default;
  Client(const Client&) = delete;
  Client(Client&&) = delete;
  Client& operator=(const Client&) = delete;
  Client& operator=(Client&&) = delete;
  virtual ~Client() = default;

  virtual void print(std::string_view text) = 0;
  virtual void say(std::string_view line) = 0;
  [[nodiscard]] virtual bool may_read(const std::string& path) const = 0;
  // Whether it could put that in place of what is there.
  [[nodiscard]] virtual bool may_change(const std::string& path, const State& wanted) const = 0;
  [[nodiscard]] virtual bool is_confined() const = 0;

  // An undo. `step` has the command, the roots and what it undoes. All that is done until the end becomes that step.
  virtual void begin_undo(const Step& step, size_t actions) = 0;
  virtual Status perform(const Action& action, int content) = 0;
  // Returns the step's number, or 0 if there is none.
  virtual uint64_t end_undo(const Step& step) = 0;
};

// Returns the exit status. Throws Failure.
int serve(const Request& request, Journal& journal, Client& client);

int show_history(const Request& request, const Journal& journal, Client& client);
int show_diff(const Request& request, const Journal& journal, Client& client);
int undo(const Request& request, const Journal& journal, Client& client);

}  // namespace sbx::journal
