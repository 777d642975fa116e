#include "profile/project/restrictions.h"

#include <algorithm>
#include <utility>

#include "base/path.h"
#include "profile/environment_filter.h"
#include "rules/domains.h"
#include "rules/git/push_patterns.h"
#include "rules/strictness.h"

namespace sbx {
namespace {

void anchor(PathRequest& request, const std::string& top) {
  constexpr std::string_view place = ":workspace";
  if (request.key.substr(0, request.key.find('/')) == place) request.key.replace(0, place.size(), ".");
  request.base = top;
}

template <class T, class Key>
void keep_those_in(std::vector<T>& items, const std::vector<T>& listed, Key key) {
  std::erase_if(items, [&](const T& item) {
    return std::ranges::none_of(listed, [&](const T& other) { return key(other) == key(item); });
  });
}

class Tightening {
 public:
  Tightening(Layer& settings, const Restrictions& project)
      : settings_(settings), project_(project.layer), is_closed_(project.is_closed) {}

  void files() {
    Layer::Files& files = settings_.files;
    const Layer::Files& own = project_.files;
    lower(files.git, own.git, GitMode::read_only);
    lower(files.new_repositories, own.new_repositories, true);
    files.paths.insert(files.paths.end(), own.paths.begin(), own.paths.end());
    for (PathRequest mask : own.masks) {
      // No grant of the profile's may outrank it.
      for (const PathRequest& path : files.paths) mask.layer = std::max(mask.layer, path.layer);
      files.masks.push_back(std::move(mask));
    }
    if (is_closed_) keep_those_in(files.lifted, own.lifted, [](const PathRequest& lift) { return lift.key; });
    for (const Given<std::string>& name : own.guarded_names) {
      if (!contains(values_of(files.guarded_names), name.value)) files.guarded_names.push_back(name);
      const std::vector<std::string_view> parts = split(name.value, '/');
      std::erase_if(files.lifted, [&](const PathRequest& lift) {
        const std::vector<std::string_view> lifted = split(lift.key, '/');
        return std::ranges::find_first_of(lifted, parts) != lifted.end();
      });
    }
  }

  void network() {
    Layer::Network& network = settings_.network;
    const Layer::Network& own = project_.network;
    network.deny_domains.insert(network.deny_domains.end(), own.deny_domains.begin(), own.deny_domains.end());
    lower(network.netlink, own.netlink, true);
    lower(network.proxy, own.proxy, false);
    if (is_closed_) {
      keep_those_in(network.allow_sockets, own.allow_sockets, [](const auto& socket) { return socket.value.key; });
    }
    if (value_or(own.enabled, false)) return;
    if (counts(own.enabled)) close_network();
    if (counts(own.loopback) && own.loopback->value != Loopback::host) close_loopback();
  }

  // A project that closes the network closes it to the broker too, but for what it allows itself.
  void git() {
    Layer::Git& git = settings_.git;
    const Layer::Git& own = project_.git;
    const Setting<bool>& network = project_.network.enabled;
    const bool is_offline = counts(network) && !network->value;
    const auto hold = [&](Setting<bool>& setting, const Setting<bool>& limit, bool is_off_unless_set) {
      lower(setting, limit, false);
      if (is_off_unless_set && !limit) setting.reset();
    };
    hold(git.sign, own.sign, is_closed_);
    hold(git.fetch, own.fetch, is_offline);
    if (!own.no_other_push && !is_offline) return;
    std::erase_if(git.push, [&](const auto& one) { return !push_pattern_within(one.value, values_of(own.push)); });
    git.no_other_push = Given<bool>{true};
  }

  void variables(const Environment& environment) {
    Layer::Variables& variables = settings_.environment;
    const Layer::Variables& own = project_.environment;
    const Strings spared = passed_by_both(environment);
    lower(variables.inherit, own.inherit, Inherit::safe);
    if (counts(own.inherit) && own.inherit->value == Inherit::core) variables.pass.clear();
    merge_layer(settings_, {.environment = {.remove = own.remove}}, 0);
    for (const std::string& name : spared) variables.pass.push_back({.value = name, .built_in = true});
  }

  void process() {
    Layer::Process& process = settings_.process;
    const Layer::Process& own = project_.process;
    for (const auto limit : {&Layer::Process::timeout_ms, &Layer::Process::max_output, &Layer::Process::max_lines,
                             &Layer::Process::max_processes, &Layer::Process::max_memory}) {
      lower(process.*limit, own.*limit, UINT64_MAX);
    }
    lower(process.background, own.background, Background::keep);
    if (value_or(own.hide_others, false)) process.hide_others = own.hide_others;
    if (process.features && own.features && (is_closed_ || own.features->empty() || !own.features->front().built_in)) {
      keep_those_in(*process.features, *own.features, [](const Given<Feature>& feature) { return feature.value; });
    }
  }

  void undo() {
    const Setting<bool>& own = project_.undo.enabled;
    if (counts(own) && own->value) settings_.undo.enabled = own;
  }

  void approval(const Layer& flags) {
    lower(settings_.approval.timeout_ms, project_.approval.timeout_ms, ApprovalPolicy().timeout_ms);
    std::ranges::copy_if(project_.commands, std::back_inserter(settings_.commands),
                         [](const CommandRule& rule) { return rule.ruling != Ruling::allow; });
    const Setting<Ask>& own = project_.approval.ask;
    Setting<Ask>& ask = settings_.approval.ask;
    const auto offers_grants = [](Ask one) { return one == Ask::on_failure || one == Ask::live; };
    if (!own || offers_grants(own->value) || flags.approval.ask) return;
    // `never` refuses whatever needs an answer, and `untrusted` has more commands need one: neither holds the other.
    const auto clashes = [&](Ask one, Ask other) { return own->value == one && ask && ask->value == other; };
    if (ask && (clashes(Ask::never, Ask::untrusted) || clashes(Ask::untrusted, Ask::never))) {
      throw Failure(own->origin + ": the approval policy " + word_for(own->value) + " cannot hold together with " +
                        word_for(ask->value) + ", from " + ask->origin,
                    "choose one with --ask");
    }
    if (own->value != Ask::on_request || offers_grants(value_or(ask, Ask::on_request))) ask = own;
  }

 private:
  // Most profiles extend workspace-write or dev only to have a start, which must not undo what --profile adds.
  template <class T>
  [[nodiscard]] bool counts(const Setting<T>& limit) const {
    return limit && (is_closed_ || !limit->built_in);
  }

  // A ceiling goes on to trim or to refuse the lowered value as it would have the first one.
  template <class T>
  void lower(Setting<T>& setting, const Setting<T>& limit, T usual) const {
    if (!limit || !counts(limit) || !is_stricter(limit->value, value_or(setting, usual))) return;
    setting = Given<T>{limit->value, limit->origin, !setting || setting->built_in};
  }

  // Secrets and routes stay, since only they keep their variables from the command.
  void close_network() {
    Layer::Network& network = settings_.network;
    const Layer::Network& own = project_.network;
    const Strings before = value_or(network.enabled, false) ? Strings{"*"} : values_of(network.allow_domains);
    const Strings listed = values_of(own.allow_domains);
    lower(network.enabled, own.enabled, false);
    std::erase_if(network.allow_domains, [&](const auto& one) { return !domain_pattern_within(one.value, listed); });
    std::ranges::copy_if(own.allow_domains, std::back_inserter(network.allow_domains), [&](const auto& one) {
      return domain_pattern_within(one.value, before) && !contains(before, one.value) && names_no_address(one.value);
    });
    std::erase_if(network.allow_ports, [&](const auto& one) { return !one.value.host.empty() && !lists(one.value); });
    if (!value_or(own.proxy, false)) network.proxy.reset();
  }

  void close_loopback() {
    Layer::Network& network = settings_.network;
    network.enabled.reset();  // an open network reaches the host's loopback too
    lower(network.loopback, project_.network.loopback, Loopback::own);
    std::erase_if(network.allow_ports, [&](const auto& one) { return one.value.host.empty() && !lists(one.value); });
    keep_those_in(network.listen_ports, project_.network.listen_ports, [](const auto& port) { return port.value; });
  }

  // The proxy dials a private address only if it is itself listed, so naming one says more than `*` does.
  // So does a set of registries, which brings the user's logins.
  static bool names_no_address(const std::string& pattern) {
    if (is_registry_set(pattern)) return false;
    const std::optional<Destination> destination = parse_destination(pattern);
    return !destination || (!destination->is_address() && !destination->host.ends_with("localhost"));
  }

  [[nodiscard]] bool lists(const Forward& service) const {
    return std::ranges::any_of(project_.network.allow_ports, [&](const Given<Forward>& own) {
      return own.value.host == service.host && own.value.port == service.port;
    });
  }

  // The project's `pass` spares a variable from the project's own restrictions, and from no others.
  [[nodiscard]] Strings passed_by_both(const Environment& environment) const {
    const Layer::Variables& own = project_.environment;
    if (own.pass.empty()) return {};
    const auto dropped_by = [&](const Layer::Variables& variables, const Settings<std::string>& pass) {
      const Inherit inherit = value_or(variables.inherit, Inherit::safe);
      return dropped_variables({.environment = {inherit, values_of(pass), values_of(variables.remove)}}, environment);
    };
    const Layer::Variables& chosen = settings_.environment;
    const Strings by_profile = dropped_by(chosen, chosen.pass);
    const Strings by_project = dropped_by(own, own.pass);
    Strings names;
    for (const auto& variable : environment) {
      const std::string& name = variable.first;
      const auto passes = [&](const Given<std::string>& pattern) { return matches_wildcard(pattern.value, name); };
      const auto sets = [&](const Given<Assignment>& set) { return set.value.name == name; };
      if (std::ranges::any_of(own.pass, passes) && !contains(by_profile, name) && !contains(by_project, name) &&
          std::ranges::none_of(chosen.set, sets) && !contains(name, '*')) {
        names.push_back(name);
      }
    }
    return names;
  }

  Layer& settings_;
  const Layer& project_;
  bool is_closed_;
};

}  // namespace

bool Restrictions::limits_files() const {
  return !access.empty() || !layer.files.paths.empty() || !layer.files.guarded_names.empty();
}

Restrictions restrictions_of(ProfileChain chain, const std::string& top, const std::string& workspace, Text text) {
  const bool is_narrow = contains(chain.built_ins, "bare") && !contains(chain.built_ins, "workspace-write");
  Restrictions project{.layer = std::move(chain.merged),
                       .is_closed = is_narrow && (!chain.has_implied_parent || text == Text::last_used),
                       .layers = chain.layers,
                       .files = std::move(chain.files)};
  const std::string age = text == Text::current ? "" : " as last trusted";
  for (PathRequest& request : std::exchange(project.layer.files.paths, {})) {
    const bool is_built_in = request.layer <= chain.built_in_layers;
    if (is_built_in && !project.is_closed) continue;
    request.origin += is_built_in ? ", by .sbx/profile.toml" + age : age;
    (request.effect == Effect::protect ? project.layer.files.paths : project.access).push_back(std::move(request));
  }
  for (CommandRule& rule : project.layer.commands) rule.origin += age;

  if (!project.is_closed) {
    if (std::ranges::all_of(project.access, [](const PathRequest& one) { return one.effect == Effect::write; })) {
      project.access.clear();
    } else {
      // As in the profile itself, `"~" = "read"` leaves a workspace in the home writable.
      for (const char* place : {":workspace", ":tmp", ":cache"}) {
        project.access.push_back({.key = place, .effect = Effect::write, .layer = 1, .origin = "workspace-write"});
      }
    }
  }
  if (top != workspace) {
    for (PathRequest& request : project.access) anchor(request, top);
    for (PathRequest& request : project.layer.files.paths) anchor(request, top);
    for (PathRequest& request : project.layer.files.masks) anchor(request, top);
  }
  return project;
}

void tighten(Layer& settings, const Restrictions& project, const Layer& flags, const Environment& environment) {
  Tightening tightening(settings, project);
  tightening.files();
  tightening.network();
  tightening.git();
  tightening.variables(environment);
  tightening.process();
  tightening.undo();
  tightening.approval(flags);
}

}  // namespace sbx
