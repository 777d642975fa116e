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

TEST(Masking, SaysWhyAFileCannotBeMasked) {
  EXPECT_EQ(shown_as(".env", "A=1\nKEY=\"open\nB=2\n"), "! sbx cannot read it as dotenv past line 1");
  EXPECT_EQ(shown_as(".env", "KEY=first\nsecond half\n"), "! sbx cannot read it as dotenv past line 1");
  EXPECT_EQ(shown_as(".env", "KEY=first\nMIIEvQ1BADAN2gkqhki3G9w0BAQ==\n"), "! one of its names looks like a secret");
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
