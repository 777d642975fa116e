#include "brokers/git/remotes.h"

#include <algorithm>

#include "brokers/git/submodules.h"

namespace sbx::git {
namespace {

bool sends(Service service) { return service == Service::push || service == Service::upload_lfs; }

// git-lfs pushes to the URL that git fetches from, and a look-up does not know yet which way it will go.
std::vector<GitAddress> addresses_for(Service service, const std::vector<GitRemote>& remotes, const UserSetup& user) {
  std::vector<GitAddress> addresses;
  const auto add = [&](const std::string& url) {
    if (std::optional<GitAddress> address = parse_git_address(url)) addresses.push_back(std::move(*address));
  };
  const bool wants_push_urls = sends(service) || service == Service::look_up;
  for (const GitRemote& remote : remotes) {
    for (const std::string& url : remote.urls) {
      const std::string for_fetch = user.rewritten(url).value_or(url);
      if (service != Service::push) add(for_fetch);
      if (wants_push_urls && remote.push_urls.empty()) add(user.rewritten(url, "pushinsteadof").value_or(for_fetch));
    }
    for (const std::string& url : wants_push_urls ? remote.push_urls : Strings{})
      add(user.rewritten(url).value_or(url));
  }
  return addresses;
}

std::optional<GitAddress> find_among(const std::vector<GitAddress>& addresses, const std::string& url) {
  const auto found = std::ranges::find(addresses, url, &GitAddress::url);
  return found == addresses.end() ? std::nullopt : std::optional(*found);
}

bool is_on_deny_list(const GitAddress& address, const NetworkPolicy& network) {
  const std::optional<Destination> destination = address.destination();
  return destination && matching_domain_pattern(network.deny_domains, *destination) != nullptr;
}

// A fetch carries the sandbox's words too, so a stranger's .gitmodules must not open a way to the stranger's server.
bool is_on_known_host(const GitAddress& submodule, const Policy& policy, const UserSetup& user) {
  const std::vector<GitAddress> remotes = addresses_for(Service::look_up, policy.git.remotes, user);
  return std::ranges::count(remotes, submodule.host, &GitAddress::host) > 0 ||
         sandbox_reaches(submodule, policy.network);
}

// Breadth first, and no further than it takes: each step is a fetch.
std::optional<GitAddress> find_submodule(const Session& session, const UserSetup& user, const std::string& url) {
  constexpr size_t most_asked = 64;
  std::vector<GitAddress> known = addresses_for(Service::fetch, session.policy().git.remotes, user);
  for (size_t next = 0; next < std::min(known.size(), most_asked); ++next) {
    if (is_on_deny_list(known[next], session.policy().network)) continue;
    const std::vector<GitRemote> submodules = submodules_of(known[next], session, user);
    if (auto found = find_among(addresses_for(session.request().service, submodules, user), url)) return found;
    for (const GitAddress& address : addresses_for(Service::fetch, submodules, user)) {
      if (!find_among(known, address.url()) && is_on_known_host(address, session.policy(), user))
        known.push_back(address);
    }
  }
  return std::nullopt;
}

[[noreturn]] void decline(const Session& session, const GitAddress& address, std::string rule, Strings flags = {}) {
  session.deny({operation_of(session.request().service), address.url(), std::move(rule), std::move(flags)});
  throw Declined();
}

// These come before any connection, the ones that look for a submodule too.
void require_use_of_remotes(const Session& session, const GitAddress& address) {
  const GitAccess& access = session.policy().git;
  const Service service = session.request().service;
  if (access.has_foreign_remotes) {
    decline(session, address, "a sandbox made this repository, and so chose its remotes", {"--git-fetch"});
  }
  if (access.fetch || (!access.push.empty() && (sends(service) || service == Service::look_up))) return;
  if (sends(service)) decline(session, address, "no branch may be pushed; name one with --git-push BRANCH");
  decline(session, address, "the sandbox may not fetch with your keys", {"--git-fetch"});
}

}  // namespace

std::string operation_of(Service service) {
  if (service == Service::sign_ssh || service == Service::sign_openpgp) return "sign";
  return sends(service) ? "push" : "fetch";
}

bool sandbox_reaches(const GitAddress& address, const NetworkPolicy& network) {
  const std::optional<Destination> destination = address.destination();
  const HostVerdict verdict = destination ? decide_host(network, *destination) : HostVerdict{};
  return network.enabled || (verdict.listing == Listing::allowed && !verdict.only_downloads);
}

GitAddress admit_remote(const Session& session, const UserSetup& user) {
  const Policy& policy = session.policy();
  const Request& request = session.request();
  const std::optional<GitAddress> named = parse_git_address(request.subject);
  if (!named) throw Declined();
  std::optional<GitAddress> remote = find_among(addresses_for(request.service, policy.git.remotes, user), named->url());
  if (!remote && !request.in_submodule) throw Declined();
  // With nothing to allow, a look-up goes on only so that the denial can tell a fetch from a push.
  if (remote && request.service == Service::look_up && !policy.git.fetch && policy.git.push.empty()) {
    if (sandbox_reaches(*remote, policy.network)) throw Declined();
    return *remote;
  }
  require_use_of_remotes(session, *named);
  if (is_on_deny_list(*named, policy.network)) decline(session, *named, "its host is in deny_domains");
  if (!remote && !is_on_known_host(*named, policy, user)) throw Declined();  // the proxy will name the domain
  if (!remote) remote = find_submodule(session, user, named->url());
  if (!remote) decline(session, *named, "no remote names this submodule on its default branch");

  // Whoever has opened the host to the sandbox may have given it a login of its own.
  if (sends(request.service) && policy.git.push.empty() && sandbox_reaches(*remote, policy.network)) {
    decline(session, *remote, "your keys are used only for the branches that --git-push BRANCH names");
  }
  return *remote;
}

}  // namespace sbx::git
