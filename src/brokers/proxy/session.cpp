#include "brokers/proxy/session.h"

#include <algorithm>

#include "brokers/proxy/parent_proxy.h"
#include "brokers/proxy/registries.h"
#include "brokers/proxy/request.h"
#include "brokers/proxy/socks.h"

namespace sbx::proxy {
namespace {

using Chooser = Dialer::Chooser;
using Outcome = Exchange::Outcome;

class Session {
 public:
  Session(const Executor& executor, Services& services, Fd connection)
      : services_(&services), limits_(services.settings->limits), client_(executor), server_(executor) {
    client_.adopt(std::move(connection));
  }

  Task<> run(uint16_t port) {
    std::string last_words;
    try {
      if (port != NetworkPolicy::proxy_port) co_await serve_forward(port);
      if (port == NetworkPolicy::proxy_port) co_await serve_proxy();
    } catch (const Refusal& refusal) {
      last_words = words_for(refusal);
    } catch (const Broken& broken) {
      if (broken.cause() != Broken::Cause::stalled) co_return;
      last_words = words_for(Refusal(Code::request_timeout, "the request took too long to arrive"));
    } catch (const std::exception& error) {
      last_words = words_for(Refusal(Code::unavailable, error.what()));
    }
    server_.close();
    co_await take_leave(last_words);
  }

 private:
  // How the client can be told of a failure.
  enum class Language : uint8_t { none, http, socks };

  // Where the connection to a server leads.
  struct Link {
    Url url;
    Chooser chooser;
    std::optional<Url> parent;
    bool secured = false;
    bool used = false;
  };

  [[nodiscard]] std::string words_for(const Refusal& refusal) const {
    if (language_ == Language::http) return refusal_text(refusal);
    if (language_ == Language::none) return {};
    return socks::reply(refusal.code() == Code::forbidden ? socks::Reply::forbidden : socks::Reply::unreachable);
  }

  // Closing with input unread would reset the connection, and the client might lose the last words.
  Task<> take_leave(const std::string& last_words) {
    constexpr Milliseconds linger(2000);
    co_await client_.write(last_words);
    client_.finish_writing();
    client_.expect_within(linger);
    for (bool more = true; more; client_.input().clear()) more = co_await client_.fill();
  }

  Task<> hear_client() {
    const bool more = co_await client_.fill();
    if (!more) throw Refusal(Code::bad_request, "the request is cut short");
  }

  Task<> serve_forward(uint16_t port) {
    const std::vector<Forward>& forwards = services_->settings->network.forwards;
    const auto forward = std::ranges::find(forwards, port, &Forward::port);
    if (forward == forwards.end()) co_return;
    const std::optional<Destination> destination = parse_destination(forward->host, port);
    if (!destination) co_return;
    co_await open_tunnel(*destination, Chooser::forward);
    co_await tunnel(client_, server_, services_->pipes);
  }

  Task<> serve_proxy() {
    language_ = Language::http;
    client_.expect_within(Milliseconds(limits_.greeting_ms));
    const bool speaks = co_await client_.fill();
    if (!speaks) co_return;
    std::optional<Destination> destination;
    if (client_.input().front() == socks::version) {
      destination = co_await serve_socks();
    } else {
      destination = co_await serve_requests();
    }
    if (destination) co_await serve_tunnel(*destination);
  }

  // This and serve_requests return the host of a tunnel, once they have opened one.
  Task<std::optional<Destination>> serve_socks() {
    language_ = Language::none;
    std::optional<socks::Method> method = socks::take_greeting(client_.input());
    for (; !method; method = socks::take_greeting(client_.input())) co_await hear_client();
    std::string reply = socks::choice(*method);
    co_await client_.write(reply);
    if (*method == socks::Method::none) co_return std::nullopt;

    std::optional<socks::Packet> request = socks::take_packet(client_.input());
    for (; !request; request = socks::take_packet(client_.input())) co_await hear_client();
    socks::Reply code = request->destination ? socks::Reply::granted : socks::Reply::bad_address;
    if (request->code != socks::connect_command) code = socks::Reply::bad_command;
    language_ = Language::socks;
    if (code == socks::Reply::granted) co_await open_tunnel(*request->destination, Chooser::command);
    reply = socks::reply(code);
    co_await client_.write(reply);
    if (code != socks::Reply::granted) co_return std::nullopt;
    co_return request->destination;
  }

  Task<std::optional<Destination>> serve_requests() {
    for (bool more = true; more;) {
      // Silence between requests is no error, and an answer to it could pass for the next response.
      language_ = Language::none;
      client_.expect_within(Milliseconds(limits_.idle_ms));
      if (client_.input().empty()) more = co_await client_.fill();
      if (!more) break;

      language_ = Language::http;
      client_.expect_within(Milliseconds(limits_.greeting_ms));
      MessageParser parser(MessageParser::Expect::request);
      std::optional<Head> head = parser.take_head(client_.input());
      for (; !head; head = parser.take_head(client_.input())) co_await hear_client();
      const Target target = interpret(*head, opened_);
      if (target.kind == Target::Kind::tunnel) {
        co_await open_tunnel(target.url.destination, Chooser::command);
        co_await client_.write("HTTP/1.1 200 Connection established\r\n\r\n");
        co_return target.url.destination;
      }
      more = co_await serve_request(parser, *head, target);
    }
    co_return std::nullopt;
  }

  Task<> open_tunnel(const Destination& destination, Chooser chooser) {
    Url url;
    url.destination = destination;
    co_await services_->dialer->open(server_, url, chooser);
  }

  // Only TLS toward a secret's host or a registry is opened. Anything else passes untouched, so a stand-in in it stays
  // one.
  Task<> serve_tunnel(const Destination& destination) {
    constexpr char tls_handshake = 22;
    language_ = Language::none;
    const Settings& settings = *services_->settings;
    const bool only_downloads = decide_host(settings.network, destination).only_downloads;
    const bool opens =
        only_downloads || has_secret_for(settings.network, destination) || has_login_for(settings, destination);
    if (opens) co_await await_first_word(client_, server_);
    if (!opens || !client_.input().starts_with(tls_handshake) || !server_.input().empty()) {
      if (only_downloads && client_.input().empty() && server_.input().empty()) co_return;
      if (only_downloads) throw services_->dialer->refuse(Code::forbidden, deny_tunnel(settings.network, destination));
      co_await tunnel(client_, server_, services_->pipes);
      co_return;
    }
    client_.expect_within(Milliseconds(limits_.greeting_ms));
    co_await client_.start_tls(services_->authority->server_for(destination));
    opened_ = destination;
    link_ = Link{.url = {.scheme = "https", .destination = destination}, .chooser = Chooser::command};
    co_await serve_requests();
  }

  Task<> reach(const Url& url, Chooser chooser) {
    const bool fits = link_ && link_->url.scheme == url.scheme && link_->url.destination == url.destination &&
                      link_->chooser == chooser;
    if (!fits || !server_.is_idle()) {
      link_ = Link{url, chooser};
      link_->parent = co_await services_->dialer->open(server_, url, chooser);
    }
    if (url.is_secure() && !link_->secured) co_await services_->dialer->secure(server_, url.destination);
    link_->secured = url.is_secure();
  }

  // False if the connection is to end.
  Task<bool> serve_request(MessageParser& parser, const Head& head, const Target& target) {
    const Settings& settings = *services_->settings;
    const bool is_route = target.kind == Target::Kind::broker;
    const std::optional<Denial> denial =
        is_route ? std::nullopt : deny_unless_download(settings.network, head, target.url);
    if (denial) throw services_->dialer->refuse(Code::forbidden, *denial);
    Dispatch dispatch =
        is_route ? dispatch_route(settings, head, target.url.path) : dispatch_fetch(settings, head, target.url);
    co_await reach(dispatch.url, is_route ? Chooser::route : Chooser::command);
    if (link_->parent) {
      dispatch.head.target.insert(0, "http://" + dispatch.url.host_field());
      if (link_->parent->user) dispatch.head.set("Proxy-Authorization", authorization_for(*link_->parent));
    }

    Exchange exchange({&client_, &parser, &head}, server_, dispatch, Milliseconds(limits_.stall_ms));
    Outcome outcome = Outcome::close;
    try {
      outcome = co_await exchange.run();
    } catch (const Broken& broken) {
      if (exchange.has_answered()) throw cut_off();
      if (!broken.is_of(server_)) throw;
      // A server may close a kept connection just as it is used again. Clients retry when theirs does the same.
      if (link_->used) throw cut_off();
      throw gateway_refusal(dispatch.url.destination, broken);
    } catch (const Refusal&) {
      if (exchange.has_answered()) throw cut_off();
      throw;
    }
    language_ = Language::none;
    link_->used = true;
    if (outcome == Outcome::upgraded) co_await tunnel(client_, server_, services_->pipes);
    if (outcome != Outcome::keep_both) server_.close();
    co_return outcome == Outcome::keep_both || outcome == Outcome::keep_client;
  }

  // Ends the connection with no word of farewell, not even that of TLS.
  [[nodiscard]] Broken cut_off() const { return {client_, Broken::Cause::lost, "the response cannot be completed"}; }

  Services* services_;
  Limits limits_;
  Stream client_, server_;
  Language language_ = Language::none;
  std::optional<Destination> opened_;  // the host that the proxy passes for on this connection
  std::optional<Link> link_;
};

}  // namespace

Task<> serve_connection(Executor executor, Services& services, Fd connection, uint16_t port) {
  Session session(executor, services, std::move(connection));
  co_await session.run(port);
}

}  // namespace sbx::proxy
