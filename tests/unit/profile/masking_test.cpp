#include "profile/secrets/masking.h"

#include <gtest/gtest.h>

namespace sbx {
namespace {

// With an X for each stand-in, or the reason why the file cannot be masked.
std::string shown_as(const std::string& name, std::string_view text) {
  MaskedFile masked = mask_secrets("/work/" + name, text);
  for (size_t at = 0; (at = masked.text.find("sbx_")) != std::string::npos;) {
    masked.text.replace(at, masked.text.find_first_not_of("0123456789abcdef", at + 4) - at, "X");
  }
  return masked.problem.empty() ? masked.text : "! " + masked.problem;
}

TEST(Masking, KeepsEveryOtherByteOfADotenvFile) {
  EXPECT_EQ(
      shown_as(".env",
               "\xef\xbb\xbf"
               "API_KEY=abc\r\n# the port\r\nPORT=3000 # usual\r\nexport A_TOKEN = 'b c'\r\n\r\n  B_SECRET=\"q\\\"r\""),
      "\xef\xbb\xbf"
      "API_KEY=X\r\n# the port\r\nPORT=3000 # usual\r\nexport A_TOKEN = 'X'\r\n\r\n  B_SECRET=\"X\"");
}

TEST(Masking, LeavesWhatIsNoSecret) {
  const std::string text =
      "AUTH_ENABLED=true\nNEXTAUTH_URL=http://localhost:3000\nAUTH_URL=https://a.test/in\nAPI_KEY=\nMAX_TOKENS=9\n"
      "DB_PASSWORD=${OTHER}\nURL=postgres://me:${DB_PASSWORD}@db/x\nMODEL=claude-3-5-sonnet-20241022\nDIR='C:\\'\n"
      "TENANT=123e4567-e89b-12d3-a456-426614174000\nGOOGLE_APPLICATION_CREDENTIALS=./key.json\nTOKEN= # later\n";
  EXPECT_EQ(shown_as(".env", text), text);
}

TEST(Masking, TakesTheLongestReadingOfAValue) {
  EXPECT_EQ(shown_as(".env", "KEY=\"a\nb=\nc\"\nN=1\n"), "KEY=\"X\"\nN=1\n");
  EXPECT_EQ(shown_as(".env", "P=-----BEGIN PRIVATE KEY-----\nab==\n-----END PRIVATE KEY-----\nN=1"), "P=X\nN=1");
  EXPECT_EQ(shown_as(".env", "KEY=a\\\nb=c\nPASSWORD=a#b #c\nTOKEN='it'\\''s'\n"), "KEY=X\nPASSWORD=X \nTOKEN='X'\n");
  EXPECT_EQ(shown_as(".env", "A=\"open\nPASSWORD=hidden\nB=\"\n"), "A=\"X\"\n");
  EXPECT_EQ(shown_as("a.ini", "[db]\npassword = a\n  b=c\n\n  d\nhost: h\n"), "[db]\npassword = X\nhost: h\n");
}

TEST(Masking, FindsASecretByItsShapeAndInItsCopies) {
  EXPECT_EQ(
      shown_as(".env", "DB=postgres://me:pw@db:5432/x\nA=9f86d081884c7d659a2feaa0c55ad015\nB=https://h/?token=t\n"),
      "DB=postgres://me:X@db:5432/x\nA=X\nB=X\n");
  EXPECT_EQ(shown_as(".env", "PASSWORD=hunter2!!\nARGS=-phunter2!!\nDB_PASS=postgres\nDB_USER=postgres\n"),
            "PASSWORD=X\nARGS=-pX\nDB_PASS=X\nDB_USER=postgres\n");
  EXPECT_EQ(shown_as(".env", "# OLD_KEY=\"first\n# second\"\nN=1\n"), "\n\nN=1\n");
}

TEST(Masking, KeepsNestedFilesValid) {
  EXPECT_EQ(shown_as("a.json",
                     R"({"db": {"password": "a\"b", "port": 1}, "tokens": ["c", 1.5], "auth": {"on": true, "id": "d"},
"args": ["--token", "e", "f"], "u": "https:\/\/me:pw@h", "env": [{"value": "g", "name": "API_KEY"}]})"),
            R"({"db": {"password": "X", "port": 1}, "tokens": ["X", "X"], "auth": {"on": true, "id": "X"},
"args": ["--token", "X", "f"], "u": "X", "env": [{"value": "X", "name": "API_KEY"}]})");
  EXPECT_EQ(shown_as("a.toml",
                     "n = 1 # one\n[secrets]\na = '''\nb\n'''\n[[db]]\nx.password = \"c\"\ny = {token = 'd', z = 2}\n"),
            "n = 1 # one\n[secrets]\na = '''X'''\n[[db]]\nx.password = \"X\"\ny = {token = 'X', z = 2}\n");
  EXPECT_EQ(
      shown_as(
          "a.yml",
          "base: &b\r\n  key: |\r\n    a\r\n\r\n    # b\r\n  n: 1\r\nc:\r\n  <<: *b\r\n  list:\r\n  - token: 'd'\r\n"
          "    e: {password: f, g: h}\r\n  - DB_PASSWORD=i\r\n  secret: j\r\n    k\r\n"),
      "base: &b\r\n  key: X\r\n  n: 1\r\nc:\r\n  <<: *b\r\n  list:\r\n  - token: 'X'\r\n"
      "    e: {password: X, g: h}\r\n  - DB_PASSWORD=X\r\n  secret: X\r\n");
  const std::string number = mask_secrets("/a.json", R"({"pin": 987654})").text;
  EXPECT_EQ(number.find_first_not_of("0123456789", 8), 14);
  EXPECT_NE(number, R"({"pin": 987654})");
}

std::string with(std::string text, const char* password) { return text.replace(text.find("%%"), 2, password); }

// Each case has %% in the place of the password.
void expect_masked(const std::string& name, const Strings& cases, const char* password = "Hunter2x") {
  for (const std::string& one : cases) EXPECT_EQ(shown_as(name, with(one, password)), with(one, "X"));
}

TEST(Masking, KnowsShortAndJoinedNames) {
  for (const std::string name :
       {"pwd", "PWD", "DB_PWD_PROD", "DBPASS", "PGPASS", "ADMINPASS", "MAILPASS", "ROOTPW", "BINDPW", "DBPWD", "APPKEY",
        "ENCRYPTIONKEY", "WIFI_PSK", "SEED_PHRASE", "SALT", "SALT_PROD", "MNEMONIC"}) {
    expect_masked(".env", {name + "=%%"});
    expect_masked("a.ini", {name + "=%%"});
    expect_masked("a.toml", {name + "='%%'"});
    expect_masked("a.json", {"{\"" + name + R"(":"%%"})"});
    expect_masked("a.yml", {name + ": %%", "- " + name + "=%%"});
    EXPECT_EQ(shown_as(".env", "# " + name + "=Hunter2x\nN=1"), "\nN=1") << name;
  }
  expect_masked("a.yml", {"run: [redis-server, --requirepass, %%]", "run: [a, --appkey, %%]", "pwd:\n  prod: %%"});
  const std::string plain =
      "PWD=/src\nOLDPWD=~/a\nBYPASS=a\nPROXY_BYPASS=a\nCOMPASS=a\nSSH_ASKPASS=a\nVALKEY_HOST=a\nMONKEY=a\n"
      "SALT_ROUNDS=10\n";
  EXPECT_EQ(shown_as(".env", plain), plain);
}

TEST(Masking, FindsAPasswordInsideAValue) {
  for (const std::string value :
       {"redis-server --requirepass Hunter2x", "a --bindpw=Hunter2x", "${DB_PASSWORD:-Hunter2x}",
        "${DB_PASSWORD-Hunter2x}", "${A:-${APPKEY:=Hunter2x}}", "${db.password:Hunter2x}",
        "jdbc:oracle:thin:scott/Hunter2x@h", "jdbc:oracle:oci:scott/Hunter2x@//h:1521/x"}) {
    EXPECT_EQ(shown_as(".env", "A=" + value), "A=X");
    EXPECT_EQ(shown_as(".env", "# A=" + value), "");
  }
  for (const char* password : {"12/Hunter2x", "a/Hunter2x", "/Hunter2x"}) {
    expect_masked(".env",
                  {"A=postgres://u:%%@h/db", "A=smtp://me@example.org:%%@smtp.example.org", "A=https://u:%%@h/a",
                   "A=postgres://u:%%@h:5432/db?user=me@h"},
                  password);
  }
  expect_masked(".env", {"A=redis://u:%%@h"}, "a@b/Hunter2x");
  expect_masked(".env", {"A=https://u:%%@h/@scope/a"});
  const std::string plain =
      "A=https://host:443/a@b\nB=http://localhost:4873/@scope/a\nC=git+ssh://git@h:22/a.git@v1\nD=${PORT:-80}\n"
      "E=postgres://h:5432/db?user=me@h\nF=jdbc:oracle:thin:@//h:1521/x\nG=${PWD:-.}/a\n"
      "H=${TOKEN:-}\nI=${TOKEN:-${B}}\n";
  EXPECT_EQ(shown_as(".env", plain), plain);
}

TEST(Masking, KnowsAValueByWhatStandsBesideIt) {
  expect_masked(
      "a.json",
      {R"([{"ParameterKey":"DBPassword","ParameterValue":"%%"},{"ParameterKey":"Size","ParameterValue":"s"}])",
       R"({"Value":"%%","OptionName":"DB_PASS"})", R"({"name":"a","SecretValue":"%%"})",
       R"({"name":"API_KEY","values":["%%"]})", R"({"items":[{"data":{"a":"%%"},"kind":"Secret"}]})"});
  expect_masked(".env", {"HEADER_NAME=Authorization\nHEADER_VALUE=%%\nMAX_VALUE=a"});
  expect_masked(
      "a.yml", {"kind: Secret\nmetadata:\n  name: a\ndata:\n  a: %%\n---\nkind: ConfigMap\ndata:\n  a: b\n",
                "data:\n  a: b\n---\nstringData:\n  type: %%\nkind: \"Secret\"\n",
                "kind: Secret\nmetadata:\n  annotations:\n    kubectl.kubernetes.io/last-applied-configuration: %%\n"});
}

TEST(Masking, DropsCommentsThatMayHoldASecret) {
  for (const auto& [name, text] : std::initializer_list<std::pair<const char*, const char*>>{
           {".env", "# MNEMONIC=\"a Hunter2x\""},
           {".env", "# seed phrase: a Hunter2x"},
           {".env", "# the password was Hunter2x"},
           {"a.yml", "# api_keys:\n#   - Hunter2x"},
           {"a.yml", "api_keys:\n#   - Hunter2x"},
           {"a.yml", "api_keys:\n  - a\n#  - Hunter2x"},
           {"a.yml", "# - name: DB_PASSWORD\n#   value: Hunter2x"},
           {"a.yml", "# kind: Secret\n# data:\n#   a: Hunter2x"},
           {"a.yml", "kind: Secret\ndata:\n  a: b\n  # c: Hunter2x"},
           {"a.yml", "a: {password: b} # was Hunter2x"},
           {"a.yml", "password: b # was Hunter2x"},
           {"a.toml", "# [secrets]\n\n# a = 'Hunter2x'"},
           {"a.toml", "[secrets]\n# a = 'Hunter2x'"},
           {"a.toml", "password=\"a\" # was Hunter2x"},
           {"a.toml", "tokens = [\n  # 'Hunter2x',\n]"},
           {"a.ini", "; password=\n;   Hunter2x"},
           {"a.ini", "password = 'a' ; was Hunter2x"},
           {"a.json", "{\"password\": \"a\", // was Hunter2x\n\"n\": 1}"},
           {"a.json", "{/* \"tokens\":\n[\"Hunter2x\"] */}"}}) {
    const std::string shown = shown_as(name, text);
    EXPECT_TRUE(!shown.starts_with('!') && shown.find("Hunter2x") == std::string::npos) << text << '\n' << shown;
  }
}

TEST(Masking, KeepsHarmlessComments) {
  expect_masked(".env",
                {"# API keys\n# Get your key at https://a.test\nAPI_KEY=%%\n# OTHER_KEY=\n# PORT=80\nN=1 # one"});
  expect_masked("a.yml", {"# db:\n#   - a\npassword: %%\n# the port\nport: 1 # usual"});
  expect_masked("a.toml", {"# [server]\n[db]\n# who\npassword = '%%'\n# the port\nport = 1 # usual"});
}

TEST(Masking, ReadsYamlsDoubledQuote) {
  EXPECT_EQ(shown_as("a.yml", "password: 'it''s #x'\na: {token: 'it''s', b: '', c: ''''}\nd: '' # e\n"),
            "password: 'X'\na: {token: 'X', b: '', c: ''''}\nd: '' # e\n");
}

TEST(Masking, SaysWhyAFileCannotBeMasked) {
  EXPECT_EQ(shown_as(".env", "A=1\nKEY=\"open\nB=2\n"), "! sbx cannot read it as dotenv past line 1");
  EXPECT_EQ(shown_as(".env", "KEY=first\nsecond half\n"), "! sbx cannot read it as dotenv past line 1");
  EXPECT_EQ(shown_as(".env", "KEY=first\nMIIEvQ1BADAN2gkqhki3G9w0BAQ==\n"), "! one of its names looks like a secret");
  EXPECT_EQ(shown_as(".env", std::string(256, 'A') + "=1\n"), std::string(256, 'A') + "=1\n");
  EXPECT_EQ(shown_as(".env", std::string(257, 'A') + "=1\n"), "! one of its names has more than 256 bytes");
  EXPECT_EQ(shown_as(".env", std::string_view("A\0=\0", 4)), "! it is not UTF-8 text");
  EXPECT_EQ(shown_as(".pgpass", "db:5432:x:me:pw\n"), "! sbx cannot read it as dotenv");
  EXPECT_EQ(shown_as("redis.conf", "requirepass pw\n"), "! line 1 is not NAME = VALUE");
  EXPECT_EQ(shown_as("a.yaml", "a: &a pw\npassword: *a\n"), "! line 2 takes a secret from another place in the file");
  EXPECT_EQ(shown_as("a.json", R"({"key": "a)"), "! sbx cannot read it as JSON");
  EXPECT_EQ(shown_as("settings.xml", "<a password='b'/>"), "! it is XML");
  std::string many;
  for (int count = 0; count <= 1000; ++count) many += "KEY=a" + std::to_string(count) + '\n';
  EXPECT_EQ(shown_as(".env", many), "! it has more than 1000 secrets");
}

TEST(Masking, AStandInSaysNothingOfItsSecretButTheLength) {
  EXPECT_EQ(mask_secrets("/.env", "KEY=first-secret").text, mask_secrets("/.env", "KEY=other-secret").text);
  EXPECT_NE(mask_secrets("/.env", "KEY=first-secret").text, mask_secrets("/b/.env", "KEY=first-secret").text);
}

TEST(Masking, GivesTheValueOfAKeyOnlyIfItIsClear) {
  MaskedFile masked =
      mask_secrets("/.env", "A=\"plain\"\r\nB=1\nB=2\nC=\"a\\nb\"\nD='a\\b'\n", {"A", "B", "C", "D", "E"});
  EXPECT_EQ(masked.secrets["A"].real, "plain");
  EXPECT_TRUE(masked.text.starts_with("A=\"" + masked.secrets["A"].stand_in + "\"\r\nB=sbx_"));
  EXPECT_EQ(masked.secrets["B"].problem, "has several values for B");
  EXPECT_TRUE(masked.secrets["C"].problem.starts_with("has an escape"));
  EXPECT_EQ(masked.secrets["D"].real + masked.secrets["D"].problem, "a\\b");
  EXPECT_EQ(masked.secrets["E"].problem, "has no value for E");
  EXPECT_EQ(mask_secrets("/a.json", R"({"a": {"k": "1"}, "b": {"k": "2"}})", {"b.k"}).secrets["b.k"].real, "2");
}

}  // namespace
}  // namespace sbx
