#include "brokers/git/session.h"

#include <poll.h>

#include <algorithm>

#include "base/files.h"
#include "brokers/git/packets.h"
#include "protocol/to_monitor.h"

namespace sbx::git {
namespace {

// git names the URL, login and all, when it lacks a password.
std::string without_logins(std::string text) {
  for (size_t start = text.find("://"); start != std::string::npos; start = text.find("://", start)) {
    start += 3;
    const size_t at = std::string_view(text).substr(start, text.find_first_of("/ \n", start) - start).rfind('@');
    if (at != std::string_view::npos) text.erase(start, at + 1);
  }
  return text;
}

}  // namespace

Request read_request(const std::string& body) {
  auto request = wire::decode<Request>(body);
  switch (request.service) {
    case Service::download_lfs:
    case Service::upload_lfs:
      if (request.object.size() != 64 || !is_object_id(request.object)) throw Failure("that is no LFS object's id");
      return request;
    case Service::look_up:
    case Service::fetch:
    case Service::push:
    case Service::sign_ssh:
    case Service::sign_openpgp: return request;
  }
  throw Failure("the request is malformed");
}

Session::Session(const Policy& policy, Channel client, Channel monitor)
    : policy_(policy),
      client_(std::move(client)),
      monitor_(std::move(monitor)),
      request_(read_request(receive(ToBroker::request, 0).body)),
      remarks_(require_memory_file({})),
      folder_(read_link(AT_FDCWD, "/proc/self/cwd").value_or({})) {
  if (folder_.empty()) throw Failure("the git broker cannot find its own folder");
}

Patience Session::patience(std::chrono::seconds more) const {
  return {client_.get(), Patience::Clock::now() + std::chrono::milliseconds(policy_.approval.timeout_ms) + more};
}

Message Session::receive(ToBroker kind, size_t descriptors) const {
  Patience{}.wait_for(client_.get(), POLLIN);
  std::optional<Message> message = client_.receive();
  if (!message || !message->is(kind) || message->descriptors.size() != descriptors) {
    throw Failure("the request is malformed");
  }
  return std::move(*message);
}

Session::Streams Session::accept() const {
  client_.send(ToClient::accepted);
  Message message = receive(ToBroker::streams, 2);
  // Through a socket or a terminal, a program outside could be made to do more than move bytes.
  for (const Fd& descriptor : message.descriptors) {
    const mode_t mode = stat_at(descriptor.get()).value_or({}).st_mode;
    if (!S_ISFIFO(mode) && !S_ISREG(mode)) throw Failure("the git broker takes only pipes and regular files");
  }
  return {Stream(std::move(message.descriptors[0]), without_deadline()),
          Stream(std::move(message.descriptors[1]), without_deadline())};
}

Stream Session::ask_for_commits(const Ancestry& ancestry) const {
  Pipe pipe;
  client_.send(ToClient::prove, wire::encode(ancestry), {pipe.to.get()});
  return Stream(std::move(pipe.from), without_deadline());
}

std::string Session::cleaned_remarks() const {
  constexpr size_t most = 16 << 10;
  std::string text(most, '\0');
  text.resize(std::max<ssize_t>(::pread(remarks_.get(), text.data(), most, 0), 0));
  if (text.size() == most) text.erase(text.rfind('\n') + 1);  // a login that is cut in two would not be found
  return without_logins(std::move(text));
}

void Session::succeed() const { client_.send(ToClient::done, cleaned_remarks()); }

void Session::fail(const std::string& reason) const {
  log({}, reason);
  client_.send(ToClient::failed, wire::encode(Problem{cleaned_remarks(), reason}));
}

void Session::log(Strings details, std::string problem) const {
  if (subject_.empty()) return;
  const Event event{request_.service, subject_, std::move(details), std::move(problem)};
  if (!monitor_.send(ToMonitor::git_event, wire::encode(event))) throw Failure("cannot reach the sandbox's monitor");
}

void Session::deny(const Denial& denial) const { monitor_.send(ToMonitor::denial, wire::encode(denial)); }

bool Session::is_approved(const PushQuestion& question) const {
  if (!monitor_.send(ToMonitor::push_question, wire::encode(question))) return false;
  without_deadline().wait_for(monitor_.get(), POLLIN);
  const std::optional<Message> answer = monitor_.receive();
  return answer && answer->is(ToBroker::answer) && wire::decode<bool>(answer->body);
}

}  // namespace sbx::git
