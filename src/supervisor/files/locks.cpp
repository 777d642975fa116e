#include "supervisor/files/locks.h"

#include <chrono>

#include "base/files.h"

// The state folder can be opened only for reading, which allows only shared locks on its byte ranges. So each key has
// one byte for readers and one for a writer: a supervisor takes its byte, and backs off if a rival's is taken too.
namespace sbx {
namespace {

constexpr std::chrono::seconds patience{3};

off_t key_of(const struct stat& folder, std::string_view name) {
  const std::string text = std::to_string(folder.st_dev) + '-' + std::to_string(folder.st_ino) + '/' += name;
  return static_cast<off_t>(std::hash<std::string>()(text) >> 3U) * 2;
}

off_t entry_key(int directory, std::string_view name) {
  return key_of(stat_at(directory).value_or({}), '/' + folded(name));
}

bool set_lock(int state, short type, off_t start, off_t length) {
  struct flock range {
    .l_type = type, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  return ::fcntl(state, F_OFD_SETLK, &range) == 0;
}

bool is_free(int state, off_t start, off_t length) {
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = start, .l_len = length
  };
  return ::fcntl(state, F_OFD_GETLK, &range) == 0 && range.l_type == F_UNLCK;
}

}  // namespace

void Locks::hold_entry(int directory, std::string_view name) { hold(entry_key(directory, name), Intent::change); }

void Locks::hold_entries(int directory, std::string_view name, int other_directory, std::string_view other_name) {
  const off_t one = entry_key(directory, name);
  const off_t other = entry_key(other_directory, other_name);
  hold(std::min(one, other), Intent::change);
  hold(std::max(one, other), Intent::change);
}

void Locks::hold_parts(const Location& folder, Intent intent) {
  hold(key_of(stat_at(folder.base, folder.path).value_or({}), {}), intent);
}

void Locks::hold(off_t key, Intent intent) {
  const bool is_exclusive = intent == Intent::change;
  const off_t own = is_exclusive ? key + 1 : key;
  if (state_ < 0 || gave_up_ || contains(held_, own) || contains(held_, key + 1)) return;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (long most_us = 50; set_lock(state_, F_RDLCK, own, 1); most_us = std::min(2 * most_us, 5000L)) {
    if (is_exclusive ? is_free(state_, key, 2) : is_free(state_, key + 1, 1)) return held_.push_back(own);
    set_lock(state_, F_UNLCK, own, 1);
    const auto left = deadline - std::chrono::steady_clock::now();
    if (left.count() < 0) break;
    ::usleep(left.count() % most_us);  // the clock's last digits keep two rivals out of step
  }
  gave_up_ = true;
}

void Locks::release() {
  if (!held_.empty()) set_lock(state_, F_UNLCK, 0, 0);
  held_.clear();
  gave_up_ = false;
}

}  // namespace sbx
