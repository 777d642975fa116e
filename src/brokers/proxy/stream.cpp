#include "brokers/proxy/stream.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>

#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/failure.h"

namespace sbx::proxy {
namespace {

using Descriptor = asio::posix::stream_descriptor;

// Apart from the coroutines, whose variables all live on the heap for as long as they wait.
int read_into(BIO* source, std::string& input) {
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): only what is read gets used
  const int size = ::BIO_read(source, buffer.data(), buffer.size());
  if (size > 0) input.append(buffer.data(), size);
  return size;
}

void clear_errors() {
  ::ERR_clear_error();
  errno = 0;
}

}  // namespace

// Shared with the timer's handler, which may run after the stream is gone.
struct Stream::Socket {
  Descriptor descriptor;
  asio::steady_timer deadline;
};

Stream::Stream(const Executor& executor)
    : socket_(new Socket{Descriptor(executor), asio::steady_timer(executor, Clock::time_point::max())}) {}

Executor Stream::executor() const { return socket_->descriptor.get_executor(); }

void Stream::adopt(Fd socket) {
  close();
  const int on = 1;
  ::setsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  socket_->descriptor.assign(socket.get());
  layers_.reset(::BIO_new_socket(socket.release(), BIO_NOCLOSE));
  socket_->descriptor.native_non_blocking(true);
  plain_ = true;
  input_.clear();
}

Task<> Stream::connect(const Destination& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  clear_errors();
  if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found) != 0) throw failure();
  const Owned<addrinfo, freeaddrinfo> peer(found);
  Fd socket(::socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!socket || (::connect(socket.get(), peer->ai_addr, peer->ai_addrlen) != 0 && errno != EINPROGRESS))
    throw failure();
  adopt(std::move(socket));
  while (::connect(descriptor(), peer->ai_addr, peer->ai_addrlen) != 0 && errno != EISCONN) {
    if (errno != EALREADY) throw failure();
    check_time();
    co_await wait(Direction::write);
  }
}

Task<> Stream::start_tls(Tls tls) {
  SSL* session = tls.get();
  Owned<BIO, BIO_free> layer(::BIO_new(::BIO_f_ssl()));
  if (!layer) throw failure();
  BIO_set_ssl(layer.get(), tls.release(), BIO_CLOSE);
  if (!input_.empty()) {
    // What was read already belongs to the handshake. The buffer takes no part in writing.
    Owned<BIO, BIO_free> buffer(::BIO_new(::BIO_f_buffer()));
    if (!buffer || BIO_set_buffer_read_data(buffer.get(), input_.data(), static_cast<long>(input_.size())) != 1)
      throw failure();
    input_.clear();
    BIO* below = top();
    layers_.reset(::BIO_push(layer.release(), ::BIO_push(buffer.release(), layers_.release())));
    ::BIO_up_ref(below);
    ::SSL_set0_wbio(session, below);
  } else {
    layers_.reset(::BIO_push(layer.release(), layers_.release()));
  }
  plain_ = false;
  for (clear_errors(); BIO_do_handshake(top()) != 1; clear_errors()) {
    if (const long verdict = ::SSL_get_verify_result(session); verdict != X509_V_OK) {
      throw Broken(*this, Broken::Cause::untrusted, ::X509_verify_cert_error_string(verdict));
    }
    if (!BIO_should_retry(top())) throw failure();
    check_time();
    co_await wait(blocked_direction());
  }
}

void Stream::finish_writing() {
  if (!layers_) return;
  if (!plain_) ::BIO_ssl_shutdown(top());
  ::shutdown(descriptor(), SHUT_WR);
}

void Stream::close() {
  if (layers_) {
    // Freeing a layer would tell the peer that all is well.
    SSL* session = nullptr;
    if (!plain_ && BIO_get_ssl(top(), &session) == 1) ::SSL_set_quiet_shutdown(session, 1);
    layers_.reset();
  }
  boost::system::error_code ignored;
  socket_->descriptor.close(ignored);
}

void Stream::expect_within(Milliseconds time) {
  socket_->deadline.expires_after(time);
  socket_->deadline.async_wait([weak = std::weak_ptr(socket_)](boost::system::error_code error) {
    if (const std::shared_ptr<Socket> socket = weak.lock(); socket && !error) socket->descriptor.cancel(error);
  });
}

void Stream::expect_whenever() { socket_->deadline.expires_at(Clock::time_point::max()); }

Stream::Progress Stream::read_now() {
  clear_errors();
  const int size = read_into(top(), input_);
  if (size > 0) return Progress::made;
  if (BIO_should_retry(top())) return Progress::blocked;
  if (size < 0) throw failure();
  return Progress::ended;
}

Task<bool> Stream::fill() {
  co_await take_turns();
  check_time();
  Progress progress = read_now();
  for (; progress == Progress::blocked; progress = read_now()) {
    check_time();
    input_.shrink_to_fit();
    co_await wait(blocked_direction());
  }
  co_return progress == Progress::made;
}

Task<> Stream::write(std::string_view bytes) {
  while (!bytes.empty()) {
    size_t written = 0;
    clear_errors();
    if (::BIO_write_ex(top(), bytes.data(), bytes.size(), &written) == 1) {
      bytes.remove_prefix(written);  // after a failure OpenSSL leaves any number there
      continue;
    }
    if (!BIO_should_retry(top())) throw failure();
    co_await wait(blocked_direction());
  }
}

bool Stream::is_idle() {
  try {
    return input_.empty() && read_now() == Progress::blocked;
  } catch (const Broken&) {
    return false;
  }
}

int Stream::descriptor() const { return socket_->descriptor.native_handle(); }

// May return early, as when the deadline passes. Callers try again, and look at the time.
Task<> Stream::wait(Direction direction) {
  boost::system::error_code early;
  co_await socket_->descriptor.async_wait(direction == Direction::read ? Descriptor::wait_read : Descriptor::wait_write,
                                          asio::redirect_error(asio::use_awaitable, early));
}

Task<> Stream::take_turns() const { co_await asio::post(executor(), asio::use_awaitable); }

Broken Stream::failure() const {
  const int code = errno;
  const char* reason = ::ERR_reason_error_string(::ERR_get_error());
  if (reason != nullptr) return {*this, Broken::Cause::lost, reason};
  return {*this, Broken::Cause::lost, code == 0 ? "the connection was closed" : error_text(code)};
}

Stream::Direction Stream::blocked_direction() const {
  return BIO_should_write(top()) ? Direction::write : Direction::read;
}

BIO* Stream::top() const {
  if (!layers_) throw Broken(*this, Broken::Cause::lost, "the connection was closed");
  return layers_.get();
}

void Stream::check_time() const {
  if (socket_->deadline.expiry() <= Clock::now()) throw Broken(*this, Broken::Cause::stalled, "it took too long");
}

}  // namespace sbx::proxy
