#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.h"

namespace sbx {

struct Message {
  uint8_t kind = 0;
  std::string body;
  std::vector<Fd> descriptors;

  template <class Kind>
  [[nodiscard]] bool is(Kind wanted) const {
    return kind == static_cast<uint8_t>(wanted);
  }
};

// One end of a Unix SEQPACKET pair. A packet is one byte of kind and then the body. Threads may share an end.
class Channel {
 public:
  static constexpr size_t largest_body = 65536;  // anything larger travels as a memory_file
  static constexpr size_t most_descriptors = 8;

  Channel() = default;
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}
  static std::pair<Channel, Channel> make_pair();

  // False if the other end is gone or the body is too large.
  template <class Kind>
  bool send(Kind kind, std::string_view body = {},
            const std::vector<int>& descriptors = {}) const {  // NOLINT(*-nodiscard)
    return send_packet(static_cast<uint8_t>(kind), body, descriptors);
  }

  // Waits for a message. Nothing if the other end is gone or sent more than fits.
  [[nodiscard]] std::optional<Message> receive() const;

  [[nodiscard]] int get() const { return socket_.get(); }
  explicit operator bool() const { return static_cast<bool>(socket_); }
  Fd release() { return std::move(socket_); }
  void close() { socket_.reset(); }

 private:
  [[nodiscard]] bool send_packet(uint8_t kind, std::string_view body, const std::vector<int>& descriptors) const;

  Fd socket_;
};

}  // namespace sbx
