#include "rules/domains.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

std::string canonical(std::string_view text) {
  const std::optional<Destination> destination = parse_destination(text);
  return destination ? destination->text() : "invalid";
}

Destination at(std::string_view text) { return parse_destination(text, 443).value_or(Destination{}); }
Listing listing(const NetworkPolicy& policy, std::string_view text) { return decide_host(policy, at(text)).listing; }

TEST(Domains, EachHostHasOneSpelling) {
  EXPECT_EQ(canonical("A.Example.ORG.:8080"), "a.example.org:8080");
  for (const char* text : {"127.1", "0x7f000001", "2130706433", "0177.0.0.1", "127.0.0.1.", "[::ffff:7f00:1]"}) {
    EXPECT_EQ(canonical(text), "127.0.0.1") << text;
  }
  EXPECT_EQ(canonical("[0:0::1]:80"), "[::1]:80");
  EXPECT_EQ(canonical("::1"), "[::1]");
}

TEST(Domains, WhatIsNoHostIsRefused) {
  for (const char* text : {"", ".", "a..org", ".a.org", "a.org..", "a.org:", "a.org:0", "a.org:65536", "a.org:+1",
                           "u@a.org", "a.org/x", "a b", "1.2.3.4 x", "1.2.3.999", "[a.org]", "[fe80::1%lo]", "é.org"}) {
    EXPECT_EQ(canonical(text), "invalid") << text;
  }
  EXPECT_EQ(canonical(std::string_view("b.org\0.a.org", 12)), "invalid");
  EXPECT_EQ(canonical(std::string(64, 'g') + ".org"), "invalid");
}

TEST(Domains, PatternsAreChecked) {
  for (const char* good : {"a.org", "*.a.org", "**.A.org.:443", "*", "*:443", "10.0.0.1:80", "[::1]:80", "::1"}) {
    EXPECT_NO_THROW(check_domain_pattern(good)) << good;
  }
  for (const char* bad : {"", "*a.org", "a.*.org", "***.a.org", "*.", "https://a.org", "*.10.0.0.1", "010.0.0.1"}) {
    EXPECT_THROW(check_domain_pattern(bad), Failure) << bad;
  }
}

TEST(Domains, WildcardsMatchWholeLabels) {
  const NetworkPolicy policy{.allow_domains = {"a.org", "*.b.org", "**.c.org", "d.org:8443"}};
  for (const char* host : {"a.org", "A.ORG.:1", "x.b.org", "y.x.b.org", "c.org", "x.c.org", "d.org:8443"}) {
    EXPECT_EQ(listing(policy, host), Listing::allowed) << host;
  }
  for (const char* host : {"x.a.org", "b.org", "xb.org", "xc.org", "c.org.e.org", "d.org"}) {
    EXPECT_EQ(listing(policy, host), Listing::unlisted) << host;
  }
  EXPECT_EQ(decide_host(policy, at("e.org")).allow_with, (Strings{"--allow-domain", "e.org"}));
}

TEST(Domains, DenialsAndTheCeilingWin) {
  const NetworkPolicy policy{.allow_domains = {"**.a.org"},
                             .deny_domains = {"x.a.org", "s.org:22", "203.0.113.9"},
                             .domain_ceiling = Strings{"**.org"},
                             .secrets = {{"KEY", {"s.org"}}}};
  EXPECT_EQ(listing(policy, "x.a.org"), Listing::denied);
  EXPECT_EQ(listing(policy, "s.org"), Listing::allowed);
  EXPECT_EQ(listing(policy, "s.org:22"), Listing::denied);
  EXPECT_EQ(listing(policy, "b.org"), Listing::unlisted);
  EXPECT_EQ(listing(policy, "b.com"), Listing::denied);
  EXPECT_EQ(decide_resolved(policy, at("203.0.113.9")).listing, Listing::denied);
  EXPECT_EQ(decide_resolved(policy, at("203.0.113.8")).listing, Listing::allowed);
}

TEST(Domains, AnInwardAddressMustItselfBeListed) {
  const NetworkPolicy policy{.allow_domains = {"*", "10.0.0.1:443"}};
  EXPECT_EQ(listing(policy, "203.0.113.8"), Listing::allowed);
  EXPECT_EQ(listing(policy, "10.0.0.1"), Listing::allowed);
  EXPECT_EQ(listing(policy, "10.0.0.1:22"), Listing::denied);
  EXPECT_EQ(listing(policy, "127.1"), Listing::denied);
  EXPECT_EQ(decide_resolved(policy, at("10.0.0.1")).listing, Listing::allowed);
  EXPECT_EQ(decide_resolved(policy, at("10.0.0.2")).allow_with, (Strings{"--allow-domain", "10.0.0.2:443"}));
}

TEST(Domains, AddressesAreClassedByWhereTheyLead) {
  const std::vector<std::pair<AddressClass, Strings>> samples{
      {AddressClass::loopback, {"127.9.9.9", "0.0.0.0", "::", "::1", "::ffff:127.0.0.1", "64:ff9b::7f00:1"}},
      {AddressClass::link_local, {"169.254.1.1", "fe80::1", "2002:a9fe:101::"}},
      {AddressClass::internal, {"10.1.1.1", "172.31.255.255", "192.168.0.1", "100.64.0.1", "fd00::1"}},
      {AddressClass::reserved, {"224.0.0.1", "255.255.255.255", "ff02::1", "::10.0.0.1", "2001::1", "a.org"}},
      {AddressClass::global, {"172.32.0.1", "100.128.0.1", "198.51.100.7", "2001:db8::1", "64:ff9b::c633:6407"}}};
  for (const auto& [kind, addresses] : samples) {
    for (const std::string& address : addresses) EXPECT_EQ(classify_address(address), kind) << address;
  }
}

TEST(Domains, APatternIsWithinACeilingThatMatchesAllOfIt) {
  EXPECT_TRUE(domain_pattern_within("*.x.a.org:1", {"*.a.org"}));
  EXPECT_TRUE(domain_pattern_within("**.a.org", {"*.a.org", "a.org"}));
  EXPECT_TRUE(domain_pattern_within("*", {"*"}));
  EXPECT_FALSE(domain_pattern_within("**.a.org", {"*.a.org"}));
  EXPECT_FALSE(domain_pattern_within("*.a.org", {"a.org", "x.a.org"}));
  EXPECT_FALSE(domain_pattern_within("a.org", {"a.org:443"}));
  EXPECT_FALSE(domain_pattern_within("*", {"**.org"}));
}

}  // namespace
}  // namespace sbx
