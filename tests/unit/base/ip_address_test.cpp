#include "base/ip_address.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>

namespace sbx {
namespace {

IpAddress address(const std::string& host, uint16_t port = 80) {
  const int family = host.find(':') == std::string::npos ? AF_INET : AF_INET6;
  in6_addr bytes{};
  EXPECT_EQ(inet_pton(family, host.c_str(), &bytes), 1);
  return *IpAddress::parse(IpAddress::of(family, &bytes, port).raw(family));
}

TEST(IpAddress, EverySpellingOfLoopbackIsLoopback) {
  for (const char* host : {"127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1", "0.0.0.0", "::", "::ffff:0.0.0.0"}) {
    EXPECT_TRUE(address(host).as_destination().is_loopback()) << host;
  }
  for (const char* host : {"128.0.0.1", "0.0.0.1", "::2", "::127.0.0.1", "::ffff:10.0.0.1", "fe80::1"}) {
    EXPECT_FALSE(address(host).as_destination().is_loopback()) << host;
  }
}

TEST(IpAddress, AWildcardListenerTakesItsOwnPortOnly) {
  EXPECT_TRUE(address("0.0.0.0").takes(address("127.0.0.2")));
  EXPECT_TRUE(address("::").takes(address("127.0.0.1")));
  EXPECT_FALSE(address("0.0.0.0").takes(address("::1")));
  EXPECT_FALSE(address("0.0.0.0").takes(address("127.0.0.1", 81)));
  EXPECT_FALSE(address("127.0.0.2").takes(address("127.0.0.1")));
}

TEST(IpAddress, AShortOrForeignAddressIsAnError) {
  EXPECT_TRUE(IpAddress::parse(address("::1").raw(AF_INET6).substr(0, 20)).failed_with(EINVAL));
  EXPECT_TRUE(IpAddress::parse(std::string(32, '\1')).failed_with(EAFNOSUPPORT));
  EXPECT_EQ(address("::ffff:127.0.0.1", 7).text(), "127.0.0.1:7");
}

}  // namespace
}  // namespace sbx
