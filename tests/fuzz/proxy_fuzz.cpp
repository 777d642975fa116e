// What a client sends to the proxy.
#include "proxy/request.h"
#include "proxy/socks.h"
#include "target.h"

void sbx::fuzz(std::string_view input) {
  using namespace proxy;
  std::string bytes(input);
  if (socks::take_greeting(bytes)) socks::take_packet(bytes);

  bytes = input;
  Head onward;
  try {
    MessageParser parser(MessageParser::Expect::request);
    const std::optional<Head> head = parser.take_head(bytes);
    if (!head) return;
    const Order order = interpret(*head, std::nullopt);
    if (order.kind != Order::Kind::fetch) return;
    onward = onward_request(*head, order.url);
    parser.take_body(bytes);
  } catch (const Refusal&) {
    return;
  }
  std::string sent = onward.text();
  const std::optional<Head> arrived = MessageParser(MessageParser::Expect::request).take_head(sent);
  require(arrived && sent.empty() && arrived->count("Host") == 1, "the server reads one request, for one host");
}
