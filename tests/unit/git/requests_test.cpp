#include <gtest/gtest.h>

#include "base/files.h"
#include "brokers/git/objects.h"
#include "brokers/git/packets.h"
#include "brokers/git/push_request.h"
#include "rules/git/address.h"
#include "rules/git/push_patterns.h"

namespace sbx::git {
namespace {

using namespace std::string_literals;

Stream stream_of(std::string_view bytes) { return Stream(require_memory_file(bytes)); }
std::string id_of(char digit) {
  return std::string(40, digit);
}  // NOLINT(*-braced-init-list): that would be two letters
std::string url_of(std::string_view text) {
  const std::optional<GitAddress> address = parse_git_address(text);
  return address ? address->url() : "none";
}

TEST(GitAddress, HasOneSpellingWithoutAnHttpLogin) {
  EXPECT_EQ(url_of("git@host.org:a/b.git"), "git@host.org:a/b.git");
  EXPECT_EQ(url_of("ssh://git@host.org/a%20b"), "git@host.org:/a b");
  EXPECT_EQ(url_of("git+ssh://host.org/~me/a"), "host.org:~me/a");
  EXPECT_EQ(url_of("ssh://me@[::1]:2222/a%25"), "ssh://me@[::1]:2222/a%25");
  EXPECT_EQ(url_of("me@[::1]:a"), "me@[::1]:a");
  EXPECT_EQ(url_of("https://me:p%40ss@host.org:8443/a.git"), "https://host.org:8443/a.git");
}

TEST(GitAddress, IsNeverAnOptionAShellWordOrAnotherTransport) {
  for (const char* text :
       {"-oProxyCommand=x:a", "ssh://-oX/a", "-l@host:a", "host:-u", "a$(b)@host:a", "ho`st`:a", "ssh://host/a%0a",
        "https://me%0a@host/a", "ext::sh -c x", "file:///a", "git://host/a", "/a:b", "../a", "ssh://host:port/a", ""}) {
    EXPECT_EQ(url_of(text), "none") << text;
  }
}

TEST(GitAddress, OfASubmoduleCanBeRelative) {
  const auto relative = [](std::string_view text, std::string_view base) {
    const std::optional<GitAddress> address = submodule_address(text, parse_git_address(base).value_or(GitAddress{}));
    return address ? address->url() : "none";
  };
  EXPECT_EQ(relative("../c.git", "git@host:a/b.git"), "git@host:a/c.git");
  EXPECT_EQ(relative("../../c/d", "git@host:a/b.git"), "git@host:c/d");
  EXPECT_EQ(relative("./c", "https://host/a/b/"), "https://host/a/b/c");
  EXPECT_EQ(relative("../../c", "https://host/a"), "none");
  EXPECT_EQ(relative("../-c", "host:a"), "none");
}

TEST(PushPattern, CoversOnlyWhatItNames) {
  EXPECT_TRUE(push_pattern_within("agent/a/b", {"refs/heads/agent/*"}));
  EXPECT_TRUE(push_pattern_within("agent/a", {"+agent/*"}));
  EXPECT_FALSE(push_pattern_within("+agent/a", {"agent/*"}));
  EXPECT_FALSE(push_pattern_within("*", {"agent/*"}));
  for (const char* other : {"refs/tags/v1", "refs/for/main", "option:ci.skip"}) {
    EXPECT_FALSE(push_pattern_within(other, {"+*"})) << other;
  }
  EXPECT_FALSE(push_pattern_within("refs/for/main%submit", {"refs/for/*"}));
  EXPECT_TRUE(push_pattern_within("refs/for/main%wip", {"refs/for/*%wip"}));
}

TEST(PushPattern, ForABranchWithAMisleadingNameIsSpelledOut) {
  EXPECT_EQ(push_pattern_for("refs/heads/a/b"), "a/b");
  for (const char* name : {"refs/heads/+main", "refs/heads/refs/tags/v1", "refs/heads/-f"}) {
    EXPECT_EQ(push_pattern_for(name), name);
  }
}

TEST(PushPattern, ThatIsMistypedIsRefused) {
  for (const char* text : {"", "+", "refs/*", "refs/t*/a", "a b", "agent/", "a:b", "option:"}) {
    EXPECT_THROW(check_push_pattern(text), Failure) << text;
  }
  for (const char* text : {"*", "+agent/*", "refs/tags/v*", "option:merge_request.*"}) check_push_pattern(text);
}

TEST(PushRequest, IsPassedOnWithOnlyWhatWasUnderstood) {
  const std::string update = id_of('0') + ' ' + id_of('a') + " refs/heads/a";
  const Stream client =
      stream_of(packet(update + "\0 report-status novel push-options"s) + "0000" + packet("x") + "0000PACK");
  EXPECT_EQ(read_push_request(client).text(),
            packet(update + "\0 report-status push-options"s) + "0000" + packet("x") + "0000");
  EXPECT_EQ(client.read_to_end(9), "PACK");
}

TEST(PushRequest, IsRefusedUnlessItIsPlainUpdates) {
  const std::string ids = id_of('0') + ' ' + id_of('a') + ' ';
  const std::string good = packet(ids + "refs/heads/a");
  std::string flood;
  const std::string with_nul = packet(ids + "refs/heads/b\0c"s);
  for (int index = 0; flood.size() <= 1 << 20; ++index) flood += packet(ids + "refs/heads/" + std::to_string(index));
  for (const std::string& lines :
       {packet("push-cert\0 report-status"s), packet(ids + "HEAD"), packet(ids + "refs/heads/a/../main"), good + good,
        good + with_nul, good + packet("shallow " + id_of('a')), good + "0001", "00zz"s, flood}) {
    EXPECT_THROW(read_push_request(stream_of(lines + "0000")), Failure) << lines.substr(0, 200);
  }
}

std::string commit_with(const std::string& headers, const std::string& message) {
  return "tree " + id_of('0') + '\n' + headers + "author a\ncommitter c\n\n" + message;
}

// Here a commit's hash is its last letter, repeated.
bool proves(const Strings& commits, const Strings& shallow = {}) {
  std::string batch;
  for (const std::string& text : commits)
    batch += id_of('c') + " commit " + std::to_string(text.size()) + '\n' + text + '\n';
  return proves_ancestry(stream_of(batch), {id_of('a'), id_of('c')}, shallow,
                         [](const std::string& text) { return id_of(text.back()); });
}

TEST(Ancestry, IsProvedOnlyByAChainOfHashes) {
  const auto parent = [](char digit) { return "parent " + id_of(digit) + '\n'; };
  const Strings chain{commit_with(parent('e') + parent('b'), "c"), commit_with(parent('a'), "b")};
  EXPECT_TRUE(proves(chain));
  EXPECT_FALSE(proves(chain, {id_of('b')}));
  EXPECT_FALSE(proves({chain[0]}));
  EXPECT_FALSE(proves({commit_with(parent('a'), "d")}));  // sent under the name of c
  EXPECT_FALSE(proves({commit_with("", parent('a') + "c")}));
  EXPECT_FALSE(proves({commit_with("encoding x\n" + parent('a'), "c")}));
}

TEST(Signing, TakesOnlyACommitOrATag) {
  EXPECT_EQ(describe_signable(commit_with("", "Title\n\nBody\n")), "commit: Title");
  EXPECT_EQ(describe_signable("object " + id_of('a') + "\ntype commit\ntag v1\ntagger t\n\nText\n"), "tag: v1");
  for (const std::string& text : {""s, "certificate version 0.1\n"s, "tree " + id_of('a') + "\nI owe you\n"}) {
    EXPECT_EQ(describe_signable(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace sbx::git
