#include "brokers/proxy/relay.h"

#include <fcntl.h>

#include <array>

namespace sbx::proxy {
namespace {

constexpr int pipe_size = 1 << 20;
constexpr size_t few_pipes = 4;
constexpr unsigned switching_protocols = 101;
constexpr unsigned first_final_status = 200;
constexpr unsigned proxy_login_required = 407;

Pipe borrow(SparePipes& pipes) {
  if (!pipes.spare.empty()) {
    Pipe spare = std::move(pipes.spare.back());
    pipes.spare.pop_back();
    return spare;
  }
  std::array<int, 2> ends{};
  check(::pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK), "make a pipe");
  // Only a few are large: all of a user's pipes draw on one allowance.
  if (std::cmp_less_equal(pipes.shares.use_count(), few_pipes)) ::fcntl(ends[0], F_SETPIPE_SZ, pipe_size);
  return {Fd(ends[0]), Fd(ends[1]), pipes.shares};
}

// The bytes never leave the kernel.
Task<> splice_all(Stream& from, Stream& to, SparePipes& pipes) {
  for (ssize_t size = -1; size != 0;) {
    Pipe pipe = borrow(pipes);
    size = ::splice(from.descriptor(), nullptr, pipe.in.get(), nullptr, pipe_size, SPLICE_F_NONBLOCK);
    if (size < 0 && errno != EAGAIN) throw from.failure();
    for (ssize_t left = size; left > 0;) {
      const ssize_t moved = ::splice(pipe.out.get(), nullptr, to.descriptor(), nullptr, left, SPLICE_F_NONBLOCK);
      if (moved < 0 && errno != EAGAIN) throw to.failure();
      left -= std::max<ssize_t>(moved, 0);
      if (left > 0) co_await to.wait(Stream::Direction::write);
    }
    if (pipes.spare.size() < few_pipes) pipes.spare.push_back(std::move(pipe));
    pipe = Pipe();
    if (size != 0) co_await from.wait(Stream::Direction::read);
  }
}

Task<> pass_one_way(Stream& from, Stream& to, SparePipes& pipes) {
  try {
    for (bool more = true; more;) {
      co_await to.write(from.input());
      from.input().clear();
      if (from.is_plain() && to.is_plain()) {
        co_await splice_all(from, to, pipes);
        break;
      }
      more = co_await from.fill();
    }
    to.finish_writing();
  } catch (const Broken& broken) {
    // A peer that has stopped reading may have said why, and the other direction delivers that before it ends.
    if (broken.is_of(to)) co_return;
    from.close();
    to.close();
  }
}

Task<> listen_to(Stream& stream, Stream& other) {
  try {
    if (stream.input().empty()) co_await stream.fill();
  } catch (const Broken&) {  // NOLINT(*-empty-catch): the other spoke first, or the next read fails likewise
  }
  other.expect_within(Milliseconds(0));
}

}  // namespace

Task<> tunnel(Stream& one, Stream& other, SparePipes& pipes) {
  one.expect_whenever();
  other.expect_whenever();
  co_await together(one.executor(), pass_one_way(one, other, pipes), pass_one_way(other, one, pipes));
}

Task<> await_first_word(Stream& one, Stream& other) {
  one.expect_whenever();
  other.expect_whenever();
  co_await together(one.executor(), listen_to(one, other), listen_to(other, one));
}

Task<Exchange::Outcome> Exchange::run() {
  server_->expect_whenever();
  request_read_ = client_.parser->done();
  co_await together(server_->executor(), upload(), download());
  if (outcome_ == Outcome::keep_both && !request_sent_) outcome_ = Outcome::keep_client;
  co_return outcome_;
}

Task<> Exchange::upload() {
  Stream& client = *client_.stream;
  try {
    co_await send_request();
    if (over_ || !client.input().empty()) co_return;
    // A client that stops sending has usually left. Then a silent server is not waited for without end.
    client.expect_whenever();
    client_finished_ = !co_await client.fill();
    if (client_finished_ && !over_) server_->expect_within(stall_);
  } catch (const std::exception& error) {
    const auto* broken = dynamic_cast<const Broken*>(&error);
    if (over_ || (broken != nullptr && broken->is_of(*server_))) co_return;  // its response may say why
    over_ = true;
    server_->close();
    throw;
  }
}

Task<> Exchange::send_request() {
  Stream& client = *client_.stream;
  std::string bytes = dispatch_->head.text();
  while (!over_) {
    std::string piece = client_.parser->take_body(client.input());
    request_read_ = client_.parser->done();
    bytes += frame(dispatch_->head.framing, dispatch_->body.pass(std::move(piece), request_read_), request_read_);
    co_await server_->write(bytes);
    std::string().swap(bytes);
    request_sent_ = request_read_;
    if (request_sent_ || over_) break;
    client.expect_within(stall_);
    const bool more = co_await client.fill();
    if (!more) throw Refusal(Code::bad_request, "the request ends before its body does");
  }
}

Task<> Exchange::download() {
  std::exception_ptr error;
  try {
    co_await send_response();
  } catch (const std::exception&) {
    if (!over_) error = std::current_exception();
  }
  over_ = true;
  client_.stream->expect_within(Milliseconds(0));
  if (!request_sent_) server_->close();
  if (error) std::rethrow_exception(error);
}

Task<> Exchange::send_response() {
  using Expect = MessageParser::Expect;
  for (bool is_final = false; !is_final;) {
    MessageParser parser(client_.head->method == "HEAD" ? Expect::response_without_body : Expect::response);
    std::optional<Head> response = parser.take_head(server_->input());
    for (; !response; response = parser.take_head(server_->input())) {
      const bool more = co_await hear_server();
      if (!more) throw Broken(*server_, Broken::Cause::lost, "it closed the connection without a response");
    }
    is_final = response->status >= first_final_status || response->status == switching_protocols;
    if (!is_final && client_.head->is_old) continue;
    const Framing from = response->framing;
    response = onward_response(std::move(*response));
    const std::string text = dispatch_->reply.pass(response->text(), true);
    answered_ = is_final;
    co_await client_.stream->write(text);
    if (from != Framing::none) co_await send_response_body(parser, from, response->framing);
  }
}

// Also settles what becomes of the two connections.
Head Exchange::onward_response(Head response) {
  if (response.status == proxy_login_required) {
    throw Refusal(Code::bad_gateway, "the proxy outside the sandbox did not accept the login");
  }
  const std::string protocol = response.value("upgrade");
  response.remove_hop_fields();
  if (dispatch_->drops_cookies) response.remove("set-cookie");
  if (response.status == switching_protocols) {
    if (!dispatch_->head.upgrade) throw Refusal(Code::bad_gateway, "the server switched protocols unasked");
    response.set("Connection", "Upgrade");
    response.set("Upgrade", protocol);
    outcome_ = Outcome::upgraded;
  } else if (response.status >= first_final_status) {
    if (response.framing == Framing::chunks || response.framing == Framing::until_close) {
      response.framing = client_.head->is_old ? Framing::until_close : Framing::chunks;
    }
    if (client_.head->keep_alive && !client_.head->is_old && request_read_) {
      outcome_ = response.keep_alive ? Outcome::keep_both : Outcome::keep_client;
    } else {
      response.set("Connection", "close");
    }
  }
  return response;
}

Task<> Exchange::send_response_body(MessageParser& parser, Framing from, Framing to) {
  for (bool closed = false, paused = false;;) {
    std::string bytes = parser.take_body(server_->input());
    const bool last = parser.done() || closed;
    bytes = frame(to, dispatch_->reply.pass(std::move(bytes), last || paused), last);
    co_await client_.stream->write(bytes);
    std::string().swap(bytes);
    if (last) break;
    if (dispatch_->reply.holds_back()) {
      paused = co_await server_pauses();
      continue;
    }
    paused = false;
    closed = !co_await hear_server();
    if (closed && from != Framing::until_close)
      throw Broken(*server_, Broken::Cause::lost, "the response is cut short");
  }
}

Task<bool> Exchange::hear_server() {
  if (client_finished_) server_->expect_within(stall_);
  return server_->fill();
}

// What is held back for the sake of a secret must not stay so while a streaming server rests.
Task<bool> Exchange::server_pauses() {
  constexpr Milliseconds pause(200);
  bool more = false;
  server_->expect_within(pause);
  try {
    more = co_await server_->fill();
  } catch (const Broken& broken) {
    if (broken.cause() != Broken::Cause::stalled) throw;
  }
  server_->expect_whenever();
  co_return !more;
}

}  // namespace sbx::proxy
