#pragma once

#include <vector>

#include "base/result.h"
#include "brokers/proxy/secrets.h"
#include "brokers/proxy/stream.h"

// Moves bytes between two connections. Memory does not grow with how many there are.
namespace sbx::proxy {

// A tunnel borrows a pipe only while it has bytes in flight.
struct Pipe {
  Fd out, in;
  std::shared_ptr<Done> share;
};
struct SparePipes {
  std::vector<Pipe> spare;
  std::shared_ptr<Done> shares = std::make_shared<Done>();  // counts the pipes there are
};

// Passes bytes both ways, untouched, until both sides have finished or one fails.
Task<> tunnel(Stream& one, Stream& other, SparePipes& pipes);

// Waits until either has something to say, or has finished.
Task<> await_first_word(Stream& one, Stream& other);

// One request and its response. The two bodies flow at the same time, so a server may answer early, or as it reads.
class Exchange {
 public:
  enum class Outcome : uint8_t { keep_both, keep_client, close, upgraded };

  struct Client {
    Stream* stream;
    MessageParser* parser;  // has given the head
    const Head* head;
  };

  Exchange(Client client, Stream& server, Dispatch& dispatch, Milliseconds stall)
      : client_(client), server_(&server), dispatch_(&dispatch), stall_(stall) {}

  Task<Outcome> run();

  // If so, a failure can only be shown by closing the connection.
  [[nodiscard]] bool has_answered() const { return answered_; }

 private:
  Task<> upload();
  Task<> send_request();
  Task<> download();
  Task<> send_response();
  Task<> send_response_body(MessageParser& parser, Framing from, Framing to);
  Task<bool> hear_server();
  Task<bool> server_pauses();
  Head onward_response(Head response);

  Client client_;
  Stream* server_;
  Dispatch* dispatch_;
  Milliseconds stall_;
  Outcome outcome_ = Outcome::close;
  bool request_read_ = false;
  bool request_sent_ = false;
  bool client_finished_ = false;
  bool answered_ = false;
  bool over_ = false;  // one direction has ended the other, whose errors then mean nothing
};

}  // namespace sbx::proxy
