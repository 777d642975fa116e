#include "profile/secrets/scrubbing.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

using enum SettingsFormat;

// Also as an editor on Windows saves it. What is clean comes back byte for byte.
void expect_clean(SettingsFormat format, const std::string& text, const std::string& expected) {
  const auto from_windows = [](const std::string& plain) {
    std::string saved = "\xef\xbb\xbf";
    for (const char letter : plain) saved += letter == '\n' ? "\r\n" : std::string(1, letter);
    return saved;
  };
  EXPECT_EQ(without_secrets(format, text).value_or("nothing"), expected);
  EXPECT_EQ(without_secrets(format, from_windows(text)).value_or("nothing"), expected);
  EXPECT_EQ(without_secrets(format, from_windows(expected)), from_windows(expected));
}

TEST(Scrubbing, NpmKeepsRegistriesAndSwitches) {
  const std::string kept = "@auth:registry=https://a.test/\nalways-auth=true\ncache=${HOME}/c\nauth-type=legacy\n";
  for (const char* secret :
       {"//a.test/:_authToken=S", "_auth = S", "//a.test:8/x/:_password=\"S\"", "; _authToken=S",
        "//a.test/:_authToken=${NPM_TOKEN}", "x=${NPM_TOKEN}", "\"//a.test/:_authToken\" \"S\"",
        "key=\"-----BEGIN PRIVATE KEY-----\nS\n-----END PRIVATE KEY-----\"", "# the password is S"}) {
    expect_clean(ini, secret + ('\n' + kept), kept);
  }
  expect_clean(ini, "_auth=S\n  ignore-scripts=true ; token=S\n", "  ignore-scripts=true\n");
}

TEST(Scrubbing, PipAndPropertiesRunOverSeveralLines) {
  expect_clean(ini, "[global]\nindex-url = https://u:S@a.test/s\nextra-index-url =\n  https://S@auth.test/s\n",
               "[global]\nindex-url = https://a.test/s\nextra-index-url =\n  https://auth.test/s\n");
  expect_clean(ini, "repoPassword=S\\\nS\na=b \\\n  c\nsigning.password:S\nurl=https\\://u\\:S@a.test\n",
               "a=b \\\n  c\nurl=https://a.test\n");
}

TEST(Scrubbing, Toml) {
  expect_clean(toml,
               "[registries.auth]\nindex = 'sparse+https://u:S@a.test/' # old\ntoken = \"\"\"\nS\n\"\"\"\n"
               "[install.scopes]\nt = { token = 'S', url = 'https://a.test' }\nr = 0.9\nx.token = 'S'\n"
               "run = ['x', '--token', 'S']\n[pypi-token]\nmine = 'S'\n",
               "[registries.auth]\nindex = 'sparse+https://a.test/'\n"
               "[install.scopes]\nt = {url = 'https://a.test'}\nr = 0.9\n");
  expect_clean(toml, "[env]\nSECRET_ID = { value = 'S' }\n", "[env]\n");
  expect_clean(toml, "# token = 'S'\na = 1\n", "a = 1\n");
}

TEST(Scrubbing, Yaml) {
  expect_clean(yaml,
               "npmScopes:\n  a:\n    npmAuthToken: >-\n      S\n    npmAlwaysAuth: true\n"
               "  b: {npmAuthIdent: 'u:S', npmRegistryServer: \"https://a.test\"}\n"
               "npmRegistries:\n  \"//a.test\":\n    npmAuthToken: ${T}\nl:\n- token: S\n  a: b\n",
               "npmScopes:\n  a:\n    npmAlwaysAuth: true\n  b: {npmRegistryServer: \"https://a.test\"}\n"
               "l:\n-\n  a: b\n");
  expect_clean(yaml, "---\nBUNDLE_HOST: \"u:S\"\nBUNDLE_A__TEST: S\nBUNDLE_WITHOUT: \"a:b\"\n",
               "---\nBUNDLE_WITHOUT: \"a:b\"\n");
  expect_clean(yaml, "channels:\n  - https://conda.test/t/S/team # x\n", "channels:\n  - https://conda.test/team\n");
}

TEST(Scrubbing, Json) {
  expect_clean(json, R"({"github-oauth": {"a.test": "S"}, "u": "https:\/\/u:S@a.test", "apiKey": "S", "n": [1.5]})",
               "{\"u\": \"https://a.test\", \"n\": [1.5]}\n");
}

TEST(Scrubbing, Xml) {
  expect_clean(
      xml,
      "<s><!-- <password>S</password> --><id>a</id><password><![CDATA[S]]></password><passphrase>S</passphrase>"
      "<httpHeaders><p>S</p></httpHeaders><p><name>token</name><value>S</value></p><sonar.login>S</sonar.login>"
      "<url>https://u:S@a.test</url></s>",
      "<s><id>a</id><url>https://a.test</url></s>\n");
  expect_clean(xml,
               "<c><packageSources><add key='auth' value='https://a.test'/></packageSources>"
               "<add value='S' key='ClearTextPassword'/><apikeys><add key='https://a.test' value='S'/></apikeys></c>",
               "<c><packageSources><add key='auth' value='https://a.test' /></packageSources></c>\n");
}

TEST(Scrubbing, Git) {
  expect_clean(git,
               "[user]\nsigningkey = AB\n[credential]\nhelper = store\nhelper = \"!f() { echo password=S; }; f\"\n"
               "[http]\nextraHeader = X: S\n[github]\ntoken = S\n[sendemail]\nsmtppass = S\n"
               "[url \"https://u:S@a.test/\"]\ninsteadOf = ssh://git@a.test/\n",
               "[user]\n\tsigningkey = \"AB\"\n[credential]\n\thelper = \"store\"\n"
               "[url \"https://a.test/\"]\n\tinsteadof = \"ssh://git@a.test/\"\n");
  expect_clean(git, "[url \"https://u:S@a.test/\"]\n", "");
  expect_clean(git, "[a]\nb = c # token = S\n", "[a]\n\tb = \"c\"\n");
}

TEST(Scrubbing, WhatCannotBeMadeSafeGivesNothing) {
  for (const SettingsFormat format : {ini, toml, yaml, json, xml, git, shell}) {
    EXPECT_FALSE(without_secrets(format, std::string("\xff\xfe"
                                                     "a\0",
                                                     4)));
  }
  EXPECT_FALSE(without_secrets(ini, "key=\"S\nS\n"));
  EXPECT_FALSE(without_secrets(toml, "token = 'S\n"));
  EXPECT_FALSE(without_secrets(yaml, "a: &x S\nnpmAuthToken: *x\n"));
  EXPECT_FALSE(without_secrets(json, std::string(100'000, '[')));
  EXPECT_FALSE(without_secrets(xml, "<a><password>S</a>"));
  EXPECT_FALSE(without_secrets(git, "[a]\ntoken = \"S\n"));
}

TEST(Scrubbing, AStartUpFileIsGivenWholeOrNotAtAll) {
  for (const char* text : {"export A_TOKEN=S", "declare -x DB_PASSWORD='$ecret'", "# A_KEY=\"S\"", "set -gx A_TOKEN S",
                           "setenv A_TOKEN S", "alias a='A_TOKEN=S b'", ": ${A_TOKEN:=S}", "A_TOKEN=${B:-S}",
                           "A_TOKEN=$(echo S)", "x=$(curl -H 'Authorization: Bearer S')", "export A=pg://u:S@h",
                           "export A_TOKEN=\\\nS", "BW_SESSION=S", "A_KEYS=(\n S\n)"}) {
    EXPECT_FALSE(without_secrets(shell, text)) << text;
  }
  for (const char* text :
       {"export SSH_AUTH_SOCK=/run/a", "BASH_ENV=~/.e", "FOO_TOKEN=$(pass show x)", "export A_TOKEN=\"${B}\"",
        "set -gx A_TOKEN (pass x)", "# set key bindings", "key=(\n Up \"${terminfo[kcuu1]}\"\n)",
        "export MAX_THINKING_TOKENS=9", "A_TOKEN=`cat f`",
        "alias a='curl -H \"Authorization: Bearer $T\" https://$U:$P@a.test'", "eval \"$(pyenv init -)\"",
        "# export SSH_KEY_PATH=\"~/.ssh/rsa_id\"", "__conda_setup=\"$('/c/bin/conda' 'shell.bash' 'hook')\"",
        "[ -s \"$NVM_DIR/nvm.sh\" ] && \\. \"$NVM_DIR/nvm.sh\"", "export PASSWORD_STORE_DIR=$HOME/.p"}) {
    EXPECT_EQ(without_secrets(shell, text), text);
  }
}

}  // namespace
}  // namespace sbx
