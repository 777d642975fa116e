#include <gtest/gtest.h>

#include "profile/language/layer.h"
#include "refusal.h"

namespace sbx {
namespace {

Layer layer_of(const std::string& text) {
  Layer layer;
  read_layer(parse_toml(text, "p.toml"), {}, layer);
  return layer;
}

std::string refusal(const std::string& text) {
  return refusal_of([&] { layer_of(text); });
}

std::string repeated(const std::string& text, size_t count) { return join(Strings(count, text), ""); }

TEST(Reader, NamesTheFileTheLineAndTheNearestSpelling) {
  EXPECT_EQ(refusal("\n[filesytem]\n"), "p.toml:2: unknown key 'filesytem'; did you mean 'filesystem'?");
  EXPECT_EQ(refusal("[network]\n\nallow-domains = []"),
            "p.toml:3: unknown key 'allow-domains'; did you mean 'allow_domains'?");
  EXPECT_EQ(refusal("[filesystem]\na = 'wrte'"), "p.toml:2: unknown value 'wrte'; did you mean 'write'?");
  EXPECT_EQ(refusal("[process]\nallow = [\n'debug',\n'xyz']"),
            "p.toml:4: unknown value 'xyz'; the choices are debug, gpu, sysv-ipc");
  EXPECT_TRUE(mentions(refusal("[[rule]]\nprefix = ['a']\ndecison = 'ask'"), "p.toml:3: unknown key 'decison'"));
}

TEST(Reader, RefusesEachBadValueAtItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"\nversion = 2", "version"},
      {"\nversion = '1'", "version"},
      {"\nextends = ''", "empty"},
      {"\nextends = ['a']", "not a list"},
      {"\nconfinement = 'nothing'", "unknown key"},
      {"\nnetwork = true", "a table"},
      {"[filesystem]\na.b = 'none'", "in quotes"},
      {"[filesystem]\n'' = 'none'", "empty"},
      {"[filesystem]\n\"a\\u0000b\" = 'none'", "NUL"},
      {"[protect]\npaths = [\"a\\u0000b\"]", "NUL"},
      {"[protect]\npaths = 'a'", "a list"},
      {"[protect]\nnames = ['../a']", "plain name"},
      {"[network]\nenabled = 'false'", "true or false"},
      {"[network]\nallow_ports = [70000]", "70000"},
      {"[network]\nallow_ports = [0]", "not a port"},
      {"[network]\nallow_ports = [':80']", "no host"},
      {"[network]\nallow_ports = [1.5]", "whole number"},
      {"[network]\nlisten_ports = [61080]", "proxy"},
      {"[env]\nset = { A = 1 }", "in quotes"},
      {"[env]\nset = { 'A=B' = '' }", "not a variable"},
      {"[process]\ntimeout = 10", "not a time"},
      {"[process]\nmax_lines = -1", "not a count"},
      {"[process]\nmax_memory = '1GB'", "GiB"},
      {"\n[[secret]]\nenv = 'A'", "domains"},
      {"\n[[rule]]\nprefix = []\ndecision = 'ask'", "prefix"},
      {"[[rule]]\nprefix = ['git push']\ndecision = 'ask'", "base name"},
      {"[[rule]]\nprefix = ['/bin/rm']\ndecision = 'ask'", "base name"},
      {"[[rule]]\nprefix = ['a', []]\ndecision = 'ask'", "matches nothing"},
      {"a = 1\nb = [", "not valid TOML"},
      {"a = 1\na = 2", "not valid TOML"},
      {"\nversion =\u00a01", "no-break space"},
      {"\nextends = \u201cdev\u201d", "curly quotes"},
      {"\nversion = 1\rextends = 'dev'", "CR alone"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_TRUE(mentions(refusal(text), "p.toml:2: ")) << text;
    EXPECT_TRUE(mentions(refusal(text), cause)) << text;
  }
}

TEST(Reader, ARouteCannotSmuggleAHeaderOrLeaveItsPrefix) {
  const auto route = [](const std::string& prefix, const std::string& upstream, const std::string& value) {
    return refusal("[[route]]\nheader = 'A'\nprefix = '" + prefix + "'\nupstream = '" + upstream + "'\nvalue = \"" +
                   value + '"');
  };
  EXPECT_EQ(route("/a", "https://a.org/v3", "Bearer ${T}"), "accepted");
  EXPECT_TRUE(mentions(route("/a/..", "https://a.org", "x"), "prefix"));
  EXPECT_TRUE(mentions(route("/a", "https://u:p@a.org", "x"), "upstream"));
  EXPECT_TRUE(mentions(route("/a", "ftp://a.org", "x"), "upstream"));
  EXPECT_TRUE(mentions(route("/a", "https://a.org", "x\\r\\nB: y"), "one line"));
  EXPECT_TRUE(mentions(route("/a", "https://a.org", "${T"), "${NAME}"));
}

TEST(Reader, AByteOrderMarkAndWindowsLineEndsChangeNothing) {
  const std::string clean = wire::encode(layer_of("extends = 'dev'\n\n[filesystem]\nsrc = 'read' # why\n"));
  EXPECT_EQ(wire::encode(layer_of("\xef\xbb\xbf"
                                  "extends = 'dev'\r\n\r\n[filesystem]\r\nsrc = 'read' # why")),
            clean);
  EXPECT_EQ(wire::encode(layer_of("")), wire::encode(Layer{}));
  EXPECT_TRUE(mentions(refusal(std::string("\xff\xfe#\0", 4)), "UTF-16"));
}

TEST(Reader, DeepNestingIsRefusedBeforeItCanOverflowTheStack) {
  for (const std::string& text :
       {"a = " + repeated("[", 200000), "a = " + repeated("{a=", 200000), repeated("a.", 200000) + "a = 1",
        '[' + repeated("'a'.", 200000) + "a]", R"(s = """x"""")" + std::string("\na = ") + repeated("[", 200000),
        "s = '\\'\na = " + repeated("[", 200000), "a = " + repeated("[']', ", 100000)}) {
    EXPECT_TRUE(mentions(refusal(text), "nested deeper than 32")) << text.substr(0, 20);
  }
  const std::string noise = repeated("[.{", 50);
  EXPECT_EQ(refusal("# " + noise + "\n[filesystem]\n\"\\\"" + noise + "\" = 'none'"), "accepted");
}

TEST(Reader, AHugeListNeedsMoreThanOneLine) {
  EXPECT_TRUE(mentions(refusal("\nenv.pass = [" + repeated("'A',", 20000) + ']'), "p.toml:2: too many values"));
  EXPECT_EQ(layer_of("env.pass = [" + repeated("'A',\n", 20000) + ']').environment.pass.size(), 20000U);
}

TEST(Values, TimesAndSizesTakeUnitsAndFractions) {
  EXPECT_EQ(parse_milliseconds("250ms"), 250U);
  EXPECT_EQ(parse_milliseconds("1.5s"), 1500U);
  EXPECT_EQ(parse_milliseconds("10 m"), 600'000U);
  EXPECT_EQ(parse_milliseconds("2h"), 7'200'000U);
  EXPECT_EQ(parse_bytes("100"), 100U);
  EXPECT_EQ(parse_bytes("0.5KiB"), 512U);
  EXPECT_EQ(parse_bytes("8GiB"), uint64_t{8} << 30);
  for (const char* bad : {"", "s", "5", "0s", "-1s", "1.s", "1.2.3s", "1,5s", "1e3s", "99999999999999999h"}) {
    EXPECT_FALSE(parse_milliseconds(bad)) << bad;
  }
  for (const char* bad : {"", "0", "1.5", "1MB", "1 ", "17179869184GiB"}) EXPECT_FALSE(parse_bytes(bad)) << bad;
}

TEST(Merge, ScalarsReplaceListsAddUpAndTablesMergeByKey) {
  Layer merged;
  merge_layer(merged, layer_of(R"(
      network = { loopback = "off", proxy = true, allow_domains = ["a.org"] }
      env.set = { A = "1", B = "1" }
      process.allow = ["debug", "gpu"]
      secret = [{ env = "T", domains = ["a.org"] }])"),
              1);
  merge_layer(merged, layer_of(R"(
      network = { loopback = "host", allow_domains = ["b.org"] }
      env.set = { B = "2" }
      process.allow = ["sysv-ipc"]
      secret = [{ env = "T", domains = ["b.org"] }])"),
              2);
  EXPECT_EQ(value_or(merged.network.loopback, Loopback::own), Loopback::host);
  EXPECT_TRUE(value_or(merged.network.proxy, false));
  EXPECT_EQ(values_of(merged.network.allow_domains), (Strings{"a.org", "b.org"}));
  EXPECT_EQ(wire::encode(values_of(merged.environment.set)),
            wire::encode(std::vector<Assignment>{{"A", "1"}, {"B", "2"}}));
  EXPECT_EQ(values_of(merged.process.features.value_or(Settings<Feature>{})), std::vector{Feature::sysv_ipc});
  ASSERT_EQ(merged.network.secrets.size(), 1U);
  EXPECT_EQ(merged.network.secrets[0].value.domains, Strings{"b.org"});
}

}  // namespace
}  // namespace sbx
