#include "brokers/git/submodules.h"

#include "base/files.h"
#include "rules/git/layout.h"

namespace sbx::git {
namespace {

// Nothing if the remote cannot be reached. The clone takes one commit, and files only as they are needed.
std::optional<std::string> fetch_gitmodules(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const auto git = [&](Strings argv) {
    Command command = user.git_command(std::move(argv), remote);
    command.errors = -1;  // a server without filters earns a warning that would only puzzle
    return output_of(std::move(command), session.patience());
  };
  remove_tree(AT_FDCWD, "repository");
  if (!git({"git", "clone", "--quiet", "--bare", "--template=", "--origin=source", "--depth=1", "--filter=blob:none",
            "--no-tags", "--", remote.url(), "repository"})) {
    return std::nullopt;
  }
  return git({"git", "cat-file", "blob", "HEAD:.gitmodules"}).value_or("");
}

// Requests share what they have fetched through the folder above their own.
std::string gitmodules_of(const GitAddress& remote, const Session& session, const UserSetup& user) {
  const std::string heading = remote.url() + '\n';
  const std::string kept = "../submodules-" + std::to_string(std::hash<std::string>()(heading));
  const std::string known = read_file(AT_FDCWD, kept, largest_git_config).value_or({});
  if (known.starts_with(heading)) return known.substr(heading.size());

  const std::optional<std::string> text = fetch_gitmodules(remote, session, user);
  const Result<Fd> draft = open_at(AT_FDCWD, "draft", O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  if (text && draft && write_all(draft->get(), heading + *text)) std::ignore = ::rename("draft", kept.c_str());
  return text.value_or("");
}

}  // namespace

std::vector<GitRemote> submodules_of(const GitAddress& remote, const Session& session, const UserSetup& user) {
  std::vector<GitRemote> submodules;
  for (const auto& [key, value] : parse_git_config(gitmodules_of(remote, session, user)).settings) {
    if (!value || !matches_wildcard("submodule.*.url", key)) continue;
    const std::optional<GitAddress> address = submodule_address(*value, remote);
    if (address) submodules.push_back({.urls = {value->starts_with('.') ? address->url() : *value}});
  }
  return submodules;
}

}  // namespace sbx::git
