#include "monitor/outside_reads.h"

#include <sys/stat.h>

#include "message_fixture.h"
#include "monitor/repository_records.h"

namespace sbx {
namespace {

class ReadsForTheSupervisor : public MessageFixture {
 protected:
  // As the monitor does it: the check first. Nothing if the channel is closed without an answer.
  template <class Query, class... Descriptors>
  std::optional<Message> answer_to(ToMonitor kind, const std::string& body, Descriptors... descriptors) {
    auto [ours, theirs] = Channel::make_pair();
    {
      const checked::Message query = check_message(message_of(kind, body, theirs.release(), std::move(descriptors)...),
                                                   Origin::supervisor, policy);
      if (const Query* taken = std::get_if<Query>(&query)) outside_reads.answer(*taken);
    }
    return ours.receive();
  }

  Fd opened(const std::string& path) {
    std::optional<Message> answer = answer_to<checked::OpenFile>(ToMonitor::open_file, at(path));
    return answer ? std::move(answer->descriptors.at(0)) : Fd();
  }
  std::string text_at(const std::string& path) {
    const Fd given = opened(path);
    return given ? *read_all(given.get(), 4096) : "refused";
  }

  // The paths that the answer protects, or "refused".
  Strings rules_of(const std::string& named, const std::string& given) {
    const std::optional<Message> answer = answer_to<checked::ReadLocalRules>(
        ToMonitor::local_rules, wire::encode(LocalRulesQuery{at(named), Ownership::foreign}), entry(given));
    if (!answer) return {"refused"};
    Strings paths;
    for (const FileRule& rule : wire::decode<LocalRulesAnswer>(answer->body).rules) paths.push_back(rule.path);
    return paths;
  }
  void repository(const std::string& path, const std::string& config) const {
    file(path + "/.git/HEAD", "ref: refs/heads/main\n");
    file(path + "/.git/config", config);
  }

  [[nodiscard]] std::string identity_at(const std::string& path) const { return *birth_identity(AT_FDCWD, at(path)); }
  std::string pointer_of(const std::string& identity) {
    return answer_to<checked::ReadGitPointer>(ToMonitor::git_pointer, identity).value().body;
  }

  OutsideReads outside_reads{policy};
};

TEST_F(ReadsForTheSupervisor, AFileThatTheCommandMayReadComesOpenForReadingOnly) {
  file("w/file", "text");
  EXPECT_EQ(text_at("w/file"), "text");
  EXPECT_EQ(::fcntl(opened("w/file").get(), F_GETFL) & O_ACCMODE, O_RDONLY);
}

TEST_F(ReadsForTheSupervisor, AHiddenFileIsRefusedUnderEverySpelling) {
  for (const char* path : {"home/.ssh/key", "home/notes", "w/a.env", "w/a.txt"}) file(path, "text");
  std::filesystem::create_symlink(at("home/notes"), at("w/link"));
  std::filesystem::create_symlink(at("home"), at("w/up"));
  flag("deny", "**/*.env");
  policy = load();
  EXPECT_EQ(text_at("w/a.txt"), "text");
  for (const std::string& path :
       Strings{"home/.ssh/key", "home/notes", "w/a.env", "w/link", "w/up/notes", "w/../home/notes", "home//notes",
               "w//a.env", "w/a.env/", '/' + at("home/notes"), "/proc/self/root" + at("home/notes")}) {
    EXPECT_EQ(text_at(path), "refused") << path;
  }
  flag("read", at("home/notes"));
  policy = load();
  EXPECT_EQ(text_at("home/notes"), "text");
}

TEST_F(ReadsForTheSupervisor, OnlyRegularFilesOutsideProcAreOpened) {
  file("w/file");
  ASSERT_EQ(::mkfifo(at("w/fifo").c_str(), 0600), 0);
  EXPECT_TRUE(opened("w/file"));
  const std::string own = "/proc/" + std::to_string(::getpid());
  for (const std::string& path : Strings{"w/fifo", "w/src", "/dev/null", own + "/environ", own + "/status"}) {
    ASSERT_TRUE(may(policy, Operation::read, path)) << path;
    EXPECT_FALSE(opened(path)) << path;
  }
}

TEST_F(ReadsForTheSupervisor, RulesFollowAnIncludeThatTheSupervisorCannotReadAndTellNothingElseOfIt) {
  file("home/team.cfg", "[core]\nhooksPath = checks\nfsmonitor = " + at("home/watch") + "\n[user]\nname = hush\n");
  repository("w/lib", "[include]\npath = " + at("home/team.cfg") + "\n");
  EXPECT_EQ(rules_of("w/lib", "w/lib"), Strings{"checks"});
}

TEST_F(ReadsForTheSupervisor, AHiddenRepositoryCannotPassForOneInTheWorkspace) {
  for (const char* path : {"w/lib", "home/other"}) repository(path, "[core]\nhooksPath = checks\n");
  EXPECT_EQ(rules_of("w/lib", "w/lib"), Strings{"checks"});
  EXPECT_EQ(rules_of("w/lib", "home/other"), Strings{"refused"});
}

TEST_F(ReadsForTheSupervisor, OnlyThePathInARecordedPointerIsTold) {
  file("home/own/.git", "gitdir: ../store\n");
  file("home/foreign/.git", "gitdir: ../store\n");
  file("home/key", "hush\n");
  for (const char* path : {"home/own/.git", "home/key"}) record_repository(policy.places, identity_at(path), at(path));
  EXPECT_EQ(pointer_of(identity_at("home/own/.git")), "../store");
  EXPECT_EQ(pointer_of(identity_at("home/foreign/.git")), "");
  EXPECT_EQ(pointer_of(identity_at("home/key")), "");

  const std::string replaced = identity_at("home/own/.git");
  std::filesystem::rename(at("home/foreign/.git"), at("home/own/.git"));
  EXPECT_EQ(pointer_of(replaced), "");
}

}  // namespace
}  // namespace sbx
