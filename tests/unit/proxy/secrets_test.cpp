#include "brokers/proxy/secrets.h"

#include <gtest/gtest.h>

#include "brokers/proxy/tls.h"

namespace sbx::proxy {
namespace {

Settings settings() {
  return {.network = {.secrets = {{"ONE", {"a.org"}, false}, {"TWO", {"b.org:443"}, true}},
                      .routes = {{"/t", "https://a.org/v3", "Authorization", "Bearer ${ONE}", {"GET", "POST"}},
                                 {"/t/deep/", "https://b.org/", "Key", "${TWO}", {"GET"}}}},
          .masks = {{"ONE", "real-one", "sbx_1111"}, {"TWO", "real-two", "sbx_2222"}},
          .broker_token = "token"};
}

Dispatch fetch(const std::string& url, const std::string& value) {
  return dispatch_fetch(settings(), {.method = "GET", .fields = {{"Key", value}}}, *parse_url(url));
}

// The URL that the server is asked for, or the status of the refusal.
std::string routed(const std::string& path, const std::string& method = "GET", const std::string& token = "token") {
  try {
    const Dispatch dispatch =
        dispatch_route(settings(), {.method = method, .fields = {{"x-broker-auth", token}}}, path);
    return dispatch.head.value("host") + dispatch.head.target;
  } catch (const Refusal& refusal) {
    return std::to_string(static_cast<int>(refusal.code()));
  }
}

TEST(Swapper, FindsATextAcrossAnySplit) {
  const std::string text = "aab aaabc ab\nabcd a";
  for (const Swapper::Sought sought : {Swapper::Sought::known, Swapper::Sought::secret}) {
    for (size_t step = 1; step <= text.size(); ++step) {
      Swapper swapper(sought);
      swapper.add("ab", "<ab>");
      swapper.add("abcd", "!");
      std::string passed;
      for (size_t at = 0; at < text.size(); at += step) passed += swapper.pass(text.substr(at, step), false);
      EXPECT_EQ(passed + swapper.pass("", true), "a<ab> aa<ab>c <ab>\n! a") << step;
    }
  }
}

TEST(Swapper, HoldsBackAsMuchOfAGoodGuessAsOfABadOne) {
  for (const std::string guess : {"0123456789sec", "0123456789xyz"}) {
    Swapper swapper(Swapper::Sought::secret);
    swapper.add("secret", "hidden");
    EXPECT_EQ(swapper.pass(guess, false), "01234567");
    EXPECT_EQ(swapper.pass("\n", false), guess.substr(8) + "\n");
  }
}

TEST(Secrets, AreSwappedOnlyOverTlsAndTowardTheirOwnHosts) {
  const std::string both = "sbx_1111 sbx_2222";
  EXPECT_EQ(fetch("https://a.org/", both).head.value("key"), "real-one sbx_2222");
  EXPECT_EQ(fetch("https://b.org/", both).head.value("key"), "sbx_1111 real-two");
  for (const char* url :
       {"http://a.org/", "http://a.org:443/", "https://b.org:444/", "https://c.org/", "https://x.a.org/"}) {
    EXPECT_EQ(fetch(url, both).head.value("key"), both) << url;
  }
  EXPECT_EQ(fetch("https://a.org/sbx_1111", "").head.target, "/sbx_1111");
}

TEST(Secrets, AreNotSwappedIntoTheNameOfTheHost) {
  Settings wide = settings();
  wide.network.secrets.front().domains = {"*.a.org"};
  const Dispatch dispatch =
      dispatch_fetch(wide, {.method = "GET", .fields = {{"Key", "sbx_1111"}}}, *parse_url("https://sbx_1111.a.org/"));
  EXPECT_EQ(dispatch.head.value("host"), "sbx_1111.a.org");
  EXPECT_EQ(dispatch.head.value("key"), "real-one");
}

TEST(Secrets, AreSwappedInBodiesOnlyWhereAskedFor) {
  EXPECT_EQ(fetch("https://a.org/", "").body.pass("sbx_1111", true), "sbx_1111");
  EXPECT_EQ(fetch("https://b.org/", "").body.pass("sbx_2222", true), "real-two");
}

TEST(Secrets, AreSwappedInBasicCredentialsAndMaskedInTheReply) {
  Dispatch dispatch = fetch("https://a.org/", "Basic " + to_base64("me:sbx_1111"));
  EXPECT_EQ(dispatch.head.value("key"), "Basic " + to_base64("me:real-one"));
  EXPECT_EQ(dispatch.reply.pass("real-one " + to_base64("me:real-one"), true), "sbx_1111 " + to_base64("me:sbx_1111"));
}

TEST(Broker, TakesTheLongestRoute) {
  EXPECT_EQ(routed("/t"), "a.org/v3");
  EXPECT_EQ(routed("/t?q=../.."), "a.org/v3?q=../..");
  EXPECT_EQ(routed("/t/group%2Fproject/a..b", "POST"), "a.org/v3/group%2Fproject/a..b");
  EXPECT_EQ(routed("/t/deep/x"), "b.org/x");
  EXPECT_EQ(routed("/t/deeper"), "a.org/v3/deeper");
  EXPECT_EQ(routed("/tx"), "404");
}

TEST(Broker, RefusesAnotherSpellingOfADeeperRoute) {
  for (const std::string rest :
       {"%64eep", "/deep", "./deep", "%2564eep/x", "deep%2Fx", "deep;a/x", "DEEP", "deep\\x"}) {
    EXPECT_EQ(routed("/t/" + rest, "POST"), "403") << rest;
  }
  EXPECT_EQ(routed("/t//%64eeper", "POST"), "a.org/v3//%64eeper");
  EXPECT_EQ(routed("/t/deep//%78"), "b.org//%78");
}

TEST(Broker, NeedsTheTokenAndAListedMethod) {
  for (const char* token : {"", "toke", "tokens", "tokem"}) EXPECT_EQ(routed("/t", "GET", token), "401");
  for (const char* method : {"DELETE", "get", "HEAD"}) EXPECT_EQ(routed("/t", method), "405");
}

TEST(Broker, RefusesAPathThatCouldClimb) {
  for (const std::string rest : {"..", "../x", "%2e%2E/x", "..%2fx", "%252e%252e/x", "..\\x", "..%5cx", "..;a/x",
                                 "..%20/x", "%c0%ae%c0%ae/x", "%u002e%u002e/x", "..%00/x", "%252525252e./x"}) {
    EXPECT_EQ(routed("/t/" + rest), "403") << rest;
  }
}

TEST(Broker, SendsItsOwnHeaderAndNoneThatOverridesTheRequest) {
  const Head request{
      .method = "GET",
      .fields = {{"X-Broker-Auth", "token"}, {"authorization", "mine"}, {"X_HTTP_Method-Override", "DELETE"}}};
  EXPECT_EQ(dispatch_route(settings(), request, "/t/x").head.text(),
            "GET /v3/x HTTP/1.1\r\nHost: a.org\r\nAccept-Encoding: identity\r\nAuthorization: Bearer real-one\r\n\r\n");
}

TEST(Broker, RefusesARouteThatItCannotServeSafely) {
  EXPECT_NO_THROW(check_routes({.routes = {{"/t", "http://127.0.0.1:8/", "Key", "v"}}}));
  for (const Route& route :
       {Route{"/t", "http://a.org/", "Key", "v"}, Route{"/t", "https://a.org/?q", "Key", "v"},
        Route{"/t", "https://a.org/", "Host", "v"}, Route{"/t", "https://a.org/", "Key", "v\r\nA: b"}}) {
    EXPECT_THROW(check_routes({.routes = {route}}), Failure) << route.upstream;
  }
}

TEST(Bundle, HasEachCertificateOnceAndNothingElse) {
  const std::string certificate = Authority().certificate_pem();
  const std::string other = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
  const std::string broken = "-----BEGIN CERTIFICATE-----\n!\n-----END CERTIFICATE-----\n";
  EXPECT_EQ(make_bundle("words\n" + other + broken + certificate + certificate + other + "end").pem, certificate);
}

}  // namespace
}  // namespace sbx::proxy
