#pragma once

#include <sys/socket.h>

#include "monitor/messages.h"
#include "policy_fixture.h"

namespace sbx {

// The default policy, under which `w` can be written, `out` can be read and `home` is closed.
class MessageFixture : public PolicyFixture {
 protected:
  void SetUp() override {
    PolicyFixture::SetUp();
    policy = load();
  }

  template <class... Descriptors>
  static Message message_of(ToMonitor kind, std::string body = {}, Descriptors... descriptors) {
    Message message{static_cast<uint8_t>(kind), std::move(body)};
    (message.descriptors.push_back(std::move(descriptors)), ...);
    return message;
  }
  static Fd socket_of(int type = SOCK_SEQPACKET) { return Fd(::socket(AF_UNIX, type | SOCK_CLOEXEC, 0)); }
  [[nodiscard]] Fd entry(const std::string& path) const {
    return Fd(check(::open(at(path).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC), "open " + path));
  }

  // Throws unless the monitor takes it for a T.
  template <class T>
  [[nodiscard]] T taken_as(Message message, Origin origin = Origin::supervisor) const {
    return std::get<T>(check_message(std::move(message), origin, policy));
  }
  [[nodiscard]] bool is_ignored(Message message) const {
    return std::holds_alternative<checked::Void>(check_message(std::move(message), Origin::supervisor, policy));
  }
  [[nodiscard]] std::string refusal_to(Message message, Origin origin = Origin::supervisor) const {
    return refusal_of([&] { check_message(std::move(message), origin, policy); });
  }

  Policy policy;
};

}  // namespace sbx
