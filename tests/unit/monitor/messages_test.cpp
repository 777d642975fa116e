#include "monitor/messages.h"

#include <sys/wait.h>

#include <csignal>
#include <functional>

#include "message_fixture.h"

namespace sbx {
namespace {

class Messages : public MessageFixture {
 protected:
  struct Honest {
    std::vector<Origin> from;
    std::function<Message()> make;
    bool has_fields = false;  // the body is not plain text
  };

  // Written out apart from the monitor's table. The policy must ask about commands and have a proxy.
  [[nodiscard]] std::vector<Honest> one_of_each_kind() const {
    using enum ToMonitor;
    constexpr Origin starting = Origin::starting_sandbox, supervisor = Origin::supervisor, proxy = Origin::proxy;
    return {
        {{starting, supervisor, proxy}, [] { return message_of(failure, "why"); }},
        {{supervisor, proxy}, [] { return message_of(denial, wire::encode(Denial{}), socket_of()); }, true},
        {{starting}, [] { return message_of(obstacle, wire::encode(Obstacle{})); }, true},
        {{starting}, [] { return message_of(started); }},
        {{supervisor}, [] { return message_of(likely_denial, wire::encode(Denial{})); }, true},
        {{supervisor}, [] { return message_of(complaint, "error", socket_of()); }},
        {{supervisor}, [this] { return message_of(repository_made, {}, entry("w/src")); }},
        {{supervisor}, [this] { return message_of(repository_moved, {}, entry("w/src")); }},
        {{supervisor}, [this] { return message_of(repository_left, at("w/src/.git")); }},
        {{supervisor}, [] { return connection_to(NetworkPolicy::proxy_port); }, true},
        {{supervisor}, [] { return message_of(client, wire::encode(ClientRights{}), socket_of()); }},
        {{supervisor}, [] { return message_of(exec_question, {}, socket_of()); }},
        {{starting, supervisor}, [] { return message_of(stopped, wire::encode(SIGTSTP)); }, true},
        {{starting, supervisor}, [] { return message_of(finished, wire::encode(ExitReport{})); }, true},
        {{supervisor}, [this] { return message_of(open_file, at("out/file"), socket_of()); }},
        {{supervisor}, [this] { return rules_query("w/src", "w/src"); }, true},
        {{supervisor}, [] { return message_of(git_pointer, "1-2-3.4", socket_of()); }},
        {{supervisor},
         [] {
           return message_of(make_root, wire::encode(MakeRootQuery{"/new", S_IFDIR}), socket_of());
         },
         true},
        {{proxy}, [] { return message_of(proxy_ready, {}, socket_of(), socket_of()); }},
        {{proxy}, [] { return message_of(domain_question, "new.test:443"); }},
    };
  }
  void allow_every_kind() {
    policy.approval.ask = Ask::untrusted;
    policy.network.proxy = true;
  }

  static Message connection_to(uint16_t port, int type = SOCK_STREAM) {
    return message_of(ToMonitor::proxy_connection, wire::encode(ProxyDial{port}), socket_of(type));
  }
  static Message root_query(const std::string& path, uint32_t mode) {
    return message_of(ToMonitor::make_root, wire::encode(MakeRootQuery{path, mode}), socket_of());
  }
  [[nodiscard]] Message rules_query(const std::string& named, const std::string& given) const {
    return message_of(ToMonitor::local_rules, wire::encode(LocalRulesQuery{at(named)}), socket_of(), entry(given));
  }
};

TEST_F(Messages, EachKindIsTakenOnlyFromItsOwnSenders) {
  allow_every_kind();
  for (const Honest& honest : one_of_each_kind()) {
    for (const Origin origin : {Origin::starting_sandbox, Origin::supervisor, Origin::proxy}) {
      EXPECT_TRUE(mentions(refusal_to(honest.make(), origin),
                           contains(honest.from, origin) ? "accepted" : "it may send none of that kind"))
          << "kind " << int{honest.make().kind} << " from " << static_cast<int>(origin);
    }
  }
  EXPECT_TRUE(mentions(refusal_to(message_of(ToMonitor{255})), "the supervisor has sent a bad message, of kind 255"));
}

TEST_F(Messages, EachKindHasItsNumberOfDescriptors) {
  allow_every_kind();
  for (const Honest& honest : one_of_each_kind()) {
    Message more = honest.make(), fewer = honest.make();
    SCOPED_TRACE(int{more.kind});
    more.descriptors.push_back(socket_of());
    EXPECT_TRUE(mentions(refusal_to(std::move(more), honest.from.front()), "wrong number of descriptors"));
    if (fewer.descriptors.empty()) continue;
    fewer.descriptors.pop_back();
    const bool needs_none = fewer.is(ToMonitor::denial) || fewer.is(ToMonitor::complaint);
    const char* const verdict = needs_none ? "accepted" : "wrong number of descriptors";
    EXPECT_TRUE(mentions(refusal_to(std::move(fewer), honest.from.front()), verdict));
  }
}

TEST_F(Messages, ABodyThatIsTooShortOrTooLongIsRefused) {
  allow_every_kind();
  for (const Honest& honest : one_of_each_kind()) {
    const size_t size = honest.make().body.size();
    for (size_t length = 0; honest.has_fields && length <= size + 1; ++length) {
      Message message = honest.make();
      SCOPED_TRACE(int{message.kind});
      message.body.resize(length);
      const char* const verdict = length < size ? "cut short" : length > size ? "too long" : "accepted";
      EXPECT_TRUE(mentions(refusal_to(std::move(message), honest.from.front()), verdict)) << length;
    }
  }
}

TEST_F(Messages, AChannelIsAPacketSocket) {
  allow_every_kind();
  using enum ToMonitor;
  int channels = 0;
  for (const Honest& honest : one_of_each_kind()) {
    if (!contains(std::array{client, exec_question, open_file, local_rules, git_pointer, make_root},
                  ToMonitor{honest.make().kind}))
      continue;
    ++channels;
    for (const bool is_socket : {false, true}) {
      Message message = honest.make();
      message.descriptors.front() = is_socket ? socket_of(SOCK_STREAM) : entry("w/.git/HEAD");
      EXPECT_TRUE(mentions(refusal_to(std::move(message)), "wrong type"));
    }
  }
  EXPECT_EQ(channels, 6);
}

TEST_F(Messages, NoSocketLingersEvenInARefusedMessage) {
  const Fd socket = socket_of(SOCK_STREAM);
  linger setting{1, 600};
  socklen_t size = sizeof setting;
  ASSERT_EQ(::setsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &setting, size), 0);
  EXPECT_TRUE(mentions(refusal_to(message_of(ToMonitor::started, {}, Fd(::dup(socket.get())))), "bad message"));
  ASSERT_EQ(::getsockopt(socket.get(), SOL_SOCKET, SO_LINGER, &setting, &size), 0);
  EXPECT_EQ(setting.l_onoff, 0);
}

TEST_F(Messages, AnObstacleNamesAMechanism) {
  const auto naming = [](Obstacle::To what) { return message_of(ToMonitor::obstacle, wire::encode(Obstacle{what})); };
  for (const Obstacle::To what : {Obstacle::To::namespaces, Obstacle::To::own_proc, Obstacle::To::supervisor}) {
    EXPECT_EQ(taken_as<Obstacle>(naming(what), Origin::starting_sandbox).to, what);
  }
  EXPECT_TRUE(mentions(refusal_to(naming(Obstacle::To{99}), Origin::starting_sandbox), "names no mechanism"));
}

TEST_F(Messages, ADenialProposesOnlyGrants) {
  for (const ToMonitor kind : {ToMonitor::denial, ToMonitor::likely_denial}) {
    const auto proposing = [&](const Strings& flags) {
      return message_of(kind, wire::encode(Denial{.allow_with = flags}));
    };
    for (const Strings& flags : std::vector<Strings>{{}, {"--net"}, {"--write", "/a", "--net", "--read", "/b"}}) {
      const auto denied = taken_as<checked::Denied>(proposing(flags));
      EXPECT_EQ(denied.denial.allow_with, flags);
      EXPECT_EQ(denied.is_certain, kind == ToMonitor::denial);
    }
    for (const std::string_view line : {"--profile danger-full-access", "-p x", "--profile=x", "--env TOKEN", "--write",
                                        "--net --best-effort", "--write /a --no-supervisor", "--write=/", "/a"}) {
      const std::vector<std::string_view> words = split(line, ' ');
      EXPECT_TRUE(mentions(refusal_to(proposing({words.begin(), words.end()})), "no grant")) << line;
    }
  }
}

TEST_F(Messages, ARepositoryIsRecordedByItsDescriptorAndOnlyWhereTheSandboxWrites) {
  folder("w-beside");
  std::filesystem::create_symlink(at("w/src"), at("out/link"));
  for (const ToMonitor kind : {ToMonitor::repository_made, ToMonitor::repository_moved}) {
    const auto made = taken_as<checked::Repository>(message_of(kind, at("out"), entry("w/src")));
    EXPECT_EQ(made.path, at("w/src"));
    EXPECT_EQ(made.identity, *birth_identity(AT_FDCWD, at("w/src")));
    EXPECT_EQ(made.is_new, kind == ToMonitor::repository_made);
    for (const char* path : {"out", "home", "w-beside", "out/link"}) {
      EXPECT_TRUE(is_ignored(message_of(kind, at("w/src"), entry(path)))) << path;
    }
    EXPECT_TRUE(is_ignored(message_of(kind, {}, socket_of())));
  }
}

TEST_F(Messages, ARepositoryIsReportedOnlyWhereTheSandboxWrites) {
  EXPECT_EQ(taken_as<checked::RepositoryLeft>(message_of(ToMonitor::repository_left, at("w/a/.git"))).path, at("w/a"));
  for (const std::string& path : {at("out/.git"), at("w/../out/.git"), at("w/a") + '\0', std::string("a/.git")}) {
    EXPECT_TRUE(is_ignored(message_of(ToMonitor::repository_left, path))) << path;
  }
}

TEST_F(Messages, AConnectionGoesOnlyToAPortThatTheProxyServes) {
  EXPECT_TRUE(mentions(refusal_to(connection_to(NetworkPolicy::proxy_port)), "does not serve"));
  policy.network.proxy = true;
  policy.network.forwards = {{"db.test", 5432}};
  for (const uint16_t port : {NetworkPolicy::proxy_port, uint16_t{5432}}) {
    EXPECT_EQ(taken_as<checked::ProxyConnection>(connection_to(port)).dial.port, port);
    EXPECT_TRUE(mentions(refusal_to(connection_to(port, SOCK_DGRAM)), "wrong type"));
  }
  EXPECT_TRUE(mentions(refusal_to(connection_to(5433)), "does not serve"));
}

TEST_F(Messages, TheSupervisorAsksAboutAnExecOnlyIfThePolicyDoes) {
  EXPECT_FALSE(taken_as<checked::Client>(message_of(ToMonitor::client, wire::encode(ClientRights{}), socket_of()))
                   .is_supervisor);
  EXPECT_TRUE(mentions(refusal_to(message_of(ToMonitor::exec_question, {}, socket_of())), "no rule asks"));
  policy.commands = {{.prefix = {{"git"}}, .ruling = Ruling::ask}};
  EXPECT_TRUE(taken_as<checked::Client>(message_of(ToMonitor::exec_question, {}, socket_of())).is_supervisor);
}

TEST_F(Messages, OnlyAStopSignalIsReportedAsAStop) {
  for (int number = -1; number <= NSIG; ++number) {
    Message message = message_of(ToMonitor::stopped, wire::encode(number));
    if (contains(std::array{SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU}, number)) {
      EXPECT_EQ(taken_as<checked::Stopped>(std::move(message)).signal, number);
    } else {
      EXPECT_TRUE(mentions(refusal_to(std::move(message)), "stops nothing")) << number;
    }
  }
}

TEST_F(Messages, AnEndIsOneThatAProcessCanHave) {
  const auto ending = [](int status) { return message_of(ToMonitor::finished, wire::encode(ExitReport{status})); };
  for (const int status : {W_EXITCODE(0, 0), W_EXITCODE(255, 0), SIGKILL, SIGSEGV | WCOREFLAG}) {
    EXPECT_EQ(taken_as<ExitReport>(ending(status)).wait_status, status);
  }
  for (const int status : {W_STOPCODE(SIGSTOP), 100, -1}) {
    EXPECT_TRUE(mentions(refusal_to(ending(status)), "no process ends")) << status;
  }
}

TEST_F(Messages, NothingRunsOnUnlessThePolicyKeepsIt) {
  const std::string body = wire::encode(ExitReport{.lingers = true});
  EXPECT_TRUE(mentions(refusal_to(message_of(ToMonitor::finished, body)), "nothing may run on"));
  policy.process.background = Background::keep;
  EXPECT_TRUE(taken_as<ExitReport>(message_of(ToMonitor::finished, body)).lingers);
}

TEST_F(Messages, AFileIsAskedForByAPlainPath) {
  EXPECT_EQ(taken_as<checked::OpenFile>(message_of(ToMonitor::open_file, "/a/b", socket_of())).path, "/a/b");
  for (const std::string& path :
       Strings{"", "a/b", "/a/../b", "/a/./b", "//a/b", "/a//b", "/a/b/", std::string("/a\0/b", 5)}) {
    EXPECT_TRUE(is_ignored(message_of(ToMonitor::open_file, path, socket_of()))) << path;
  }
}

TEST_F(Messages, RulesAreReadOnlyForAFolderThatTheSandboxWrites) {
  EXPECT_EQ(taken_as<checked::ReadLocalRules>(rules_query("w/src", "w/src")).query.path, at("w/src"));
  EXPECT_TRUE(is_ignored(rules_query("home", "home")));
  EXPECT_TRUE(is_ignored(rules_query("w/../home", "w/src")));
  EXPECT_TRUE(is_ignored(rules_query("w/src", "home")));
}

TEST_F(Messages, APointerIsAskedForByARecordsName) {
  const std::string identity = *birth_identity(AT_FDCWD, at("w"));
  EXPECT_EQ(taken_as<checked::ReadGitPointer>(message_of(ToMonitor::git_pointer, identity, socket_of())).identity,
            identity);
  for (const std::string& name : Strings{"", "..", "../log.jsonl", identity + "/..", at("home/key")}) {
    EXPECT_TRUE(is_ignored(message_of(ToMonitor::git_pointer, name, socket_of()))) << name;
  }
}

TEST_F(Messages, ARootIsAFolderOrAFileWithAPlainPath) {
  for (const uint32_t type : {S_IFDIR, S_IFREG}) {
    EXPECT_EQ(taken_as<checked::MakeRoot>(root_query("/a/b", type | 0700)).mode, type | 0700);
    for (const char* path : {"a", "/a/../b", "//a"}) {
      EXPECT_TRUE(mentions(refusal_to(root_query(path, type)), "no root"));
    }
  }
  for (const uint32_t type : {S_IFLNK, S_IFCHR, S_IFIFO}) {
    EXPECT_TRUE(mentions(refusal_to(root_query("/a/b", type)), "no root"));
  }
}

TEST_F(Messages, TheProxyAsksOnlyAboutAHostThatNoListDecides) {
  policy.network = {.proxy = true, .allow_domains = {"allowed.test"}, .deny_domains = {"denied.test"}};
  const auto about = [](const char* target) { return message_of(ToMonitor::domain_question, target); };
  EXPECT_EQ(taken_as<checked::DomainQuestion>(about("new.test:443"), Origin::proxy).target, "new.test:443");
  for (const char* target : {"denied.test:443", "allowed.test:443", "", "new.test:443\nanother line"}) {
    EXPECT_TRUE(mentions(refusal_to(about(target), Origin::proxy), "the proxy has sent a bad message")) << target;
  }
}

}  // namespace
}  // namespace sbx
