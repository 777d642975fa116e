#include <map>

#include "base/files.h"
#include "brokers/git/packets.h"
#include "brokers/git/push_judge.h"
#include "brokers/git/services.h"

namespace sbx::git {
namespace {

// Else a git that signs its pushes where it can would try to.
void hide_push_certificates(Strings& advertisement) {
  if (advertisement.empty()) return;
  std::string& first = advertisement.front();
  const size_t start = first.find(" push-cert=");
  if (start != std::string::npos) first.erase(start, first.find(' ', start + 1) - start);
}

// A server compares the old value too, but not every one does for every kind of update.
void require_advertised_values(const PushRequest& request, const Strings& advertisement) {
  std::map<std::string_view, std::string_view> ids;
  size_t id_size = 0;
  for (const std::string_view line : advertisement) {
    const std::vector<std::string_view> words = split(line.substr(0, line.find('\0')), ' ');
    if (words.size() != 2 || !is_object_id(words[0])) continue;
    ids[words[1]] = words[0];
    id_size = words[0].size();
  }
  for (const Update& update : request.updates) {
    const auto known = ids.find(update.reference);
    if (update.old_id.size() != id_size || (known == ids.end() ? !update.creates() : known->second != update.old_id)) {
      throw Failure("the push does not start from what the server has for " + update.reference);
    }
  }
}

// The HTTP helper takes the request's body in packets. One flush packet ends the body, and a second says that no
// further request comes.
void send_to_server(const Stream& server, bool is_http, const std::string& head, const Stream* pack) {
  const auto send = [&](std::string_view bytes) {
    if (!is_http) return server.write(bytes);
    for (size_t at = 0; at < bytes.size(); at += largest_payload)
      server.write(packet(bytes.substr(at, largest_payload)));
  };
  send(head);
  std::string buffer(largest_payload, '\0');
  while (const size_t count = pack == nullptr ? 0 : pack->read_some(buffer)) send({buffer.data(), count});
  if (is_http) server.write(std::string(flush_packet) += flush_packet);
}

// git reads the answer only once it has written its pack.
void refuse(const PushRequest& request, const Strings& reasons, const Session::Streams& client) {
  Result<Fd> null = open_at(AT_FDCWD, "/dev/null", O_WRONLY);
  if (request.has_pack() && null) client.input.copy_to(Stream(std::move(*null)));
  client.output.write(request.refusal(reasons));
}

// With no update, so that the server does not complain of a broken connection.
void take_leave(Connection& server, const Session& session) {
  server.to.write(flush_packet);
  server.to.close();
  std::ignore = server.program.finish(session.patience());
}

}  // namespace

void push(Connection server, const GitAddress& remote, const Session& session, const UserSetup& user) {
  Session::Streams client = session.accept();
  hide_push_certificates(server.advertisement);
  client.output.write(as_section(server.advertisement));
  const PushRequest request = read_push_request(client.input);
  if (request.updates.empty()) return take_leave(server, session);
  require_advertised_values(request, server.advertisement);

  const Judgement judgement = judge(request, remote, session, user);
  session.log(judgement.details, judgement.reasons.empty() ? "" : "refused");
  if (!judgement.reasons.empty()) return refuse(request, judgement.reasons, client);

  // Nothing but a pack may follow, whatever a server would make of other bytes.
  constexpr std::string_view pack_mark = "PACK";
  std::string head = request.text();
  if (request.has_pack() && client.input.read_exactly(pack_mark.size()) != pack_mark) throw Failure("no pack came");
  if (request.has_pack()) head += pack_mark;
  in_background([from = std::move(client.input), to = std::move(server.to), is_http = server.is_http,
                 head = std::move(head),
                 has_pack = request.has_pack()] { send_to_server(to, is_http, head, has_pack ? &from : nullptr); });
  server.from.copy_to(client.output);
  if (!server.program.finish(session.patience())) throw Failure("the connection has ended in an error");
}

}  // namespace sbx::git
