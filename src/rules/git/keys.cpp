#include "rules/git/keys.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace sbx {
namespace {

// clang-format off
constexpr auto preferences = std::to_array<std::string_view>({
    "branch.*.rebase", "branch.*.description", "branch.*.gh-merge-base", "branch.*.vscode-merge-base",
    "branch.autosetupmerge", "branch.autosetuprebase", "user.name", "user.email", "pull.rebase", "pull.ff",
    "push.autosetupremote", "fetch.prune", "merge.conflictstyle", "rebase.autostash", "rebase.autosquash",
    "rerere.enabled", "init.defaultbranch", "core.autocrlf", "core.filemode", "core.quotepath", "gc.auto", "color.ui",
    "advice.*", "lfs.repositoryformatversion", "core.sparsecheckout", "core.sparsecheckoutcone", "index.sparse",
    "submodule.*.active"});

constexpr auto remote_keys = std::to_array<std::string_view>({
    "branch.*.remote", "branch.*.pushremote", "remote.pushdefault"});

constexpr auto address_keys = std::to_array<std::string_view>({
    "remote.*.url", "remote.*.pushurl", "submodule.*.url"});

constexpr auto program_keys = std::to_array<std::string_view>({
    "core.fsmonitor", "core.editor", "core.pager", "core.askpass", "core.gitproxy", "pager.*", "sequence.editor",
    "credential*.helper", "diff.external", "diff.*.textconv", "filter.*.clean", "filter.*.smudge", "filter.*.process",
    "merge.*.driver", "interactive.difffilter", "gpg*.program", "remote.*.uploadpack", "remote.*.receivepack",
    "uploadpack.packobjectshook", "gc.recentobjectshook", "imap.tunnel", "instaweb.httpd", "sendemail*.smtpserver",
    "difftool.*.path", "mergetool.*.path", "browser.*.path", "man.*.path", "lfs.customtransfer.*.path",
    "lfs.customtransfer.*.args", "lfs.extension.*", "*command", "*cmd"});

// These say how a repository is laid out and what it follows. In one that exists, a change could lose history or
// redirect a push.
constexpr auto layout_keys = std::to_array<std::string_view>({
    "core.repositoryformatversion", "core.bare", "core.logallrefupdates", "core.symlinks", "core.ignorecase",
    "core.precomposeunicode", "core.sharedrepository", "core.eol", "core.safecrlf",
    "core.longpaths", "core.fscache", "core.untrackedcache", "core.preloadindex", "core.splitindex", "core.*compression",
    "core.abbrev", "core.commitgraph", "core.multipackindex", "core.whitespace", "core.trustctime", "core.checkstat",
    "core.hidedotfiles", "core.bigfilethreshold", "core.commentchar", "extensions.objectformat",
    "extensions.compatobjectformat", "extensions.worktreeconfig", "extensions.relativeworktrees",
    "extensions.preciousobjects", "extensions.noop*", "remote.*.fetch", "remote.*.push", "remote.*.mirror",
    "remote.*.tagopt", "remote.*.promisor", "remote.*.partialclonefilter", "remote.*.prune", "remote.*.prunetags",
    "remote.*.skipdefaultupdate", "remote.*.skipfetchall", "remote.*.followremotehead", "remote.*.gh-resolved",
    "submodule.active", "submodule.recurse", "submodule.fetchjobs", "submodule.*.branch",
    "submodule.*.shallow", "submodule.*.ignore", "submodule.*.fetchrecursesubmodules", "commit.gpgsign",
    "commit.verbose", "commit.cleanup", "tag.gpgsign", "tag.forcesignannotated", "tag.sort", "user.useconfigonly",
    "push.default", "push.followtags", "fetch.prunetags", "fetch.recursesubmodules", "fetch.writecommitgraph",
    "fetch.fsckobjects", "transfer.fsckobjects", "receive.deny*", "receive.autogc", "receive.fsckobjects",
    "receive.advertise*", "uploadpack.allow*", "protocol.version", "http.postbuffer", "http.version", "http.receivepack",
    "gc.autodetach", "gc.autopacklimit", "gc.*expire*", "maintenance.auto", "pack.*", "repack.*", "index.*", "feature.*",
    "color.*", "status.*", "log.*", "i18n.*", "diff.renames", "diff.renamelimit", "diff.algorithm", "diff.noprefix",
    "diff.mnemonicprefix", "merge.ff", "merge.renames", "merge.renamelimit", "rerere.autoupdate", "rebase.updaterefs",
    "lfs.*.access", "lfs.*.locksverify", "lfs.fetchinclude", "lfs.fetchexclude", "filter.lfs.required"});

// Keys that could name a program or a place, with the values that name none, or the one that Git LFS installs.
constexpr auto harmless_settings = std::to_array<std::string_view>({
    "core.fsmonitor=false", "core.hookspath=/dev/null", "extensions.refstorage=files", "extensions.refstorage=reftable",
    "filter.lfs.clean=git-lfs clean -- %f", "filter.lfs.smudge=git-lfs smudge -- %f",
    "filter.lfs.smudge=git-lfs smudge --skip -- %f", "filter.lfs.process=git-lfs filter-process",
    "filter.lfs.process=git-lfs filter-process --skip"});
// clang-format on

// For "NAME::" and for a scheme that it does not know, git runs the program git-remote-NAME.
bool is_plain_address(std::string_view address) {
  constexpr auto schemes = std::to_array<std::string_view>({"https", "http", "ssh", "git", "file", "git+ssh"});
  const size_t colon = address.find_first_of(":/[");
  if (colon == std::string_view::npos || address[colon] != ':') return !address.starts_with('-');
  const std::string_view rest = address.substr(colon);
  if (rest.starts_with("://")) return contains(schemes, address.substr(0, colon)) && !rest.starts_with("://-");
  return !rest.starts_with("::") && !address.starts_with('-');
}

// git passes a remote's name on as an argument, and takes one that has no address for an address.
bool is_plain_remote(std::string_view name) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains(std::string_view("._-/@+"), c);
  };
  return !name.starts_with('-') && std::ranges::all_of(name, is_plain);
}

}  // namespace

bool fetches_unasked(const GitSetting& setting) {
  return matches_wildcard("remote.*.promisor", setting.key) || setting.key == "extensions.partialclone" ||
         matches_wildcard("remote.*.partialclonefilter", setting.key);
}

bool is_reached_by_ssh(const GitSetting& setting) {
  if (!matches_wildcard("remote.*.url", setting.key) || !setting.value) return false;
  const std::string& address = *setting.value;
  const std::string scheme = address.substr(0, address.find_first_of(":/"));
  const bool has_colon = address.compare(scheme.size(), 1, ":") == 0;
  return has_colon && (scheme.ends_with("ssh") || address.compare(scheme.size(), 3, "://") != 0);
}

bool is_preference(std::string_view key) { return matches_any(preferences, key); }

bool names_remote(std::string_view key) { return matches_any(remote_keys, key); }

bool names_program(const GitSetting& setting) {
  if (!setting.value) return false;
  const bool is_shell_line = setting.key.starts_with("alias.") || matches_wildcard("submodule.*.update", setting.key);
  return is_shell_line ? setting.value->starts_with('!') : matches_any(program_keys, setting.key);
}

bool suits_new_repository(const GitSetting& setting) {
  const std::string& key = setting.key;
  const std::string value = setting.value.value_or("");
  if (contains(harmless_settings, key + '=' + value)) return true;
  if (names_program(setting)) return false;
  constexpr std::string_view remote = "remote.";
  if (key.starts_with(remote) && !is_plain_remote(std::string_view(key).substr(remote.size()))) return false;
  if (key == "extensions.partialclone") return is_plain_remote(value);
  if (names_remote(key) || matches_any(address_keys, key)) return is_plain_address(value);
  if (matches_wildcard("branch.*.merge", key)) return !value.starts_with('-');
  return is_preference(key) || matches_any(layout_keys, key) || matches_wildcard("submodule.*.update", key);
}

}  // namespace sbx
