#include "supervisor/owned_objects.h"

#include "base/files.h"
#include "base/processes.h"
#include "base/text.h"
#include "supervisor/subtree.h"

namespace sbx {
namespace {

std::string key_for(const Subtree& owner, const std::string& key) {
  return owner.is_root() ? key : std::to_string(owner.mark()) + '@' + key;
}

// The start time tells it from a later process with its pid. Empty if there is no such process.
std::string supervisor_key(pid_t pid) {
  constexpr size_t start_time = 19;  // among the fields after the name
  const std::string text = read_file(AT_FDCWD, process_path(pid, "stat"), 1 << 16).value_or({});
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  return fields.size() > start_time ? std::to_string(pid) + "-supervisor-" += fields[start_time] : "";
}

}  // namespace

std::string identity_of(int directory, const std::string& name) {
  const Result<std::string> birth = birth_identity(directory, name);
  if (!birth.failed_with(ENODATA)) return birth.value_or({});
  const Result<struct stat> info = stat_at(directory, name);
  return info ? "unborn-" + std::to_string(info->st_dev) + "-" + std::to_string(info->st_ino) : std::string();
}

OwnedObjects::OwnedObjects(Fd shared_folder) : shared_folder_(std::move(shared_folder)) {
  if (shared_folder_) publish(supervisor_key(::getpid()));
}

void OwnedObjects::publish(const std::string& key) const {
  if (shared_folder_) ::mknodat(shared_folder_.get(), key.c_str(), S_IFREG | S_IRUSR, 0);
}

void OwnedObjects::unpublish(const std::string& key) const {
  if (shared_folder_) ::unlinkat(shared_folder_.get(), key.c_str(), 0);
}

bool OwnedObjects::is_published(const std::string& key) const {
  return shared_folder_ && !key.empty() && stat_at(shared_folder_.get(), key);
}

void OwnedObjects::remember(const std::string& key) {
  constexpr size_t generation = 4096;
  recent_.insert(key);
  older_.erase(key);
  if (recent_.size() < generation) return;
  for (const std::string& forgotten : older_) unpublish(forgotten);
  older_ = std::exchange(recent_, {});
}

void OwnedObjects::add(const std::string& key, const Subtree& maker) {
  for (const Subtree* owner = &maker; owner != nullptr; owner = owner->parent()) remember(key_for(*owner, key));
  publish(key);
}

bool OwnedObjects::has(const std::string& key, const Subtree& owner) {
  const std::string own = key_for(owner, key);
  if (recent_.contains(own)) return true;
  if (!older_.contains(own)) return is_published(own);
  remember(own);
  return true;
}

bool OwnedObjects::is_sibling(pid_t pid) const {
  while (shared_folder_ && (pid = process_info(pid).value_or(ProcessInfo{}).parent) > 0) {
    if (is_published(supervisor_key(pid))) return pid != ::getpid();
  }
  return false;
}

std::vector<pid_t> OwnedObjects::siblings() const {
  std::vector<pid_t> found;
  if (!shared_folder_) return found;
  for (const DirectoryEntry& present : list_directory(shared_folder_.get()).value_or({})) {
    const pid_t pid = parse_number<pid_t>(present.name.substr(0, present.name.find('-'))).value_or(0);
    if (pid <= 0 || pid == ::getpid() || present.name != supervisor_key(pid)) continue;
    const std::vector<pid_t> tree = descendants_of(pid);
    found.insert(found.end(), tree.begin(), tree.end());
  }
  return found;
}

void OwnedObjects::withdraw() const {
  if (!shared_folder_) return;
  for (const std::set<std::string>* keys : {&recent_, &older_}) {
    for (const std::string& key : *keys) unpublish(key);
  }
  unpublish(supervisor_key(::getpid()));
}

}  // namespace sbx
