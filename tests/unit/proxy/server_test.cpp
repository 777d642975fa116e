#include "brokers/proxy/server.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/files.h"
#include "base/host.h"
#include "brokers/proxy/confine.h"
#include "brokers/proxy/socks.h"
#include "protocol/proxy.h"
#include "rules/decide.h"

// The proxy in a child process, driven through its channel. The test plays the monitor, the client and the server.
namespace sbx::proxy {
namespace {

constexpr uint32_t soon = 50;

Fd with_patience(long socket) {
  const timeval patience{60, 0};  // only a hang reaches it
  ::setsockopt(static_cast<int>(socket), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  return Fd(check(socket, "get a socket"));
}

struct Listener {
  Fd socket = with_patience(::socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};

  Listener() {
    socklen_t size = sizeof address;
    check(::bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
    check(::listen(socket.get(), 8), "listen");
    check(::getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size), "name a socket");
  }
  [[nodiscard]] uint16_t port() const { return ntohs(address.sin_port); }
  [[nodiscard]] std::string name() const { return "127.0.0.1:" + std::to_string(port()); }
  [[nodiscard]] Fd accept() const { return with_patience(::accept(socket.get(), nullptr, nullptr)); }
  [[nodiscard]] bool heard_nothing() const {
    ::fcntl(socket.get(), F_SETFL, O_NONBLOCK);
    return !Fd(::accept(socket.get(), nullptr, nullptr));
  }
};

void put(const Fd& socket, std::string_view bytes) { ASSERT_TRUE(write_all(socket.get(), bytes)); }

// Up to and including `end`, or else to the end of the connection.
std::string get(const Fd& socket, std::string_view end = "\r\n\r\n") {
  std::string text;
  for (char byte = 0; !text.ends_with(end) && check(::read(socket.get(), &byte, 1), "read") == 1;) text += byte;
  return text;
}

std::string get_all(const Fd& socket) { return get(socket, "never sent"); }

std::string status(const Fd& socket) { return get(socket).substr(9, 3); }

class Proxy : public testing::Test {
 protected:
  void SetUp() override { settings.network.allow_domains = {server.name()}; }

  void TearDown() override {
    if (pid == 0) return;
    channel.close();
    int ending = -1;
    ::waitpid(pid, &ending, 0);
    EXPECT_EQ(ending, 0) << "the proxy must end with its channel, and not before";
  }

  void start() {
    auto [ours, theirs] = Channel::make_pair();
    pid = check(::fork(), "fork");
    if (pid == 0) {
      ours.close();
      (void)::signal(SIGPIPE, SIG_IGN);
      try {
        serve(theirs);
      } catch (const std::exception&) {
        ::_exit(1);
      }
    }
    channel = Channel(with_patience(ours.release().release()));
    channel.send(ToProxy::settings, {}, {memory_file(wire::encode(settings))->get()});
    expect(ToMonitor::proxy_ready);
  }

  std::string expect(ToMonitor kind) {
    const Message message = channel.receive().value();
    EXPECT_TRUE(message.is(kind));
    return message.body;
  }

  Fd dial(std::string_view first_words, uint16_t port = NetworkPolicy::proxy_port) {
    if (pid == 0) start();
    const Listener meeting;
    Fd client = with_patience(::socket(AF_INET, SOCK_STREAM, 0));
    check(::connect(client.get(), reinterpret_cast<const sockaddr*>(&meeting.address), sizeof meeting.address),
          "connect");
    channel.send(ToProxy::connection, wire::encode(ProxyDial{port}), {meeting.accept().get()});
    put(client, first_words);
    return client;
  }

  [[nodiscard]] std::string request(const std::string& method, const std::string& fields = "") const {
    return method + " http://" + server.name() + "/x HTTP/1.1\r\n" + fields + "\r\n";
  }

  // NOLINTBEGIN(*-identifier-naming): a fixture's members
  Listener server;
  Settings settings;
  Channel channel;
  pid_t pid = 0;
  // NOLINTEND(*-identifier-naming)
};

TEST_F(Proxy, TunnelsEarlyBytesAndEachHalfOfAClose) {
  const Fd client = dial("CONNECT " + server.name() + " HTTP/1.0\r\n\r\nearly");
  const Fd far = server.accept();
  EXPECT_EQ(status(client), "200");
  put(client, " late");
  ::shutdown(client.get(), SHUT_WR);
  EXPECT_EQ(get_all(far), "early late");
  put(far, "answer");
  ::shutdown(far.get(), SHUT_WR);
  EXPECT_EQ(get_all(client), "answer");
}

TEST_F(Proxy, SpeaksSocksUnderTheSameRules) {
  const Listener other;
  const std::string hello = socks::greeting(socks::Method::open);
  const std::string choice = socks::choice(socks::Method::open);
  EXPECT_EQ(get_all(dial(hello + socks::request({"127.0.0.1", other.port()}))),
            choice + socks::reply(socks::Reply::forbidden));
  EXPECT_EQ(wire::decode<Denial>(expect(ToMonitor::denial)).target, other.name());
  EXPECT_TRUE(other.heard_nothing());
  const Fd client = dial(hello + socks::request({"127.0.0.1", server.port()}));
  put(server.accept(), "hi");
  EXPECT_EQ(get_all(client), choice + socks::reply(socks::Reply::granted) + "hi");
}

TEST_F(Proxy, JudgesEachRequestOfAConnection) {
  const Listener other;
  const Fd client = dial(request("GET") + request("HEAD") + "GET http://" + other.name() + "/ HTTP/1.1\r\n\r\n");
  const Fd far = server.accept();
  const std::string head = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n";
  EXPECT_EQ(get(far), "GET /x HTTP/1.1\r\nHost: " + server.name() + "\r\n\r\n");
  put(far, head + "ok");
  EXPECT_TRUE(get(far).starts_with("HEAD /x"));
  put(far, head);
  EXPECT_TRUE(get_all(client).starts_with(head + "ok" + head + "HTTP/1.1 403"));
  EXPECT_TRUE(other.heard_nothing());
}

TEST_F(Proxy, DialsAgainWhenTheServerHasClosed) {
  const Fd client = dial("");
  for (int round = 0; round < 2; ++round) {
    put(client, request("GET"));
    const Fd far = server.accept();
    get(far);
    put(far, "HTTP/1.0 200 OK\r\n\r\nok");
    ::shutdown(far.get(), SHUT_WR);
    EXPECT_EQ(get(client, "0\r\n\r\n"), "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\n\r\n");
  }
}

TEST_F(Proxy, PassesOnContinueAndAnAnswerThatComesBeforeTheBody) {
  const Fd client = dial(request("PUT", "Expect: 100-continue\r\nContent-Length: 9\r\n"));
  const Fd far = server.accept();
  get(far);
  put(far, "HTTP/1.1 100 Continue\r\n\r\n");
  EXPECT_EQ(status(client), "100");
  put(client, "part");
  EXPECT_EQ(get(far, "part"), "part");
  put(far, "HTTP/1.1 413 No\r\nContent-Length: 0\r\n\r\n");
  EXPECT_EQ(get_all(client), "HTTP/1.1 413 No\r\nConnection: close\r\nContent-Length: 0\r\n\r\n");
}

TEST_F(Proxy, NeverMakesACutResponseLookWhole) {
  const Fd client = dial(request("GET"));
  const Fd far = server.accept();
  const std::string cut = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n";
  put(far, cut);
  ::shutdown(far.get(), SHUT_WR);
  EXPECT_EQ(get_all(client), cut);
}

TEST_F(Proxy, AnswersForAServerThatMakesNoSense) {
  for (const char* words : {"SSH-2.0\r\n\r\n", "HTTP/1.1 101 Unasked\r\n\r\n", ""}) {
    const Fd client = dial(request("GET"));
    put(server.accept(), words);
    EXPECT_EQ(status(client), "502") << words;
  }
}

TEST_F(Proxy, EndsAStalledHeadOrBody) {
  settings.limits.greeting_ms = 10 * soon;
  settings.limits.stall_ms = soon;
  const Fd silent = dial("");
  const Fd head = dial("GET http://");
  const Fd body = dial(request("PUT", "Content-Length: 9\r\n") + "part");
  const Fd socks = dial("\5\3");
  for (const Fd* client : {&silent, &head, &body}) EXPECT_EQ(status(*client), "408");
  EXPECT_EQ(get_all(socks), "");
}

TEST_F(Proxy, LetsGoOfASilentServerOnceTheClientHasLeft) {
  settings.limits.stall_ms = soon;
  dial(request("GET"));
  EXPECT_TRUE(get_all(server.accept()).starts_with("GET /x"));
}

TEST_F(Proxy, TurnsAwayOnlyTheConnectionsPastItsLimit) {
  settings.limits.connections = 1;
  const Fd first = dial("");
  EXPECT_EQ(status(dial("")), "503");
  put(first, "CONNECT " + server.name() + " HTTP/1.1\r\n\r\n");
  EXPECT_EQ(status(first), "200");
}

TEST_F(Proxy, AsksAboutAnUnlistedNameAndStillChecksItsAddress) {
  const Listener other;
  const auto attempt = [&](const Listener& listener, bool allowed) {
    const std::string target = "localhost:" + std::to_string(listener.port());
    const Fd client = dial("CONNECT " + target + " HTTP/1.1\r\n\r\n");
    EXPECT_EQ(expect(ToMonitor::domain_question), target);
    channel.send(ToProxy::answer, wire::encode(Answer{target, allowed}));
    return status(client);
  };
  EXPECT_EQ(attempt(server, false), "403");
  EXPECT_EQ(wire::decode<Denial>(expect(ToMonitor::denial)).allow_with, (Strings{"--allow-domain", "localhost"}));
  EXPECT_EQ(attempt(other, true), "403");
  EXPECT_NE(wire::decode<Denial>(expect(ToMonitor::denial)).rule.find("loopback"), std::string::npos);
  EXPECT_TRUE(server.heard_nothing() && other.heard_nothing());
  EXPECT_EQ(attempt(server, true), "200");
}

TEST_F(Proxy, ForwardsOnlyTheListedPort) {
  const Listener other;
  settings.network = {.forwards = {{"localhost", server.port()}}};
  EXPECT_EQ(get_all(dial("", other.port())), "");
  EXPECT_TRUE(other.heard_nothing());
  const Fd client = dial("", server.port());
  put(server.accept(), "the server speaks first");
  EXPECT_EQ(get_all(client), "the server speaks first");
}

TEST(Confinement, LeavesReadingButNoChangeProgramOrSignal) {
  std::string folder = testing::TempDir() + "sbx-proxy-XXXXXX";
  ASSERT_NE(::mkdtemp(folder.data()), nullptr);
  ASSERT_TRUE(make_directories(folder + "/roots"));
  for (const char* name : {"/roots/file", "/private"}) ASSERT_TRUE(open_at(AT_FDCWD, folder + name, O_CREAT, 0600));
  const bool has_landlock = probe_host().landlock.abi > 0;
  const pid_t test = ::getpid();
  const auto first_surprise = [&] {
    confine({folder + "/roots"});
    const std::string file = folder + "/roots/file";
    const std::array held{static_cast<bool>(open_at(AT_FDCWD, file, O_RDONLY)),
                          !has_landlock || !open_at(AT_FDCWD, folder + "/private", O_RDONLY),
                          !open_at(AT_FDCWD, file, O_WRONLY),
                          ::chmod(file.c_str(), 0) != 0,
                          ::unlink(file.c_str()) != 0,
                          ::kill(test, 0) != 0,
                          ::listen(::socket(AF_UNIX, SOCK_STREAM, 0), 1) != 0 && errno == ENOSYS,
                          ::execl("/bin/false", "false", nullptr) != 0};
    return std::ranges::find(held, false) - held.begin();
  };
  EXPECT_EXIT(::_exit(first_surprise()), testing::ExitedWithCode(8), "");
  remove_tree(AT_FDCWD, folder);
}

}  // namespace
}  // namespace sbx::proxy
