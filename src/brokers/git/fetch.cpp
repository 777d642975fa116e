#include "base/failure.h"
#include "brokers/git/packets.h"
#include "brokers/git/services.h"

namespace sbx::git {
namespace {

// A flush packet ends a request, and one that comes first ends the connection.
void post_requests(const Stream& client, const Stream& helper) {
  bool is_between_requests = true;
  for (std::string next = read_packet(client); !next.empty(); next = read_packet(client)) {
    if (std::exchange(is_between_requests, next == flush_packet) && next == flush_packet) return;
    helper.write(next);
  }
}

// The helper marks the end of each response, which a client with a lasting connection does not expect.
void relay_responses(const Stream& helper, const Stream& client) {
  for (std::string next = read_packet(helper); !next.empty(); next = read_packet(helper)) {
    if (next != response_end_packet) client.write(next);
  }
}

}  // namespace

// git-upload-pack changes nothing, whatever it is sent, so nothing here is judged.
void fetch(Connection server, const Session& session) {
  Session::Streams client = session.accept();
  session.log({});
  client.output.write(as_section(server.advertisement));
  in_background([from = std::move(client.input), to = std::move(server.to), is_http = server.is_http] {
    is_http ? post_requests(from, to) : from.copy_to(to);
  });
  server.is_http ? relay_responses(server.from, client.output) : server.from.copy_to(client.output);
  if (!server.program.finish(session.patience())) throw Failure("the connection has ended in an error");
}

}  // namespace sbx::git
