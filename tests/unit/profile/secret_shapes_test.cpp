#include <gtest/gtest.h>

#include "profile/environment_filter.h"

namespace sbx {
namespace {

using Cases = std::initializer_list<std::pair<const char*, const char*>>;

TEST(SecretShapes, AreFoundInsideAValue) {
  for (const char* value :
       {"Endpoint=sb://a.test/;SharedAccessKey=S", "https://a.test/x?sv=1&sig=S", "Authorization: Bearer S",
        "X-Api-Key:S", R"({"apiKey":"S"})", R"({\"client_secret\": \"S\"})", "--password S", "-Ddb.password=S",
        "curl -u me:S", "Uid=a;Pwd=S", "me:S@tcp(db)/x", "pg://u:a/b@h", "'http.extraheader'='X: S'"}) {
    EXPECT_TRUE(looks_secret("A", value)) << value;
  }
  for (const std::string prefix : {"ghp_", "sk-ant-", "AKIA", "glpat-", "eyJ"}) {
    EXPECT_TRUE(looks_secret("A", "x " + prefix + std::string(20, 'A'))) << prefix;
  }
}

TEST(SecretShapes, CountsSwitchesAndFoldersStay) {
  for (const auto& [name, value] :
       Cases{{"MAX_THINKING_TOKENS", "9000"},
             {"TIKTOKEN_CACHE_DIR", "cache"},
             {"TOKEN_TTL", "30s"},
             {"SKIP_AUTH", "1"},
             {"PASSWORD_STORE_DIR", "/p"},
             {"PATH", "/opt/keys:/a/api-token:/sk-learn-experiments-2024/bin"},
             {"LS_COLORS", "di=01;34:*.key=01;35:*.pat=00"},
             {"PS1", R"(\u@\h:\w\$ )"},
             {"NO_PROXY", "auth:8080,a.test"},
             {"JAVA_TOOL_OPTIONS", "-Duser.home=/h -Djavax.net.ssl.keyStore=/k"},
             {"GIT_CONFIG_KEY_0", "credential.helper"},
             {"GIT_CONFIG_PARAMETERS", "'user.signingkey'='A' 'credential.helper'='store'"}}) {
    EXPECT_FALSE(looks_secret(name, value)) << name;
  }
  for (const auto& [name, value] : Cases{{"DB_PASSWORD", "1234"},
                                         {"DB_PASSWORD", "1"},
                                         {"SIM_PIN", "1234"},
                                         {"API_TOKEN", "123456"},
                                         {"MAX_TOKENS", "abc"},
                                         {"SECRET_DIR", "abc"},
                                         {"GIT_CONFIG_PARAMETERS", "'a.b'='c' 'github.token=S'"},
                                         {"GIT_CONFIG_KEY_0", "http.https://a.test/.extraHeader"}}) {
    EXPECT_TRUE(looks_secret(name, value)) << name;
  }
}

TEST(SecretShapes, OnlyAClearNameDropsAVariable) {
  for (const char* name : {"DBPASS", "DBPW", "DBPWD", "PGPASS", "ADMINPASS", "ROOTPASS", "ROOTPW", "REQUIREPASS",
                           "MASTERAUTH", "ENCRYPTIONKEY"}) {
    EXPECT_TRUE(looks_secret(name, "x")) << name;
  }
  for (const char* name : {"BYPASS", "SSH_ASKPASS", "PGPASSFILE", "SALT_MASTER", "SORTKEY", "CATCH_PHRASE"}) {
    EXPECT_FALSE(looks_secret(name, "x")) << name;
  }
  EXPECT_FALSE(looks_secret("A", "https://host:81/a@b"));
}

TEST(SecretShapes, AreFoundAtTheEndOfALongValue) {
  for (const char* piece : {"a=", "://", "a:", "a ", "\""}) {
    std::string value;
    while (value.size() < 130'000) value += piece;
    EXPECT_FALSE(looks_secret("A", value)) << piece;
    EXPECT_TRUE(looks_secret("A", value + " token=S")) << piece;
  }
}

}  // namespace
}  // namespace sbx
