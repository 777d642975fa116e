// What a client sends to the proxy.
#include "brokers/proxy/request.h"
#include "brokers/proxy/socks.h"
#include "target.h"

void sbx::fuzz(std::string_view input) {
  std::string bytes(input);
  if (proxy::socks::take_greeting(bytes)) proxy::socks::take_packet(bytes);

  bytes = input;
  proxy::Head onward;
  try {
    proxy::MessageParser parser(proxy::MessageParser::Expect::request);
    const std::optional<proxy::Head> head = parser.take_head(bytes);
    if (!head) return;
    const proxy::Target target = interpret(*head, std::nullopt);
    if (target.kind != proxy::Target::Kind::fetch) return;
    onward = onward_request(*head, target.url);
    parser.take_body(bytes);
  } catch (const proxy::Refusal&) {
    return;
  }
  std::string sent = onward.text();
  const std::optional<proxy::Head> arrived =
      proxy::MessageParser(proxy::MessageParser::Expect::request).take_head(sent);
  require(arrived && sent.empty() && arrived->count("Host") == 1, "the server reads one request, for one host");
}
