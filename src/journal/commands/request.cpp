#include "journal/commands/request.h"

namespace sbx::journal {

int serve(const Request& request, Journal& journal, Client& client) {
  journal.recover();
  switch (request.verb) {
    case Request::Verb::history: return show_history(request, journal, client);
    case Request::Verb::diff: return show_diff(request, journal, client);
    case Request::Verb::undo: return undo(request, journal, client);
  }
  throw Failure("the request is malformed");
}

}  // namespace sbx::journal
