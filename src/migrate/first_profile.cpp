#include "migrate/first_profile.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "migrate/profile_text.h"
#include "profile/tools/tools.h"
#include "rules/domains.h"

namespace sbx {
namespace {

constexpr size_t largest_lock_file = size_t{64} << 20;
constexpr size_t most_other_hosts = 10;

// The host of the first web address after the marker, without any login.
std::optional<Destination> host_after(std::string_view line, std::string_view marker) {
  const size_t scheme_end = line.find("://", line.find(marker));
  if (scheme_end == std::string_view::npos) return std::nullopt;
  const bool is_secure = line.substr(0, scheme_end).ends_with("https");
  if (!is_secure && !line.substr(0, scheme_end).ends_with("http")) return std::nullopt;
  std::string_view host = line.substr(scheme_end + 3);
  host = host.substr(0, host.find_first_of("/?#\"'}, \r"));
  host.remove_prefix(host.rfind('@') + 1);
  const bool has_port = contains(host.substr(host.rfind(']') + 1), ':');
  return parse_destination(std::string(host) + (has_port ? "" : is_secure ? ":443" : ":80"));
}

class ProjectSurvey {
 public:
  ProjectSurvey(const Policy& policy, const std::vector<Registry>& known) : policy_(policy), known_(known) {}

  FirstProfile run() && {
    const std::string& top = policy_.files.workspace;
    const Result<std::vector<DirectoryEntry>> entries = list_directory(AT_FDCWD, top);
    if (!entries) throw Failure("cannot list " + top + ": " + error_text(entries.error().code));
    for (const Tool* tool : known_tools(policy_.tools)) {
      for (const DirectoryEntry& entry : *entries) {
        const auto is_it = [&](const std::string& pattern) { return matches_wildcard(pattern, entry.name); };
        if (std::ranges::any_of(tool->registries.project_files, is_it)) look_at(entry.name, tool->registries);
      }
    }
    FirstProfile profile{text()};
    for (const auto& [set, files] : sets_) profile.sets.push_back(set);
    for (const auto& [host, file] : other_hosts_) profile.other_hosts.push_back(host);
    return profile;
  }

 private:
  void look_at(const std::string& file, const Tool::Registries& tool) {
    sets_[tool.set].insert(file);
    if (tool.source_markers.empty()) return;
    const Result<Fd> found = open_without_links(AT_FDCWD, child_path(policy_.files.workspace, file), O_PATH);
    if (!found) return;
    const std::string content = read_file(AT_FDCWD, descriptor_path(found->get()), largest_lock_file).value_or({});
    std::set<std::string> seen;
    for (const std::string_view line : split(content, '\n')) {
      for (const std::string& marker : tool.source_markers) {
        const std::optional<Destination> host = host_after(line, marker);
        if (host && seen.insert(host->text()).second) add_source(*host, file, tool.set);
      }
    }
  }

  // The file may be a stranger's, and a plain domain takes uploads too. So it can switch on a set, but no other host.
  void add_source(const Destination& host, const std::string& file, const std::string& own_set) {
    const std::vector<const Registry*> found = registries_at(known_, host);
    if (std::ranges::find(found, own_set, &Registry::set) != found.end()) return;
    if (!found.empty()) {
      sets_[found.front()->set].insert(file);
    } else if (other_hosts_.size() < most_other_hosts) {
      other_hosts_.emplace(host.port == 443 || host.port == 80 ? host.url_host() : host.text(), file);
    }
  }

  [[nodiscard]] std::string text() const {
    std::string text =
        "# What commands may do in this project. `sbx explain` shows every rule. After a change, run `sbx trust`.\n"
        "\n"
        "# Change the project, commit, and run servers on localhost.\n"
        "extends = \"dev\"\n"
        "\n"
        "[network]\n"
        "# A set such as @npm is the public registry and those in your own settings, for downloads only.\n"
        "allow_domains = [\n";
    for (const auto& [set, files] : sets_)
      text += "  " + toml_string(set) + ",  # for " + printable(*files.begin()) + '\n';
    for (const auto& [host, file] : other_hosts_) {
      text += "  # " + toml_string(host) + ",  # " + printable(file) + " names it; take it in if you trust it\n";
    }
    return text + "]\n\n[filesystem]\n# \"../shared-library\" = \"read\"\n# \"secrets\" = \"none\"\n";
  }

  const Policy& policy_;
  const std::vector<Registry>& known_;
  std::map<std::string, std::set<std::string>> sets_;  // with the files that need each
  std::map<std::string, std::string> other_hosts_;
};

}  // namespace

FirstProfile first_profile(const Policy& policy, const std::vector<Registry>& known) {
  return ProjectSurvey(policy, known).run();
}

}  // namespace sbx
