#include "profile/tools/tools.h"

#include <sys/time.h>

#include <algorithm>

#include "policy_fixture.h"
#include "profile/environment_filter.h"
#include "profile/tools/tool_folders.h"
#include "profile/tools/tool_grants.h"
#include "rules/nesting.h"

namespace sbx {
namespace {

constexpr std::string_view token = "s3cr3t-0123456789abcdef";

class Tools : public PolicyFixture {
 protected:
  void SetUp() override {
    PolicyFixture::SetUp();
    use_tools();
  }
  void use_tools(const std::string& more = {}) {
    use_profile(
        "extends = 'bare'\n[filesystem]\n':system' = 'read'\n':tools' = 'read'\n':workspace' = 'write'\n"
        "':cache' = 'write'\n" +
        more);
  }
  void tool(const std::string& text, const std::string& name = "forge") const {
    file("home/.config/sbx/tools/" + name + ".toml", text);
  }
  void npmrc() const { file("home/.npmrc", "ignore-scripts=true\n//a.test/:_authToken=" + std::string(token) + '\n'); }
  std::string inside(const std::string& name) { return value_of(command_environment(load(), environment), name); }
  Policy prepared() {
    Policy policy = load();
    if (!policy.places.cache.empty()) folder(policy.places.cache);
    prepare_tool_folders(policy, environment);
    return policy;
  }
};

TEST_F(Tools, ABadFileIsRefusedWithItsLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"raed = []", "did you mean 'read'"},
           {"read = ['x']", "not a tool's path"},
           {"read = ['~']", "not a tool's path"},
           {"read = ['~/a/../b']", "has . or .."},
           {"credentials = ['~/*.key']", "no wildcard"},
           {"env = {'A B' = 'x'}", "not a variable's name"},
           {"env = {A = ':cache/../x'}", "inside its folder"},
           {"env = {A = '{nowhere}/x'}", "unknown place"},
           {"settings = [{paths = ['~/a']}]", "'format'"},
           {"settings = [{paths = ['~/a'], format = 'inni'}]", "did you mean 'ini'"},
           {"variable = [{name = 'A', value = 'x', append = 'y'}]", "one of 'value'"},
           {"variable = [{name = 'A', value = 'x', when = ['onlin']}]", "did you mean 'online'"},
           {"variable = [{name = 'A', value = 'x', when = ['readable ~/x']}]", "one of the file's places"},
           {"variable = [{name = 'A', value = 'x', separator = ':'}]", "'separator' goes only"},
           {"settings = [{paths = ['~/a'], format = 'ini', trust_key = 'ca'}]", "'trust_key' goes only"},
           {"proxy = {adress = ['A']}", "did you mean 'address'"},
           {"hint = [{error = 'x'}]", "a hint needs"},
           {"link = [{each = '*'}]", "a link or a copy needs"}}) {
    tool('\n' + text);
    EXPECT_TRUE(mentions(refusal(), "forge.toml:2: ")) << text;
    EXPECT_TRUE(mentions(refusal(), message));
  }
}

TEST_F(Tools, ThePlaceIsOnlyAWholeGrantToRead) {
  for (const char* rule : {"':tools' = 'write'", "':tools' = 'none'", "':tools/x' = 'read'"}) {
    use_profile(std::string("[filesystem]\n") + rule);
    EXPECT_TRUE(mentions(refusal(), "only be granted for reading")) << rule;
  }
}

TEST_F(Tools, ThePlaceOpensOnlyWhatNoRuleHides) {
  tool("read = ['~/a', '~/b/in', '~/.ssh/in', '$VENV', '~/c/in', '$LINKED']\ncredentials = ['~/a/login']");
  for (const char* name : {"home/a", "home/b/in", "home/.ssh/in", "w/venv", "home/c/in"}) folder(name);
  std::filesystem::create_symlink(at("out"), at("w/planted"));
  environment.insert({{"VENV", at("w/venv")}, {"LINKED", at("w/planted")}});
  file("etc/requirements.toml", "deny = ['~/c']");
  use_tools("'~/b' = 'none'");
  EXPECT_TRUE(reads("home/a/x"));
  EXPECT_TRUE(writes("w/venv/x"));
  for (const char* path : {"home/a/login", "home/b/in", "home/.ssh/in", "home/c/in", "home/other", "out"}) {
    EXPECT_FALSE(reads(path)) << path;
  }
}

TEST_F(Tools, ThePlaceOpensAClosedFolder) {
  for (const char* name : {"home/a/in", "out/b"}) folder(name);
  const FilePolicy files{.rules = {{.path = "/", .effect = Effect::read},
                                   {.path = at("home"), .kind = PathKind::closed},
                                   {.path = at("out")}}};
  std::vector<Resolution> paths;
  for (const char* name : {"home/a/in", "home/a", "home/absent", "out/b", "w"})
    paths.push_back(Resolver().resolve(at(name)));
  const Places places;
  const std::vector<FileRule> grants = tool_grants(ToolAccess(files, true, places), paths, nullptr);
  ASSERT_EQ(grants.size(), 1U);
  EXPECT_EQ(grants[0].path, at("home/a"));
}

TEST_F(Tools, AProjectCanTakeToolsAndSettingsAway) {
  tool("read = ['~/a', '~/b']");
  for (const char* name : {"home/a/in", "home/b"}) folder(name);
  npmrc();
  file("w/.sbx/profile.toml", "extends = 'workspace-write'\nfilesystem = {'~/a/in' = 'none'}");
  EXPECT_TRUE(reads("home/a/x"));
  EXPECT_FALSE(reads("home/a/in"));
  EXPECT_TRUE(reads(inside("npm_config_userconfig")));
  EXPECT_NE(inside("npm_config_userconfig"), "/dev/null");
  for (const char* text : {"extends = 'workspace-write'\nfilesystem = {'~/.npmrc' = 'none'}", "extends = 'strict'"}) {
    file("w/.sbx/profile.toml", text);
    EXPECT_EQ(inside("npm_config_userconfig"), "/dev/null") << text;
  }
  EXPECT_FALSE(reads("home/b"));
}

TEST_F(Tools, AbsentCredentialsGetRulesOnlyWhereTheyCouldBeRead) {
  const auto names_it = [&](const FileRule& rule) { return rule.path == at("home/.ssh"); };
  EXPECT_TRUE(std::ranges::none_of(load().files.rules, names_it));
  flag("write", "~");
  EXPECT_FALSE(writes("home/.ssh/authorized_keys"));
  EXPECT_TRUE(writes("home/other"));
}

TEST_F(Tools, AReplacementCannotUncoverWhatTheBuiltInHides) {
  tool("read = ['~/.cargo']", "cargo");
  file("home/.cargo/config.toml");
  EXPECT_TRUE(reads("home/.cargo/other"));
  EXPECT_FALSE(reads("home/.cargo/credentials.toml"));
  EXPECT_FALSE(reads("home/.cargo/config.toml"));
  EXPECT_EQ(inside("CARGO_HOME"), "");
}

TEST_F(Tools, EachPathOfAListIsHidden) {
  environment["KUBECONFIG"] = at("out/a") + ':' + at("out/b");
  flag("read", at("out"));
  EXPECT_FALSE(reads("out/a") || reads("out/b"));
  EXPECT_TRUE(reads("out/c"));
}

TEST_F(Tools, AFileWithNoVariableIsGrantedOrServed) {
  file("home/.yarnrc", "registry \"https://a.test\"\n");
  EXPECT_TRUE(reads("home/.yarnrc"));
  EXPECT_TRUE(load().files.stand_ins.empty());
  file("home/.yarnrc", "registry \"https://a.test\"\n_authToken " + std::string(token) + '\n');
  const Policy policy = load();
  EXPECT_FALSE(may(policy, Operation::read, "home/.yarnrc"));
  ASSERT_EQ(policy.files.stand_ins.size(), 1U);
  EXPECT_EQ(policy.files.stand_ins[0].path, at("home/.yarnrc"));
  EXPECT_TRUE(mentions(policy.files.stand_ins[0].text, "https://a.test"));
  EXPECT_FALSE(mentions(wire::encode(policy), std::string(token)));
}

TEST_F(Tools, ACopyIsServedInPlaceWhenNoVariableCanNameIt) {
  npmrc();
  EXPECT_TRUE(load().files.stand_ins.empty());
  file("w/yarn.lock");
  EXPECT_EQ(load().files.stand_ins.size(), 1U);
  std::filesystem::remove(at("w/yarn.lock"));
  file("home/.cache", "not a folder");
  EXPECT_EQ(load().files.stand_ins.size(), 1U);
  EXPECT_EQ(inside("npm_config_userconfig"), "");
}

TEST_F(Tools, SettingsBehindALinkThatACommandCouldHaveMadeAreNotCopied) {
  file("out/private", "a=b");
  std::filesystem::create_symlink(at("out/private"), at("w/npmrc"));
  environment["npm_config_userconfig"] = at("w/npmrc");
  EXPECT_TRUE(load().tools.copies.empty());
  EXPECT_FALSE(reads("out/private"));
  environment["npm_config_userconfig"] = at("out/private");
  EXPECT_EQ(load().tools.copies.size(), 1U);
}

TEST_F(Tools, OneToolsFormatDoesNotUncoverAnothersSecrets) {
  tool("settings = [{paths = ['~/.forge.xml'], format = 'xml'}]");
  file("home/.forge.xml", "<a><password>\nhunter2\n</password></a>\n");
  file("home/.gitconfig", "[include]\npath = .forge.xml\n");
  std::filesystem::create_symlink(at("home/.forge.xml"), at("w/npmrc"));
  environment["npm_config_userconfig"] = at("w/npmrc");
  flag("read", "~");
  EXPECT_FALSE(reads("home/.forge.xml"));
  EXPECT_FALSE(mentions(wire::encode(load()), "hunter2"));
}

TEST_F(Tools, ANestedRunKeepsTheSettingsUnlessItDeniesThem) {
  npmrc();
  file("home/.yarnrc", "_authToken " + std::string(token) + '\n');
  const Policy outer = prepared();
  environment = command_environment(outer, environment);
  EXPECT_EQ(narrowing(outer, load(&outer)), std::nullopt);
  EXPECT_EQ(command_environment(load(&outer), environment), environment);
  for (const std::string name : {".npmrc", ".yarnrc"}) {
    use_tools("'~/" + name + "' = 'none'");
    EXPECT_NE(narrowing(outer, load(&outer)), std::nullopt) << name;
  }
}

TEST_F(Tools, CopiesAreMendedAndThoseLongUnusedAreRemoved) {
  const auto age = [](std::string_view path, time_t days) {
    const timeval then{.tv_sec = std::time(nullptr) - days * 24 * 60 * 60};
    ASSERT_EQ(::utimes(std::string(path).c_str(), std::array{then, then}.data()), 0);
  };
  Strings copies;
  for (const char* text : {"a=1", "a=2", "a=3"}) {
    file("home/.npmrc", text);
    copies.push_back(prepared().tools.copies.at(0).path);
  }
  std::filesystem::remove(copies[2]);
  std::filesystem::create_symlink(at("out/target"), copies[2]);
  age(parent_path(copies[0]), 31);
  age(parent_path(copies[1]), 29);
  age(parent_path(copies[2]), 31);
  prepared();
  EXPECT_FALSE(std::filesystem::exists(copies[0]));
  EXPECT_EQ(read_document(copies[1]), "a=2");
  EXPECT_EQ(read_document(copies[2]), "a=3");
  EXPECT_TRUE(std::filesystem::is_empty(at("out")));
}

TEST_F(Tools, GradleGetsItsSettingsAndDistributionsInTheCache) {
  file("home/.gradle/gradle.properties", "org.gradle.jvmargs=-Xmx1g\nrepoPassword=" + std::string(token) + '\n');
  file("home/.gradle/init.d/plain.gradle", "println 'hello'\n");
  file("home/.gradle/init.d/login.gradle", "password = '" + std::string(token) + "'\n");
  file("home/.gradle/wrapper/dists/8/x/gradle.zip", "zip");
  file("home/.gradle/wrapper/dists/8/x/gradle.zip.lck");
  file("w/gradlew");
  const std::string home = prepared().places.cache + "/gradle/";
  EXPECT_TRUE(mentions(notices, "login.gradle"));
  EXPECT_TRUE(mentions(read_document(home + "gradle.properties"), "-Xmx1g"));
  EXPECT_FALSE(mentions(read_document(home + "gradle.properties"), std::string(token)));
  EXPECT_EQ(read_document(home + "init.d/plain.gradle"), "println 'hello'\n");
  EXPECT_EQ(read_document(home + "wrapper/dists/8/x/gradle.zip"), "zip");
  EXPECT_FALSE(std::filesystem::exists(home + "init.d/login.gradle"));
  EXPECT_FALSE(std::filesystem::exists(home + "wrapper/dists/8/x/gradle.zip.lck"));

  std::filesystem::remove_all(at("home/.gradle"));
  prepared();
  EXPECT_FALSE(std::filesystem::exists(home + "gradle.properties"));
  EXPECT_TRUE(std::filesystem::is_empty(home + "init.d"));
}

TEST_F(Tools, ProbesBecomeAbsolutePatterns) {
  tool("probes = ['~/.forge_history*', '$UNSET/x']");
  EXPECT_EQ(load().files.harmless_probes.back(), at("home/.forge_history*"));
}

}  // namespace
}  // namespace sbx
