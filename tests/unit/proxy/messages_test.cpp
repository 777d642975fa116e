#include <gtest/gtest.h>

#include "brokers/proxy/http.h"
#include "brokers/proxy/parent_proxy.h"
#include "brokers/proxy/request.h"
#include "brokers/proxy/socks.h"

namespace sbx::proxy {
namespace {

using namespace std::string_literals;
using Expect = MessageParser::Expect;

struct Parsed {
  std::optional<Head> head;
  std::string body, rest;
  bool done = false;
};

Parsed parse(const std::string& bytes, Expect expect = Expect::request, size_t step = SIZE_MAX / 2) {
  MessageParser parser(expect);
  Parsed parsed;
  for (size_t at = 0; at < bytes.size(); at += step) {
    parsed.rest += bytes.substr(at, step);
    if (!parsed.head) parsed.head = parser.take_head(parsed.rest);
    if (parsed.head) parsed.body += parser.take_body(parsed.rest);
  }
  parsed.done = parser.done();
  return parsed;
}

int status_of_request(const std::string& bytes, const std::optional<Destination>& tunnel = {}) {
  try {
    interpret(parse(bytes).head.value(), tunnel);
    return 0;
  } catch (const Refusal& refusal) {
    return static_cast<int>(refusal.code());
  }
}

TEST(Http, ReadsTheSameHoweverTheBytesAreSplit) {
  const std::string head = "\r\nPOST http://a.org/ HTTP/1.1\r\nA: b\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const auto& [chunks, body] :
       {std::pair{"3;x=y\r\nabc\r\n2\r\nde\r\n0\r\nT: v\r\n\r\n", "abcde"}, {"0\r\n\r\n", ""}}) {
    const std::string bytes = head + chunks + "NEXT";
    for (size_t step = 1; step <= bytes.size(); ++step) {
      const Parsed parsed = parse(bytes, Expect::request, step);
      ASSERT_TRUE(parsed.done) << step;
      EXPECT_EQ(parsed.head->text(), head.substr(2));
      EXPECT_EQ(parsed.body, body);
      EXPECT_EQ(parsed.rest, "NEXT");
    }
  }
}

TEST(Http, RefusesAnAmbiguousOrMalformedRequest) {
  const std::string line = "POST http://a.org/ HTTP/1.1\r\n";
  EXPECT_EQ(status_of_request(line + "Content-Length: 1\r\n\r\nx"), 0);
  for (const std::string fields :
       {"Content-Length: 1\r\nContent-Length: 2", "Content-Length: 1\r\nContent-Length: 1", "Content-Length: 1, 1",
        "Content-Length: -1", "Content-Length: +1", "Content-Length: 99999999999999999999", "Content-Length : 1",
        "Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding: chunked\r\nContent-Length: 1",
        "Transfer-Encoding: gzip", "Transfer-Encoding: chunked, identity", "A: b\nB: c", "A: b\rB: c", "no colon",
        "Transfer-Encoding: chunked\r\n\r\nz", "Transfer-Encoding: chunked\r\n\r\n1\r\nab\r\n0"}) {
    EXPECT_EQ(status_of_request(line + fields + "\r\n\r\n"), 400) << fields;
  }
  for (const std::string& bytes : {"\0\0"s, "\x16\x03\x01"s, "GET /\n"s, "CONNECT\r\n\r\n"s, "GET / HTTP/2.0\r\n\r\n"s,
                                   "POST http://a.org/ HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"s}) {
    EXPECT_EQ(status_of_request(bytes), 400) << bytes;
  }
}

TEST(Http, LimitsTheHeadAndTheFramesButNotTheBody) {
  const std::string line = "PUT http://a.org/ HTTP/1.1\r\n";
  EXPECT_EQ(status_of_request(line + "A: " + std::string(60'000, 'a') + "\r\n\r\n"), 0);
  EXPECT_EQ(status_of_request(line + "A: " + std::string(largest_head, 'a')), 431);
  EXPECT_EQ(status_of_request(line + "Transfer-Encoding: chunked\r\n\r\n1;" + std::string(largest_head, 'a')), 400);
  EXPECT_EQ(parse(line + "Content-Length: 1099511627776\r\n\r\n").head->length, uint64_t{1} << 40);
}

TEST(Http, TakesAResponseWithBareLineFeedsOrNoReason) {
  for (const std::string head :
       {"HTTP/1.1 200\r\nA: b\r\nContent-Length: 2\r\n\r\n", "HTTP/1.1 200 \nA: b\nContent-Length: 2\n\n",
        "HTTP/1.1 200\nA: b\r\nContent-Length: 2\n\r\n", "HTTP/1.1 200\r\nA: b\nContent-Length: 2\r\n\n"}) {
    for (const size_t step : {1, 1000}) {
      const Parsed parsed = parse(head + "\n\nNEXT", Expect::response, step);
      EXPECT_EQ(parsed.head.value().text(), "HTTP/1.1 200 \r\nA: b\r\nContent-Length: 2\r\n\r\n");
      EXPECT_EQ(parsed.body + '|' + parsed.rest, "\n\n|NEXT");
    }
  }
  EXPECT_THROW(parse("HTTP/1.1 200 OK\nA: b\rC: d\n\n", Expect::response), Refusal);
  EXPECT_THROW(parse("HTTP/1.1 200 OK\n\r\r\nA: b\n\n", Expect::response), Refusal);
}

TEST(Http, KnowsWhereAResponseEnds) {
  const std::string sized = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";
  EXPECT_EQ(parse(sized, Expect::response).head->framing, Framing::length);
  EXPECT_EQ(parse(sized, Expect::response_without_body).head->framing, Framing::none);
  EXPECT_EQ(parse(sized, Expect::response_without_body).head->text(), sized);
  EXPECT_EQ(parse("HTTP/1.1 304 \r\n\r\n", Expect::response).head->framing, Framing::none);
  EXPECT_EQ(parse("HTTP/1.0 200 OK\r\n\r\n", Expect::response).head->framing, Framing::until_close);
  EXPECT_THROW(parse("HTTP/1.1 000 OK\r\n\r\n", Expect::response), Refusal);
}

TEST(Http, ARefusalCannotAddFields) {
  const Parsed parsed = parse(refusal_text({Code::forbidden, "a\r\nSet-Cookie: b"}), Expect::response);
  EXPECT_EQ(parsed.head->status, 403U);
  EXPECT_EQ(parsed.head->count("set-cookie"), 0U);
  EXPECT_TRUE(parsed.done);
}

TEST(Request, MustBeClearAboutItsHost) {
  for (const std::string good :
       {"GET http://a.org/ HTTP/1.1\r\nHost: A.org.:80", "GET http://a.org HTTP/1.0",
        "CONNECT a.org:443 HTTP/1.1\r\nHost: a.org", "GET http://[::1]:8/ HTTP/1.1\r\nHost: [::1]:8",
        "CONNECT a.org:443 HTTP/1.1\r\nHost: 127.0.0.1:61080"}) {
    EXPECT_EQ(status_of_request(good + "\r\n\r\n"), 0) << good;
  }
  for (const std::string bad :
       {"GET http://a.org/ HTTP/1.1\r\nHost: b.org", "GET http://a.org/ HTTP/1.1\r\nHost: a.org:81",
        "GET http://a.org/ HTTP/1.1\r\nHost: a.org\r\nHost: a.org", "GET http://b.org@a.org/ HTTP/1.1",
        "GET http://a.org\\.b.org/ HTTP/1.1", "GET ftp://a.org/ HTTP/1.1", "GET socks5://a.org/ HTTP/1.1",
        "GET a#://b HTTP/1.1", "CONNECT a.org HTTP/1.1", "CONNECT a.org:0 HTTP/1.1",
        "CONNECT a.org:443 HTTP/1.1\r\nHost: b.org:443", "connect http://a.org/ HTTP/1.1"}) {
    EXPECT_EQ(status_of_request(bad + "\r\n\r\n"), 400) << bad;
  }
  EXPECT_EQ(status_of_request("TRACE http://a.org/ HTTP/1.1\r\n\r\n"), 405);
}

TEST(Request, InAnOpenedTunnelReachesOnlyItsHost) {
  const Destination host{"a.org", 443};
  EXPECT_EQ(status_of_request("GET /x HTTP/1.1\r\nHost: a.org\r\n\r\n", host), 0);
  for (const std::string bad : {"GET /x HTTP/1.1\r\nHost: b.org", "GET https://b.org/ HTTP/1.1",
                                "GET http://a.org:443/ HTTP/1.1", "CONNECT a.org:443 HTTP/1.1"}) {
    EXPECT_EQ(status_of_request(bad + "\r\n\r\n", host), 400) << bad;
  }
}

TEST(Request, GoesOnWithoutWhatWasForTheProxy) {
  const Head head =
      *parse(
           "PUT http://a.org?q#f HTTP/1.1\r\nConnection: x, upgrade, content-length, host\r\nX: 1\r\nY: 2\r\n"
           "Upgrade: h2c\r\nProxy-Authorization: z\r\nContent-Length: 3\r\n\r\n")
           .head;
  EXPECT_EQ(onward_request(head, interpret(head, {}).url).text(),
            "PUT /?q HTTP/1.1\r\nHost: a.org\r\nY: 2\r\nContent-Length: 3\r\n\r\n");
}

TEST(Socks, ReadsWhatItWritesAndWaitsForTheWhole) {
  for (const Destination& destination : {Destination{"a.org", 443}, {"192.0.2.1", 65535}, {"2001:db8::1", 1}}) {
    const std::string whole = socks::request(destination);
    for (size_t size = 0; size < whole.size(); ++size) {
      std::string part = whole.substr(0, size);
      EXPECT_FALSE(socks::take_packet(part));
    }
    std::string input = whole + "rest";
    EXPECT_EQ(socks::take_packet(input)->destination, destination);
    EXPECT_EQ(input, "rest");
  }
}

TEST(Socks, RefusesAnUnclearHost) {
  for (const Destination& destination : {Destination{"a.org\0b"s, 80}, {"a.org:22", 80}, {"", 80}, {"a.org", 0}}) {
    std::string input = socks::request(destination);
    EXPECT_FALSE(socks::take_packet(input)->destination);
  }
}

TEST(ParentProxy, FollowsTheUsualVariables) {
  const Destination host{"a.org", 443};
  const Environment outside{
      {"https_proxy", "low.test:1"}, {"HTTPS_PROXY", "up.test:2"}, {"ALL_PROXY", "socks5h://u%40:p@s.test"}};
  EXPECT_EQ(parent_proxy_for(outside, "https", host)->destination.text(), "low.test:1");
  EXPECT_EQ(parent_proxy_for(outside, "http", host)->destination.text(), "s.test:1080");
  EXPECT_EQ(authorization_for(*parent_proxy_for(outside, "http", host)), "Basic dUA6cA==");
  EXPECT_FALSE(parent_proxy_for(outside, "https", {"127.0.0.1", 443}));
  EXPECT_THROW(parent_proxy_for({{"https_proxy", "gopher://x"}}, "https", host), Refusal);
}

TEST(ParentProxy, IsBypassedForWhatNoProxyNames) {
  for (const char* list : {"*", "x, a.org", ".a.org", "*.a.org", "A.ORG:443"}) {
    EXPECT_TRUE(is_bypassed(list, {"www.a.org", 443})) << list;
  }
  for (const char* list : {"", "w.a.org", "a.org:80", ".", "0.0.0.0/0"}) {
    EXPECT_FALSE(is_bypassed(list, {"www.a.org", 443})) << list;
  }
  EXPECT_TRUE(is_bypassed("10.0.0.0/9", {"10.127.0.1", 80}));
  EXPECT_FALSE(is_bypassed("10.0.0.0/9", {"10.128.0.1", 80}));
}

}  // namespace
}  // namespace sbx::proxy
