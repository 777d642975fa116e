#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "base/fd.h"
#include "brokers/proxy/task.h"
#include "brokers/proxy/tls.h"

namespace sbx::proxy {

class Stream;

// A connection failed, or took too long.
class Broken : public std::runtime_error {
 public:
  enum class Cause : uint8_t { lost, stalled, untrusted };
  Broken(const Stream& stream, Cause cause, const std::string& reason)
      : std::runtime_error(reason), stream_(&stream), cause_(cause) {}
  [[nodiscard]] bool is_of(const Stream& stream) const { return stream_ == &stream; }
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  const Stream* stream_;
  Cause cause_;
};

// A TCP connection under any number of layers of TLS. One task may read it while another writes.
// OpenSSL works on the socket itself, so an idle connection holds no buffers.
class Stream {
 public:
  explicit Stream(const Executor& executor);

  [[nodiscard]] Executor executor() const;

  void adopt(Fd socket);
  Task<> connect(const Destination& address);
  Task<> start_tls(Tls tls);
  void finish_writing();
  void close();

  // Past this time a connect, a handshake or a read throws, also one that waits already. Writes wait as long as it
  // takes.
  void expect_within(Milliseconds time);
  void expect_whenever();

  std::string& input() { return input_; }  // read, and not yet used
  Task<bool> fill();                       // adds to the input; false at the end
  Task<> write(std::string_view bytes);

  // Open, and with nothing to read: fit for another request.
  [[nodiscard]] bool is_idle();

  // For splice, which goes round the TLS layers and the input.
  enum class Direction : uint8_t { read, write };
  [[nodiscard]] bool is_plain() const { return plain_; }
  [[nodiscard]] int descriptor() const;
  Task<> wait(Direction direction);
  [[nodiscard]] Task<> take_turns() const;  // lets the other connections run
  [[nodiscard]] Broken failure() const;     // from OpenSSL's errors and errno

 private:
  struct Socket;

  enum class Progress : uint8_t { made, blocked, ended };
  Progress read_now();
  [[nodiscard]] Direction blocked_direction() const;
  [[nodiscard]] BIO* top() const;
  void check_time() const;

  std::shared_ptr<Socket> socket_;
  Owned<BIO, BIO_free_all> layers_;
  bool plain_ = true;
  std::string input_;
};

}  // namespace sbx::proxy
