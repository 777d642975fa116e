#include "profile/tools/proxy_variables.h"

#include <array>

#include "profile/tools/circumstances.h"
#include "profile/tools/tools.h"

namespace sbx {
namespace {

// ALL_PROXY too gets an HTTP address: some clients refuse to start on a SOCKS one without an optional library.
constexpr std::array address_variables{"http_proxy", "https_proxy", "all_proxy",
                                       "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"};
constexpr std::array bypass_variables{"no_proxy", "NO_PROXY"};

// npm and others take their variables in either case.
void erase_in_any_case(Environment& inside, const Strings& names) {
  for (const std::string& name : names) {
    std::erase_if(inside, [&](const auto& variable) {
      return variable.first.size() == name.size() && lowercase(variable.first) == lowercase(name);
    });
  }
}

void replace_variables(Environment& inside, const Strings& names, const std::string& value) {
  erase_in_any_case(inside, names);
  for (const std::string& name : names) inside[name] = value;
}

// The last of two settings wins, so these go after the user's own.
void add_java_property(Environment& inside, const std::string& name, const std::string& value) {
  std::string& options = inside["JAVA_TOOL_OPTIONS"];
  options += (options.empty() ? "-D" : " -D") + name + '=';
  for (const char letter : value) {
    const char quote = letter == '"' ? '\'' : '"';
    const bool special = std::string_view("\"' \t\n\v\f\r").find(letter) != std::string_view::npos;
    options += special ? std::string{quote, letter, quote} : std::string{letter};
  }
}

// What the tool would read: the file that its variable names, else the first that there is.
std::string settings_in_use(const Tool& tool, const Tool::Settings& entry, const Policy& policy,
                            const Environment& inside) {
  const Circumstances here(tool, policy, inside, inside);
  if (inside.contains(entry.variable)) return here.content_of(value_of(inside, entry.variable)).value_or("");
  for (const std::string& key : entry.paths) {
    for (const ToolPath& file : tool_paths(tool, key, inside, policy.places)) {
      if (const std::optional<std::string> text = here.content_of(file.path)) return *text;
    }
  }
  return {};
}

}  // namespace

std::string proxy_url() { return "http://127.0.0.1:" + std::to_string(NetworkPolicy::proxy_port); }

bool is_usual_proxy_variable(std::string_view name) {
  return contains(address_variables, name) || contains(bypass_variables, name);
}

void point_at_proxy(const Policy& policy, Environment& inside) {
  for (const Tool* tool : known_tools(policy.tools)) {
    erase_in_any_case(inside, tool->proxy.remove);
    replace_variables(inside, tool->proxy.address, proxy_url());
  }
  for (const char* name : address_variables) inside[name] = proxy_url();
  // Loopback is the supervisor's to judge, and only it knows the sandbox's own servers.
  for (const char* name : bypass_variables) inside[name] = "localhost,127.0.0.1,::1,0.0.0.0";
  for (const std::string scheme : {"http", "https"}) {
    add_java_property(inside, scheme + ".proxyHost", "127.0.0.1");
    add_java_property(inside, scheme + ".proxyPort", std::to_string(NetworkPolicy::proxy_port));
  }
  add_java_property(inside, "http.nonProxyHosts", "localhost|127.*|[::1]|0.0.0.0");
}

Strings trusted_bundles(const Policy& policy, const Environment& inside) {
  Strings names;
  for (const Tool* tool : known_tools(policy.tools)) {
    for (const std::string& name : tool->proxy.trust) names.push_back(lowercase(name));
  }
  Strings files;
  for (const auto& [name, file] : inside) {
    if (!file.empty() && contains(names, lowercase(name)) && !contains(files, file)) files.push_back(file);
  }
  return files;
}

std::map<std::string, std::string> trust_authority(const Policy& policy, const Authority& authority,
                                                   Environment& inside) {
  std::map<std::string, std::string> files;
  for (const Tool* tool : known_tools(policy.tools)) {
    replace_variables(inside, tool->proxy.trust, authority.bundle);
    for (const Tool::Settings& entry : tool->settings) {
      if (entry.trust_key.empty() || contains(authority.bundle, '\n')) continue;
      const std::string path = authority.bundle + '.' + entry.variable;
      files[path] =
          settings_in_use(*tool, entry, policy, inside) + '\n' + entry.trust_key + " = " + authority.bundle + '\n';
      inside[entry.variable] = path;
    }
  }
  add_java_property(inside, "javax.net.ssl.trustStore", authority.java_store);
  add_java_property(inside, "javax.net.ssl.trustStoreType", "JKS");
  return files;
}

}  // namespace sbx
