#include "profile/project/grants.h"

#include <algorithm>

#include "base/path.h"
#include "rules/domains.h"

namespace sbx {
namespace {

class GrantList {
 public:
  GrantList(const ProfileChain& chain, const Workspace& workspace, const Places& places)
      : chain_(chain), layer_(chain.merged), workspace_(workspace), places_(places) {}

  Strings finish() && {
    add_files();
    add_network();
    add_git();
    add_process();
    add_undo();
    add_agent();
    return std::move(lines_);
  }

 private:
  void add(const std::string& what, const std::string& origin) {
    lines_.push_back(what + " (" + std::string(base_name(origin)) + ')');
  }

  template <class T>
  void add_if(const Setting<T>& setting, T value, const std::string& what) {
    if (setting && setting->value == value) add(what, setting->origin);
  }

  void add_path(const PathRequest& request) {
    if (request.effect != Effect::read && request.effect != Effect::write) return;
    const bool is_built_in = request.layer <= chain_.built_in_layers;
    if (is_built_in && (request.effect == Effect::read || workspace_.is_project)) return;
    for (const std::string& path : resolve_key(request, workspace_.path, {}, places_)) {
      // A project's workspace is writable anyway, but for the credentials in a home that lies in it.
      if (workspace_.is_project && is_within(path, workspace_.path) && !is_within(places_.home, workspace_.path)) {
        continue;
      }
      add((request.effect == Effect::read ? "read " : "write ") + shell_quote(path), request.origin);
    }
  }

  void add_files() {
    const Layer::Files& files = layer_.files;
    add_if(layer_.confinement, Confinement::no_files, "read and write every file, credentials too");
    for (const PathRequest& request : files.paths) add_path(request);
    for (const PathRequest& lift : files.lifted) add("lift the protection of " + shell_quote(lift.key), lift.origin);
    add_if(files.git, GitMode::commit, "commit");
    add_if(files.git, GitMode::write, "change git's own files, hooks and config too");
  }

  void add_network() {
    const Layer::Network& network = layer_.network;
    add_if(network.enabled, true, "use the whole network");
    add_if(network.loopback, Loopback::host, "reach the host's loopback");
    add_if(network.proxy, true, "ask for domains");
    for (const auto& [domain, origin, built_in] : network.allow_domains) {
      add(is_registry_set(domain) ? "download from " + shell_quote(domain) + ", with your logins"
                                  : "reach " + shell_quote(domain),
          origin);
    }
    for (const auto& [service, origin, built_in] : network.allow_ports) {
      add("reach " + (service.host.empty() ? "localhost" : shell_quote(service.host)) + ':' +
              std::to_string(service.port),
          origin);
    }
    for (const auto& port : network.listen_ports) add("listen on port " + std::to_string(port.value), port.origin);
    for (const auto& socket : network.allow_sockets) {
      add("reach the socket " + shell_quote(socket.value.key), socket.origin);
    }
    for (const auto& [secret, origin, built_in] : network.secrets) {
      const std::string what = secret.file.empty() ? '$' + secret.variable
                                                   : shell_quote(secret.variable) + " of " + shell_quote(secret.file);
      add("send " + what + " to " + shell_line(secret.domains), origin);
    }
    for (const auto& [route, origin, built_in] : network.routes) {
      add("send " + shell_quote(route.header + ": " + route.value) + " to " + route.upstream, origin);
    }
  }

  void add_git() {
    add_if(layer_.git.sign, true, "sign commits and tags with your key");
    add_if(layer_.git.fetch, true, "fetch from the repository's remotes with your keys");
    for (const auto& pattern : layer_.git.push) add("push " + shell_quote(pattern.value), pattern.origin);
  }

  void add_process() {
    const Layer::Variables& variables = layer_.environment;
    add_if(variables.inherit, Inherit::all, "inherit every variable, secrets too");
    for (const auto& name : variables.pass) add("pass the variable " + shell_quote(name.value), name.origin);
    for (const auto& set : variables.set) add("set " + shell_quote(set.value.name + '=' + set.value.value), set.origin);
    for (const auto& feature : layer_.process.features.value_or(Settings<Feature>{})) {
      if (feature.value != Feature::debug) add("use " + word_for(feature.value), feature.origin);
    }
    add_if(layer_.process.background, Background::keep, "leave processes running");
    add_if(layer_.approval.ask, Ask::on_failure, "offer to run a failed command again with more");
    add_if(layer_.approval.ask, Ask::live, "ask for whatever is refused, while the command waits");
    if (const Setting<Strings>& command = layer_.approval.command; command && !command->value.empty()) {
      add("run " + shell_line(command->value) + " outside the sandbox, to answer its questions", command->origin);
    }
    for (const CommandRule& rule : layer_.commands) {
      if (rule.ruling != Ruling::allow) continue;
      Strings words;
      for (const Strings& choices : rule.prefix) words.push_back(join(choices, "|"));
      add("run " + shell_line(words) + " unasked", rule.origin);
    }
  }

  void add_agent() {
    const Layer::AgentRights& agent = layer_.agent;
    const auto add_paths = [&](const std::vector<PathRequest>& paths, const std::string& what) {
      for (const PathRequest& path : paths) add(what + shell_quote(path.key), path.origin);
    };
    add_paths(values_of(agent.read), "let an agent read ");
    add_paths(agent.write, "let an agent write ");
    add_paths(agent.login, "let an agent read and write ");
    for (const auto& domain : agent.domains) add("let an agent reach " + shell_quote(domain.value), domain.origin);
    for (const auto& name : agent.variables) add("pass an agent the variable " + shell_quote(name.value), name.origin);
  }

  // A low limit loses work, and a high one fills the disk.
  void add_undo() {
    const Layer::Undo& undo = layer_.undo;
    add_if(undo.enabled, false, "keep nothing for undo");
    const auto add_limit = [&](const Setting<uint64_t>& limit, const std::string& what, const char* unit) {
      if (limit && !limit->built_in) add(what + std::to_string(limit->value) + unit, limit->origin);
    };
    add_limit(undo.keep_ms, "drop steps after ", " ms");
    add_limit(undo.max_size, "hold the journal to ", " bytes");
    add_limit(undo.max_file, "keep no copy of a file over ", " bytes");
    for (const auto& [name, origin, built_in] : undo.skip.value_or(Settings<std::string>{})) {
      if (!built_in) add("keep nothing in folders named " + shell_quote(name), origin);
    }
  }

  const ProfileChain& chain_;
  const Layer& layer_;
  const Workspace& workspace_;
  const Places& places_;
  Strings lines_;
};

}  // namespace

Strings list_grants(const ProfileChain& chain, const Workspace& workspace, const Places& places) {
  return GrantList(chain, workspace, places).finish();
}

}  // namespace sbx
