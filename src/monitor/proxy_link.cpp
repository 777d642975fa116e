#include "monitor/proxy_link.h"

#include <poll.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>

#include "base/channel.h"
#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "base/query.h"
#include "monitor/broker_process.h"
#include "monitor/messages.h"
#include "profile/language/values.h"
#include "profile/secrets/masking.h"
#include "profile/tools/proxy_variables.h"
#include "profile/tools/registries.h"
#include "protocol/proxy.h"
#include "rules/domains.h"

namespace sbx {
namespace {

using proxy::ToProxy;

constexpr std::array resolver_variables{"LOCALDOMAIN", "RES_OPTIONS"};

// As long as the secret, so that a swap changes no length. A very short one could not be told from other text.
std::string stand_in_for(const std::string& real) {
  constexpr std::string_view mark = "sbx_";
  constexpr size_t shortest = 8;
  constexpr size_t otherwise = 24;
  return std::string(mark) + random_hex((real.size() < shortest ? otherwise : real.size()) - mark.size());
}

std::string value_in_file(const Secret& secret) {
  MaskedFile masked = mask_file(secret.file, {secret.variable});
  const std::string start = "the profile needs the secret " + secret.variable + ", but ";
  if (!masked.problem.empty()) throw Failure(start + secret.file + " cannot be masked: " + masked.problem);
  const MaskedFile::Secret& found = masked.secrets[secret.variable];
  if (!found.problem.empty()) throw Failure(start + secret.file + ' ' + found.problem);
  return found.real;
}

const proxy::Mask& add_mask(std::vector<proxy::Mask>& masks, const Secret& secret, const Environment& outside) {
  const std::string& variable = secret.variable;
  if (const auto known = std::ranges::find(masks, variable, &proxy::Mask::variable); known != masks.end())
    return *known;
  const std::string real = secret.file.empty() ? value_of(outside, variable) : value_in_file(secret);
  if (real.empty()) throw Failure("the profile needs the secret " + variable + ", which is not set or is empty");
  if (std::ranges::any_of(real, [](unsigned char byte) { return byte < ' ' || byte == '\x7f'; })) {
    throw Failure("the secret " + variable + " has a line break or a control character, which no header can carry");
  }
  if (!secret.stand_in.empty()) return masks.emplace_back(proxy::Mask{variable, real, secret.stand_in});
  std::string stand_in = stand_in_for(real);
  while (std::ranges::count(masks, stand_in, &proxy::Mask::stand_in) > 0) stand_in = stand_in_for(real);
  return masks.emplace_back(proxy::Mask{variable, real, stand_in});
}

// The policy can be read from inside, so the logins are looked up again, for the registries that it has.
std::vector<proxy::RegistryLogin> logins_for(const Policy& policy, const Environment& outside) {
  std::vector<proxy::RegistryLogin> logins;
  for (const Registry& registry : policy.network.registries) {
    if (!registry.has_login) continue;
    for (const auto& [own, login, token_variable] : users_registries(registry.set, policy, outside)) {
      if (!own.has_login || own.host != registry.host || own.path != registry.path) continue;
      logins.push_back({own.host, own.path, login.scheme, login.secret});
    }
  }
  return logins;
}

proxy::Settings settings_for(const Policy& policy, const Environment& outside) {
  const NetworkPolicy& network = policy.network;
  proxy::Settings settings{.network = network, .logins = logins_for(policy, outside), .is_nested = is_confined()};
  for (const Secret& secret : network.secrets) add_mask(settings.masks, secret, outside);
  for (const Route& route : network.routes) {
    proxy::fill_references(route.value,
                           [&](const std::string& name) { return add_mask(settings.masks, {name}, outside).stand_in; });
  }
  if (!network.routes.empty()) settings.broker_token = random_hex(32);
  for (const auto& [name, value] : outside) {
    if (is_usual_proxy_variable(name) || name.starts_with("SSL_CERT_")) {
      settings.outside.push_back({name, value});
    }
  }
  return settings;
}

void write_new_file(const std::string& path, const Result<std::string>& content) {
  const Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, 0444);
  if (!content || !file || !write_all(file->get(), *content)) check(-1, "write " + path);
}

}  // namespace

struct ProxyLink::State {
  struct Queued {
    ToProxy kind;
    std::string body;
    Fd descriptor;
  };

  const Policy* policy = nullptr;
  Environment outside;
  proxy::Settings settings;
  Strings proxy_environment;
  std::string private_tmp;
  EventLoop* loop = nullptr;
  Listener listener;

  bool started = false;  // never twice: a new proxy would have an authority that the command does not trust
  bool is_announced = false, has_authority = false;  // to the command, in its variables
  Strings known_domains;                             // as of the start or the last grant
  pid_t pid = 0;
  Channel channel;                                         // does not block; closed once the proxy is gone
  std::deque<Queued> unsent;                               // what the channel had no room for
  std::shared_ptr<Done> alive = std::make_shared<Done>();  // for callbacks that may outlive this

  void start() {
    started = true;
    settings.known_registries = known_registries(*policy, outside);
    Result<Fd> file = memory_file(wire::encode(settings));
    if (!file) throw Failure("cannot pass the proxy its settings: " + error_text(file.error().code));
    auto [ours, theirs] = Channel::make_pair();
    check(::fcntl(ours.get(), F_SETFL, O_NONBLOCK), "set up the proxy's channel");
    pid = spawn_broker("sbx-proxy", theirs, proxy_environment);
    channel = std::move(ours);
    loop->watch(channel.get(), [this] { hear(); });
    send({ToProxy::settings, {}, std::move(*file)});
  }

  [[nodiscard]] checked::ProxyReady wait_until_ready() const {
    constexpr int patience_ms = 30'000;
    std::optional<Message> message = has_input(channel, patience_ms) ? channel.receive() : std::nullopt;
    checked::Message news = message ? check_message(std::move(*message), Origin::proxy, *policy) : checked::Void{};
    if (auto* const ready = std::get_if<checked::ProxyReady>(&news)) return std::move(*ready);
    if (const auto* const failed = std::get_if<checked::Failed>(&news)) throw Failure(failed->reason);
    throw Failure("the proxy did not start", "sbx-proxy needs the shared libraries of OpenSSL 3");
  }

  void stop() {
    if (!channel) return;
    // While its end is open the proxy lives, so the pid is still its own, whoever else reaps children.
    pollfd event{channel.get(), 0, 0};
    if (::poll(&event, 1, 0) == 0 && ::kill(pid, SIGKILL) == 0) TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
    loop->forget(channel.get());
    channel.close();
    unsent.clear();
  }

  void give_up(const std::string& reason) {
    stop();
    listener.denied({.operation = "connect", .target = "through the proxy", .rule = reason, .notable = true});
  }

  void send(Queued letter) {
    if (!channel) return;
    unsent.push_back(std::move(letter));
    if (unsent.size() == 1) flush();
  }

  void flush() {
    for (; !unsent.empty(); unsent.pop_front()) {
      const Queued& letter = unsent.front();
      const std::vector<int> descriptors(letter.descriptor ? 1 : 0, letter.descriptor.get());
      if (channel.send(letter.kind, letter.body, descriptors) || (errno != EAGAIN && errno != ETOOMANYREFS)) continue;
      loop->after(std::chrono::milliseconds(2), [this, life = std::weak_ptr(alive)] {
        if (!life.expired()) flush();
      });
      return;
    }
  }

  // Takes what is waiting, so that a denial is known before the end of the command that met it.
  void hear() {
    constexpr int most_at_once = 512;
    for (int count = 0; count < most_at_once && channel && has_input(channel, 0); ++count) {
      std::optional<Message> message = channel.receive();
      if (!message) return give_up("the proxy has ended, so the network is closed");
      try {
        const checked::Message news = check_message(std::move(*message), Origin::proxy, *policy);
        if (const auto* const failed = std::get_if<checked::Failed>(&news)) return give_up(failed->reason);
        if (const auto* const denied = std::get_if<checked::Denied>(&news)) listener.denied(denied->denial);
        if (const auto* const question = std::get_if<checked::DomainQuestion>(&news)) ask(question->target);
      } catch (const Failure& failure) {
        return give_up(failure.what());
      }
    }
  }

  void ask(const std::string& target) {
    const auto answer = [this, target, life = std::weak_ptr(alive)](bool allowed) {
      if (!life.expired()) send({ToProxy::answer, wire::encode(proxy::Answer{target, allowed})});
    };
    if (!listener.ask) return answer(false);
    listener.ask(target, answer);
  }

  void announce_trust(const std::vector<Fd>& files, Environment& inside) const {
    if (private_tmp.empty() || files.size() != 2) throw Failure("there is no place for the proxy's certificate");
    const std::string stem = child_path(private_tmp, "sbx-trust-" + random_hex(8));
    constexpr size_t largest = size_t{64} << 20;
    const Authority authority{.bundle = stem + ".pem", .java_store = stem + ".jks"};
    write_new_file(authority.bundle, read_all(files[0].get(), largest));
    write_new_file(authority.java_store, read_all(files[1].get(), largest));
    for (const auto& [path, text] : trust_authority(*policy, authority, inside)) write_new_file(path, text);
  }
};

ProxyLink::ProxyLink(const Policy& policy, const Environment& outside, EventLoop& loop, Listener listener)
    : state_(std::make_unique<State>()) {
  state_->settings = settings_for(policy, outside);
  state_->outside = outside;
  for (const std::string name : resolver_variables) {
    if (outside.contains(name)) state_->proxy_environment.push_back(name + '=' += value_of(outside, name));
  }
  state_->private_tmp = policy.places.private_tmp;
  state_->policy = &policy;
  state_->loop = &loop;
  state_->listener = std::move(listener);
}

ProxyLink::~ProxyLink() { state_->stop(); }

void ProxyLink::announce(Environment& inside) {
  proxy::Settings& settings = state_->settings;
  const NetworkPolicy& network = settings.network;
  state_->known_domains = network.allow_domains;
  if (!network.proxy) return;
  point_at_proxy(*state_->policy, inside);
  state_->is_announced = true;
  state_->has_authority = settings.opens_tls();
  if (!settings.opens_tls() && network.routes.empty()) return;

  settings.command_roots = trusted_bundles(*state_->policy, inside);
  // Routes too start it now: it must read whom to trust before the command can change that file.
  state_->start();
  const checked::ProxyReady ready = state_->wait_until_ready();
  if (settings.opens_tls()) state_->announce_trust(ready.certificates, inside);
  for (const proxy::Mask& mask : settings.masks) {
    inside.erase(mask.variable);
    if (std::ranges::count(network.secrets, mask.variable, &Secret::variable) > 0 && is_variable_name(mask.variable)) {
      inside[mask.variable] = mask.stand_in;
    }
  }
  if (!network.routes.empty()) {
    inside["SBX_BROKER_URL"] = proxy_url();
    inside["SBX_BROKER_TOKEN"] = settings.broker_token;
  }
}

Strings ProxyLink::follow_policy() {
  const NetworkPolicy& network = state_->policy->network;
  proxy::Settings& settings = state_->settings;
  const std::string before = wire::encode(settings);
  const auto lacks_some_of = [](const Strings& list, const Strings& other, bool sets) {
    return std::ranges::any_of(other,
                               [&](const auto& one) { return is_registry_set(one) == sets && !contains(list, one); });
  };
  const Strings had = std::exchange(state_->known_domains, network.allow_domains);
  Strings sentences;
  if (!state_->is_announced && !network.enabled && lacks_some_of(had, network.allow_domains, false)) {
    sentences.emplace_back("programs that are running were not told of the proxy, so they cannot reach the domain");
  }
  if (!state_->has_authority && lacks_some_of(had, network.allow_domains, true)) {
    sentences.emplace_back(
        "programs that are running do not trust the proxy's certificate, so they cannot use the set");
  }
  if (state_->started &&
      (lacks_some_of(network.allow_domains, had, false) || lacks_some_of(network.allow_domains, had, true))) {
    sentences.emplace_back("connections through the proxy that are open stay open");
  }
  settings.network = network;
  if (!state_->has_authority) settings.network.registries.clear();
  if (state_->has_authority) settings.logins = logins_for(*state_->policy, state_->outside);
  if (!state_->started || wire::encode(settings) == before) return sentences;
  if (Result<Fd> file = memory_file(wire::encode(settings))) {
    state_->send({ToProxy::settings, {}, std::move(*file)});
  } else {
    state_->give_up("the proxy cannot be given its new settings, so the network is closed");
  }
  return sentences;
}

void ProxyLink::serve(Fd connection, ProxyDial dial) {
  constexpr size_t longest_queue =
      512;  // past it a connection is closed, so that the monitor keeps descriptors to spare
  try {
    if (!state_->started) state_->start();
  } catch (const Failure& failure) {
    state_->give_up(failure.what());
  }
  if (state_->unsent.size() < longest_queue)
    state_->send({ToProxy::connection, wire::encode(dial), std::move(connection)});
}

}  // namespace sbx
