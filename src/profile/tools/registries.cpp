#include "profile/tools/registries.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/encodings.h"
#include "base/failure.h"
#include "profile/language/values.h"
#include "profile/secrets/secret_names.h"
#include "profile/secrets/secret_shapes.h"
#include "profile/tools/tools.h"
#include "profile/tools/users_settings.h"
#include "rules/domains.h"

namespace sbx {
namespace {

using LoginPart = Tool::OwnRegistry::Part;

std::vector<const Tool*> tools_of_set(const std::string& set, const ToolPolicy& policy) {
  std::vector<const Tool*> tools = known_tools(policy);
  std::erase_if(tools, [&](const Tool* tool) { return tool->registries.set != set; });
  return tools;
}

Strings posts_of(const std::vector<const Tool*>& tools) {
  Strings posts;
  for (const Tool* tool : tools) std::ranges::copy(tool->registries.posts, std::back_inserter(posts));
  return posts;
}

std::string as_folder(const std::vector<std::string_view>& names) {
  std::string path = "/";
  for (const std::string_view name : names) path.append(name) += '/';
  return path;
}

struct RegistryUrl {
  Destination destination;
  std::string path, login;
  bool is_secure = true;
};

// Also takes Cargo's sparse+https://, uv's NAME=https:// and npm's //host/.
std::optional<RegistryUrl> parse_registry_url(std::string_view text, const Strings& index_names) {
  const size_t slashes = text.find("//");
  if (slashes == std::string_view::npos) return std::nullopt;
  const std::string scheme = lowercase(text.substr(0, slashes));
  RegistryUrl url{.is_secure = !scheme.ends_with("http:")};
  if (url.is_secure && !scheme.empty() && !scheme.ends_with("https:")) return std::nullopt;
  text.remove_prefix(slashes + 2);
  std::string_view authority = text.substr(0, text.find('/'));
  // Not with conda's /t/TOKEN, since the path is no secret.
  const std::string clean = without_url_logins("https://" + std::string(text));
  std::vector<std::string_view> names = split(std::string_view(clean).substr(0, clean.find_first_of("?#")), '/');
  if (names.size() < 2) return std::nullopt;
  names.erase(names.begin(), names.begin() + 2);
  if (!names.empty() && contains(index_names, names.back())) names.pop_back();
  url.path = as_folder(names);
  if (const size_t at = authority.rfind('@'); at != std::string_view::npos) {
    url.login = percent_decoded(authority.substr(0, at));
    authority.remove_prefix(at + 1);
  }
  const std::optional<Destination> destination = parse_destination(authority, url.is_secure ? 443 : 80);
  if (!destination) return std::nullopt;
  url.destination = *destination;
  // Clients reach loopback without the proxy.
  const bool is_remote = destination->is_address() ? contains(std::array{AddressClass::global, AddressClass::internal},
                                                              classify_address(destination->host))
                                                   : destination->host != "localhost";
  return is_remote ? std::optional(url) : std::nullopt;
}

// Some registries take the token in the path, which would show in the policy.
bool has_secret_address(const RegistryUrl& url, const Strings& variables, const Environment& outside) {
  const std::string address = url.destination.host + url.path;
  return holds_secret(address) || std::ranges::any_of(variables, [&](const std::string& name) {
           const std::string value = value_of(outside, name);
           return !value.empty() && is_secret_by_name(name, value) &&
                  lowercase(address).find(lowercase(value)) != std::string::npos;
         });
}

// Bundler writes a dot as two underscores, and a dash as three.
std::string bundler_url(std::string name) {
  for (const auto& [from, to] : {std::pair<std::string_view, char>("___", '-'), {"__", '.'}}) {
    for (size_t at = name.find(from); at != std::string::npos; at = name.find(from, at)) {
      name.replace(at, from.size(), 1, to);
    }
  }
  if (!contains(name, '.')) return {};
  return contains(name, '/') ? lowercase(name) : "https://" + name;
}

Strings urls_of(const UsersSettings::Match& match, std::string_view pattern) {
  if (pattern.find("{url}") != std::string_view::npos) return {match.capture};
  if (pattern.find("{host}") != std::string_view::npos) {
    const std::string name = match.key.substr(match.key.starts_with('$') ? 1 : 0);
    return {is_secret_by_name(name, match.value.text) ? bundler_url(match.capture) : ""};
  }
  std::string list = match.value.text;
  std::ranges::replace_if(
      list, [](char letter) { return contains(std::string_view("\t\n,|"), letter); }, ' ');
  const std::vector<std::string_view> words = split(list, ' ');
  return {words.begin(), words.end()};
}

RegistryLogin basic_login(const std::string& both, Strings variables) {
  return {"Basic", contains(both, ':') ? both : both + ':', std::move(variables)};
}

RegistryLogin stored_login(const Tool::OwnRegistry& entry, const UsersSettings& settings, const std::string& capture) {
  std::optional<UsersSettings::Value> user;
  for (const auto& [part, key] : entry.login) {
    std::optional<UsersSettings::Value> value = settings.find(key, capture);
    if (!value) continue;
    if (part == LoginPart::basic_base64 || part == LoginPart::password_base64) {
      value->text = from_base64(value->text).value_or("");
      if (value->text.empty()) continue;
    }
    switch (part) {
      case LoginPart::bearer: return {"Bearer", value->text, value->variables};
      case LoginPart::authorization: return {"", value->text, value->variables};
      case LoginPart::basic:
      case LoginPart::basic_base64: return basic_login(value->text, value->variables);
      case LoginPart::user: user = user.value_or(*value); break;
      case LoginPart::password:
      case LoginPart::password_base64:
        if (!user) break;
        std::ranges::copy(user->variables, std::back_inserter(value->variables));
        return basic_login(user->text + ':' + value->text, value->variables);
    }
  }
  return {};
}

RegistryLogin login_for(const RegistryUrl& url, const UsersSettings::Match& match, const Tool::OwnRegistry& entry,
                        const UsersSettings& settings) {
  if (!url.is_secure) return {};
  RegistryLogin login =
      url.login.empty() ? stored_login(entry, settings, match.capture) : basic_login(url.login, match.value.variables);
  if (login.secret.empty() && entry.netrc) {
    if (const std::string both = settings.netrc_login(url.destination.host); !both.empty())
      login = basic_login(both, {});
  }
  const bool fits_a_header = std::ranges::none_of(login.secret, [](unsigned char byte) { return byte < ' '; });
  return fits_a_header ? login : RegistryLogin{};
}

std::string token_variable_for(const Tool::OwnRegistry& entry, std::string name) {
  constexpr std::string_view mark = "{name}";
  for (char& letter : name)
    letter = letter == '-' ? '_' : static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  for (const auto& [part, key] : entry.login) {
    const size_t at = key.find(mark);
    if (key.starts_with('$') && at != std::string::npos) return key.substr(1).replace(at - 1, mark.size(), name);
  }
  return {};
}

void add_users_registry(std::vector<UsersRegistry>& found, UsersRegistry own) {
  Registry& registry = own.registry;
  registry.has_login = !own.login.secret.empty();
  const auto same = std::ranges::find_if(found, [&](const UsersRegistry& one) {
    return one.registry.host == registry.host && one.registry.path == registry.path;
  });
  if (same == found.end()) {
    found.push_back(std::move(own));
  } else if (!same->registry.has_login) {
    *same = std::move(own);
  }
}

}  // namespace

Strings registry_sets(const ToolPolicy& tools) {
  Strings sets;
  for (const Tool* tool : known_tools(tools)) {
    if (!tool->registries.set.empty() && !contains(sets, tool->registries.set)) sets.push_back(tool->registries.set);
  }
  return sets;
}

void check_registry_set(const std::string& set, const std::string& origin, const ToolPolicy& tools) {
  const Strings sets = registry_sets(tools);
  if (!contains(sets, set)) throw Failure(origin + ": '" + set + "' is not a set of registries; " + suggest(set, sets));
}

std::vector<Registry> public_registries(const std::string& set, const ToolPolicy& tools) {
  const std::vector<const Tool*> members = tools_of_set(set, tools);
  std::vector<Registry> registries;
  for (const Tool* tool : members) {
    for (const std::string& place : tool->registries.hosts) {
      const size_t slash = std::min(place.find('/'), place.size());
      std::string host = place.substr(0, slash);
      if (!contains(host, ':') || host.ends_with(']')) host += ":443";
      try {
        check_domain_pattern(place.find("://") == std::string::npos ? host : place);
      } catch (const Failure& failure) {
        throw Failure("the file of the tool " + tool->name + ": " + failure.what());
      }
      registries.push_back(
          {set, host, as_folder(split(std::string_view(place).substr(slash), '/')), posts_of(members)});
    }
  }
  return registries;
}

std::vector<UsersRegistry> users_registries(const std::string& set, const Policy& policy, const Environment& outside) {
  const std::vector<const Tool*> tools = tools_of_set(set, policy.tools);
  const UsersSettings settings(tools, policy, outside);
  std::vector<UsersRegistry> found;
  const auto add_each = [&](const Tool::OwnRegistry& entry, const std::string& pattern) {
    for (const UsersSettings::Match& match : settings.matching(pattern)) {
      for (const std::string& text : urls_of(match, pattern)) {
        const std::optional<RegistryUrl> url = parse_registry_url(text, entry.index_names);
        if (!url || has_secret_address(*url, match.value.variables, outside)) continue;
        add_users_registry(found, {{set, url->destination.text(), url->path, posts_of(tools), true},
                                   login_for(*url, match, entry, settings),
                                   token_variable_for(entry, match.capture)});
      }
    }
  };
  for (const Tool* tool : tools) {
    for (const Tool::OwnRegistry& entry : tool->registries.own) {
      for (const std::string& pattern : entry.url) add_each(entry, pattern);
    }
  }
  return found;
}

std::vector<Registry> known_registries(const Policy& policy, const Environment& outside) {
  std::vector<Registry> known;
  const Strings sets = registry_sets(policy.tools);
  for (const std::string& set : sets)
    std::ranges::move(public_registries(set, policy.tools), std::back_inserter(known));
  for (const std::string& set : sets) {
    for (UsersRegistry& own : users_registries(set, policy, outside)) known.push_back(std::move(own.registry));
  }
  return known;
}

Environment registry_variables(const Policy& policy, const Environment& outside) {
  Strings patterns;
  for (const Tool* tool : known_tools(policy.tools)) {
    if (!contains(policy.network.allow_domains, tool->registries.set)) continue;
    for (const Tool::OwnRegistry& entry : tool->registries.own)
      std::ranges::copy(entry.url, std::back_inserter(patterns));
  }
  Environment variables;
  for (const std::string& set : policy.network.allow_domains) {
    if (!is_registry_set(set)) continue;
    for (const UsersRegistry& own : users_registries(set, policy, outside)) {
      if (own.registry.has_login && is_variable_name(own.token_variable))
        variables[own.token_variable] = "sbx_stand_in";
    }
  }
  for (const std::string& pattern : patterns) {
    for (const auto& [name, value] : outside) {
      if (!capture_in('$' + name, pattern) || pattern.find("{host}") != std::string::npos) continue;
      std::string clean = without_url_logins(value);
      if (clean != value && !holds_secret(clean)) variables[name] = std::move(clean);
    }
  }
  return variables;
}

}  // namespace sbx
