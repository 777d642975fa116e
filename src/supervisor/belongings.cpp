#include "supervisor/belongings.h"

#include "base/files.h"

namespace sbx {

std::string identity_of(int directory, const std::string& name) {
  const Result<std::string> birth = birth_identity(directory, name);
  if (!birth.failed_with(ENODATA)) return birth.value_or({});
  const Result<struct stat> info = stat_at(directory, name);
  return info ? "unborn-" + std::to_string(info->st_dev) + "-" + std::to_string(info->st_ino) : std::string();
}

void Belongings::remember(const std::string& key) {
  constexpr size_t generation = 4096;
  if (recent_.size() >= generation) older_ = std::exchange(recent_, {});
  recent_.insert(key);
}

void Belongings::add(const std::string& key) {
  remember(key);
  if (shared_folder_) ::mknodat(shared_folder_.get(), key.c_str(), S_IFREG | S_IRUSR, 0);
}

bool Belongings::has(const std::string& key) {
  if (recent_.contains(key)) return true;
  if (!older_.contains(key) && !(shared_folder_ && stat_at(shared_folder_.get(), key))) return false;
  remember(key);
  return true;
}

}  // namespace sbx
