#include "policy_fixture.h"
#include "profile/environment_filter.h"
#include "profile/tools/tool_folders.h"

namespace sbx {
namespace {

class Variables : public PolicyFixture {
 protected:
  std::string inside(const std::string& name) { return value_of(command_environment(load(), environment), name); }
  Strings dropped() { return dropped_variables(load(), environment); }
};

TEST(SecretLooking, IsJudgedByWholeWordsAndByValues) {
  for (const char* name : {"GITHUB_TOKEN", "AWS_SECRET_ACCESS_KEY", "OPENAI_API_KEY", "PGPASSWORD", "MYSQL_PWD", "KEY2",
                           "npm_config__authToken", "myApiKey", "SSH_AUTH_SOCK", "GH_PAT", "OP_SESSION_team"}) {
    EXPECT_TRUE(looks_secret(name, "x")) << name;
  }
  for (const char* name : {"PATH", "PWD", "OLDPWD", "KEYBOARD", "MONKEY", "GIT_AUTHOR_NAME", "TOKENIZERS_PARALLELISM",
                           "XDG_SESSION_TYPE", "GOPRIVATE", "COMPASS"}) {
    EXPECT_FALSE(looks_secret(name, "x")) << name;
  }
  for (const char* value : {"pg://u:p@db/x", "redis://:p@h", "https://a.org https://u:p@b.org", "Host=a;Password=b",
                            "https://0123456789abcdef01234@a.org", "-----BEGIN EC PRIVATE KEY-----"}) {
    EXPECT_TRUE(looks_secret("A", value)) << value;
  }
  for (const char* value : {"ssh://git@a.org:22/x", "http://proxy:3128", "https://a.org:443/@scope/x", "a=b"}) {
    EXPECT_FALSE(looks_secret("A", value)) << value;
  }
}

TEST_F(Variables, EachModeKeepsItsShare) {
  environment.insert({{"CC", "cc"}, {"LC_ALL", "C"}, {"A_TOKEN", "t"}, {"LD_PRELOAD", "x"}});
  use_profile("env.inherit = 'core'");
  EXPECT_EQ(dropped(), (Strings{"A_TOKEN", "CC", "LD_PRELOAD"}));
  use_profile("");
  EXPECT_EQ(dropped(), (Strings{"A_TOKEN", "LD_PRELOAD"}));
  use_profile("env = { inherit = 'all', pass = ['*'] }");
  EXPECT_EQ(dropped(), Strings{"LD_PRELOAD"});
  EXPECT_EQ(inside("LD_PRELOAD"), "");
  flag("env", "LD_PRELOAD");
  EXPECT_EQ(inside("LD_PRELOAD"), "x");
}

TEST_F(Variables, AFullNameOutranksAPatternAndALaterLayerAnEarlierOne) {
  environment.insert({{"A_1", "1"}, {"A_2", "2"}, {"B", "outer"}, {"C", "3"}});
  file("base.toml", "env = { remove = ['A_*', 'C'], pass = ['A_1', 'A*'], set = { B = 'set' } }");
  use_profile("extends = 'base.toml'");
  EXPECT_EQ(dropped(), (Strings{"A_2", "C"}));
  use_profile("extends = 'base.toml'\nenv.remove = ['A_*']");
  flag("env", "B");
  flag("env", "C");
  EXPECT_EQ(dropped(), (Strings{"A_1", "A_2"}));
  EXPECT_EQ(inside("B"), "outer");
}

TEST_F(Variables, GitsSettingsStayOrGoTogether) {
  environment.insert({{"GIT_CONFIG_COUNT", "1"}, {"GIT_CONFIG_KEY_0", "safe.directory"}, {"GIT_CONFIG_VALUE_0", "*"}});
  EXPECT_EQ(dropped(), Strings{});
  environment["GIT_CONFIG_KEY_0"] = std::string("http.extraHeader");
  EXPECT_EQ(dropped().size(), 3U);
  environment["GIT_CONFIG_KEY_0"] = std::string("url.https://u:p@a.org/.insteadOf");
  EXPECT_EQ(dropped().size(), 3U);
}

TEST_F(Variables, AMaskedSecretIsLeftOutUnderAnyName) {
  environment.insert({{"T", "0123456789"}, {"COPY", "Bearer 0123456789"}, {"R", "r"}});
  use_profile(R"(env = { inherit = "all", pass = ["T"] }
                 secret = [{ env = "T", domains = ["a.org"] }]
                 route = [{ prefix = "/a", upstream = "https://a.org", header = "A", value = "${R}" }])");
  EXPECT_EQ(dropped(), (Strings{"COPY", "R", "T"}));
  flag("env", "T=real");
  EXPECT_TRUE(mentions(refusal(), "a secret's variable"));
}

TEST_F(Variables, TheNetworkMarkerTellsTheTruth) {
  EXPECT_EQ(inside("SBX_NETWORK_DISABLED"), "1");
  environment.emplace("SBX_NETWORK_DISABLED", "1");
  flag("net");
  EXPECT_EQ(inside("SBX_NETWORK_DISABLED"), "");
}

TEST_F(Variables, CachesPointWhereTheCommandCanWriteUnlessPassedByName) {
  environment["PIP_CACHE_DIR"] = at("out");
  for (const char* profile : {"workspace-write", "strict"}) {
    request.profile = profile;
    const Policy policy = load();
    const Environment variables = command_environment(policy, environment);
    for (const char* name : {"XDG_CACHE_HOME", "npm_config_cache", "PIP_CACHE_DIR", "GOCACHE", "CARGO_HOME"}) {
      EXPECT_TRUE(may(policy, Operation::write, value_of(variables, name))) << profile << ' ' << name;
    }
  }
  flag("env", "PIP_CACHE_DIR");
  EXPECT_EQ(inside("PIP_CACHE_DIR"), at("out"));
}

TEST_F(Variables, TheUsersStoresServeOffline) {
  for (const char* store :
       {".cargo/registry", "go/pkg/mod/cache/download", ".m2/repository", ".gradle/caches/modules-2"}) {
    folder(std::string("home/") + store);
  }
  file("home/.config/go/env", "GOPROXY=https://go.example.org\n");
  EXPECT_EQ(inside("CARGO_HOME"), at("home/.cargo"));
  EXPECT_EQ(inside("CARGO_NET_OFFLINE"), "true");
  EXPECT_EQ(inside("GOPROXY"), "file://" + at("home/go/pkg/mod/cache/download") + ",https://go.example.org");
  EXPECT_EQ(inside("GONOSUMDB"), "*");
  EXPECT_TRUE(mentions(inside("MAVEN_ARGS"), "tail=" + at("home/.m2/repository") + " --offline"));
  EXPECT_EQ(inside("GRADLE_RO_DEP_CACHE"), at("home/.gradle/caches"));

  flag("allow-domain", "**.crates.io");
  EXPECT_EQ(inside("CARGO_HOME"), load().places.cache + "/cargo");
  EXPECT_EQ(inside("CARGO_NET_OFFLINE") + inside("GONOSUMDB"), "");
  request.profile = "strict";
  EXPECT_EQ(inside("GOPROXY") + inside("GRADLE_RO_DEP_CACHE"), "");
}

TEST_F(Variables, AToolIsToldToSkipAConfigThatIsHidden) {
  EXPECT_EQ(inside("npm_config_userconfig"), "");
  file("home/.npmrc");
  file("home/.gitconfig");
  EXPECT_TRUE(is_within(inside("npm_config_userconfig"), load().places.settings));
  EXPECT_TRUE(is_within(inside("GIT_CONFIG_GLOBAL"), load().places.settings));
  request.profile = "strict";
  EXPECT_EQ(inside("npm_config_userconfig"), "/dev/null");
  flag("read", "~/.npmrc");
  EXPECT_EQ(inside("npm_config_userconfig"), "");
  EXPECT_EQ(inside("GIT_CONFIG_GLOBAL"), "/dev/null");
}

TEST_F(Variables, PreparingTheCacheFollowsNoLinkThatACommandLeftThere) {
  file("home/.cargo/config.toml", "jobs = 2");
  file("home/.gradle/gradle.properties");
  const Policy policy = load();
  folder(policy.places.cache);
  std::filesystem::create_symlink(at("out"), policy.places.cache + "/gradle");
  prepare_tool_folders(policy, environment);
  EXPECT_TRUE(std::filesystem::is_empty(at("out")));
  EXPECT_EQ(read_document(policy.places.cache + "/cargo/config.toml"), "jobs = 2");
}

}  // namespace
}  // namespace sbx
