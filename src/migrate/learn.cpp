#include "migrate/learn.h"

#include <algorithm>

#include "base/path.h"
#include "migrate/profile_text.h"
#include "profile/language/flag_keys.h"
#include "profile/language/values.h"
#include "rules/domains.h"
#include "rules/file_tree.h"

namespace sbx {
namespace {

constexpr std::string_view system_folders = "/usr /bin /sbin /lib /lib64 /etc /boot /dev /proc /sys";

// In the home directory, programs and the settings that start them.
constexpr std::string_view startup_folders = "bin .local/bin .cargo/bin .config/autostart .config/systemd .config/fish";

// Whoever reaches one of these can have a program run outside, or a key used.
constexpr std::string_view powerful_sockets =
    "*docker* *containerd* *podman* *lxd* *libvirt* *agent* *keyring* */bus *dbus* *systemd* *X11* *wayland* *tmux* "
    "*nscd*";

class Learner {
 public:
  explicit Learner(const Policy& policy) : policy_(policy), tree_(policy.files), disk_(policy.places.state) {}

  std::string run(const LearnedFrom& run) && {
    profile_.explain("Learned from: " + shell_line(run.command));
    profile_.explain("A command may stop at its first refusal. If it still fails, learn again with this profile.");
    profile_.extend(policy_.profile);
    for (const auto& [name, value] : run.flags) add_flag(name, value, {}, true);
    for (const Denial& denial : run.denials) add_denial(denial, denial.subject != Denial::Subject::probe);
    for (const Denial& denial : run.unfelt) add_denial(denial, false);
    return profile_.text();
  }

 private:
  void add_denial(const Denial& denial, bool is_needed) {
    const std::string what = denial.operation + ' ' + denial.target;
    if (denial.allow_with.empty() && is_needed)
      profile_.explain("No setting is proposed for " + what + ": " + denial.rule);
    for (size_t i = 0; i < denial.allow_with.size(); ++i) {
      const std::string name = denial.allow_with[i].substr(2);
      const bool is_switch = name == "net" || name == "git-fetch" || name == "git-sign";
      const std::string value = is_switch || i + 1 == denial.allow_with.size() ? "" : denial.allow_with[++i];
      std::string doubt = doubt_about(denial, name, value);
      if (doubt.empty() && !is_needed) doubt = "the command gets by without it";
      add_flag(name, value, doubt.empty() ? what : (what + ": " += doubt), doubt.empty());
    }
  }

  // Why a person should decide. Empty if there is no reason.
  [[nodiscard]] std::string doubt_about(const Denial& denial, const std::string& name, const std::string& value) const {
    if (denial.sensitive || name == "unprotect" || name == "git") return "a credential or a protected path";
    if (name.starts_with("git-")) return "this acts with your keys";
    if (name == "net") return "this opens the whole network";
    if (name == "read" || name == "write") return doubt_about_path(value, name == "write");
    if (name == "allow-domain") {
      const std::optional<Destination> host = parse_destination(value);
      if (host && host->is_address() && classify_address(host->host) != AddressClass::global)
        return "not a public address";
    }
    const auto names_socket = [&](std::string_view pattern) { return matches_wildcard(pattern, value); };
    if (name == "allow-socket" && std::ranges::any_of(split(powerful_sockets, ' '), names_socket)) {
      return "this service acts outside the sandbox";
    }
    return {};
  }

  [[nodiscard]] std::string doubt_about_path(const std::string& path, bool writes) const {
    const PathMatch match = tree_.match(path, disk_);
    if (match.is_denied()) return "hidden on purpose";
    if (writes && match.effect() == Effect::read && match.access->path != "/" &&
        is_within(match.access->path, policy_.files.workspace)) {
      return "read-only on purpose";
    }
    const std::string& home = policy_.places.home;
    if (path == "/" || (!home.empty() && is_within(home, path))) return "this opens far more than was touched";
    if (!writes) return {};
    const auto overlaps = [&](std::string_view folder) { return is_within(path, folder) || is_within(folder, path); };
    const auto in_home = [&](std::string_view folder) { return !home.empty() && overlaps(child_path(home, folder)); };
    const bool is_dotfile = parent_path(path) == home && contains(policy_.files.guarded_names, base_name(path));
    if (is_dotfile || std::ranges::any_of(split(system_folders, ' '), overlaps) ||
        std::ranges::any_of(split(startup_folders, ' '), in_home)) {
      return "programs outside the sandbox obey what is there";
    }
    return {};
  }

  // So that the profile serves in another checkout, and for another user.
  [[nodiscard]] std::string portable(const std::string& path) const {
    for (const auto& [folder, name] :
         {std::pair{&policy_.files.workspace, ":workspace"}, {&policy_.places.home, "~"}}) {
      if (folder->size() > 1 && is_within(path, *folder)) return name + path.substr(folder->size());
    }
    return path;
  }

  void add_flag(const std::string& name, const std::string& value, const std::string& remark, bool live) {
    if (valid_utf8(value) != value) {
      return profile_.explain("TOML cannot spell this, so give it as a flag: --" + name + ' ' + shell_quote(value));
    }
    if (name == "allow") return add_feature(value, remark, live);
    const std::optional<Node> document = flag_as_profile(name, flag_takes_path(name) ? portable(value) : value);
    if (!document) return;
    const std::string& section = document->items.front().key;
    const Node& entry = document->items.front().items.front();
    const auto line = [&](const Node& node) {
      const bool is_bare =
          node.type == Node::Type::boolean || (section != "env" && !flag_takes_path(name) &&
                                               parse_number<uint32_t>(node.text) && !node.text.starts_with('0'));
      return ProfileText::Line{is_bare ? node.text : toml_string(node.text), remark, live};
    };
    if (section == "filesystem") {
      const Effect granted = name == "write" ? Effect::write : Effect::read;
      profile_.set_access(entry.key, name == "deny" ? Effect::none : granted, remark, live);
    } else if (entry.type == Node::Type::list) {
      profile_.add(section, entry.key, line(entry.items.front()));
    } else if (entry.type == Node::Type::table) {
      profile_.set("env.set", toml_string(entry.items.front().key), line(entry.items.front()));
    } else {
      profile_.set(section, entry.key, line(entry));
    }
  }

  // A profile's list replaces its parent's, so it repeats what is allowed already.
  void add_feature(const std::string& feature, const std::string& remark, bool live) {
    const ProcessPolicy& process = policy_.process;
    for (const auto& [known, allowed] : {std::pair{Feature::debug, process.debug},
                                         {Feature::gpu, process.gpu},
                                         {Feature::sysv_ipc, process.host_ipc}}) {
      if (allowed) profile_.add("process", "allow", {toml_string(word_for(known))});
    }
    profile_.add("process", "allow", {toml_string(feature), remark, live});
  }

  const Policy& policy_;
  const FileTree tree_;
  const PathDisk disk_;
  ProfileText profile_;
};

}  // namespace

std::string learned_profile(const Policy& policy, const LearnedFrom& run) { return Learner(policy).run(run); }

}  // namespace sbx
