#include "brokers/proxy/server.h"

#include <sys/resource.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <deque>

#include "base/files.h"
#include "brokers/proxy/confine.h"
#include "brokers/proxy/session.h"
#include "rules/agent.h"

namespace sbx::proxy {
namespace {

constexpr size_t largest_file = size_t{16} << 20;

// The services under one version of the settings. A connection keeps the one that it began with, since a request that
// was admitted as a download must go on being judged as one.
struct Version {
  struct Shared {
    Resolver& resolver;
    const Environment& outside;
    Monitor& monitor;
    Trust& trust;
    Authority* authority;
    SparePipes pipes;
  };
  Version(Settings given, Shared& shared)
      : settings(std::move(given)),
        of_agent(settings),
        dialer(shared.resolver, settings, shared.outside, shared.monitor, shared.trust),
        agent_dialer(shared.resolver, of_agent, shared.outside, shared.monitor, shared.trust),
        services{&settings, &dialer, shared.authority, shared.pipes},
        for_agent{&of_agent, &agent_dialer, shared.authority, shared.pipes} {
    of_agent.network = as_agent(settings.network);
  }

  Settings settings, of_agent;
  Dialer dialer, agent_dialer;
  Services services, for_agent;
};

Settings read_settings(const std::optional<Message>& message) {
  if (!message || !message->is(ToProxy::settings) || message->descriptors.size() != 1) {
    throw Failure("the proxy was given no settings");
  }
  return wire::decode<Settings>(read_all(message->descriptors[0].get(), largest_file).value_or(""));
}

// Few enough that no descriptor that the monitor sends is ever lost for want of room.
size_t room_for_connections(const Limits& limits) {
  constexpr size_t reserve = 96;
  constexpr size_t each = 6;  // two sockets and two pipes
  rlimit files{};
  check(::getrlimit(RLIMIT_NOFILE, &files), "read the limit on open files");
  files.rlim_cur = files.rlim_max;
  check(::setrlimit(RLIMIT_NOFILE, &files), "raise the limit on open files");
  if (files.rlim_cur < reserve + each) throw Failure("the limit on open files is too low for the proxy");
  return std::min<size_t>(limits.connections, (files.rlim_cur - reserve) / each);
}

std::vector<Fd> trust_files(const Settings& settings, const Trust& trust, const Authority& authority) {
  std::string pem = authority.certificate_pem() + trust.roots();
  for (const std::string& file : settings.command_roots)
    pem += '\n' + read_file(AT_FDCWD, file, largest_file).value_or("");
  const Bundle bundle = make_bundle(pem);
  std::vector<Fd> files;
  for (const std::string* content : {&bundle.pem, &bundle.java_key_store}) {
    Result<Fd> file = memory_file(*content);
    if (!file) throw Failure("cannot hand over the proxy's certificate: " + error_text(file.error().code));
    files.push_back(std::move(*file));
  }
  return files;
}

void turn_away(const Fd& connection, uint16_t port) {
  if (port != NetworkPolicy::proxy_port) return;
  const std::string text = refusal_text({Code::unavailable, "too many connections at once"});
  ::send(connection.get(), text.data(), text.size(), MSG_DONTWAIT);
}

Task<> take_messages(Executor executor, const Channel& channel, Version::Shared& shared, Settings first, size_t room) {
  std::deque<Version> versions;
  versions.emplace_back(std::move(first), shared);
  asio::posix::stream_descriptor input(executor, channel.get());
  while (true) {
    co_await input.async_wait(asio::posix::stream_descriptor::wait_read, asio::use_awaitable);
    pollfd event{channel.get(), POLLIN, 0};
    if (::poll(&event, 1, 0) != 1) continue;  // Asio may wake for a message that was taken already
    std::optional<Message> message = channel.receive();
    if (!message) ::_exit(0);
    if (message->is(ToProxy::answer)) shared.monitor.hear(wire::decode<Answer>(message->body));
    if (message->is(ToProxy::settings)) versions.emplace_back(read_settings(message), shared);
    if (!message->is(ToProxy::connection) || message->descriptors.size() != 1) continue;
    const auto [port, is_agent] = wire::decode<ProxyDial>(message->body);
    if (room == 0) {
      turn_away(message->descriptors[0], port);
      continue;
    }
    --room;
    // Whatever a connection throws ends that connection alone.
    Version& latest = versions.back();
    start(executor,
          serve_connection(executor, is_agent ? latest.for_agent : latest.services, std::move(message->descriptors[0]),
                           port),
          [&room](const std::exception_ptr& /*error*/) { ++room; });
  }
}

}  // namespace

void serve(const Channel& channel) {
  const Settings settings = read_settings(channel.receive());
  check_routes(settings.network);
  const size_t room = room_for_connections(settings.limits);
  Environment outside;
  for (const Assignment& variable : settings.outside) outside[variable.name] = variable.value;
  Trust trust(outside);
  if (!settings.network.routes.empty()) (void)trust.roots();
  std::optional<Authority> authority;
  std::vector<Fd> files;
  if (settings.opens_tls()) files = trust_files(settings, trust, authority.emplace());

  confine(trust.directories());  // while there is one thread

  asio::io_context context(1);
  const Executor executor = context.get_executor();
  Monitor monitor(executor, channel);
  Resolver resolver(executor);
  Version::Shared shared{resolver, outside, monitor, trust, authority ? &*authority : nullptr};
  channel.send(ToMonitor::proxy_ready, {},
               files.empty() ? std::vector<int>() : std::vector{files[0].get(), files[1].get()});
  files.clear();
  start(executor, take_messages(executor, channel, shared, settings, room),
        [](const std::exception_ptr& /*error*/) { ::_exit(1); });
  context.run();
  ::_exit(1);
}

}  // namespace sbx::proxy
