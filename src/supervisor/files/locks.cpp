#include "supervisor/files/locks.h"

#include <chrono>
#include <vector>

#include "base/files.h"
#include "supervisor/turns.h"

// The state folder can be opened only for reading, which allows only shared locks on its byte ranges. So each key has
// one byte for readers and one for a writer: a supervisor takes its byte, and backs off if a rival's is taken too.
namespace sbx {
namespace {

constexpr std::chrono::seconds patience{3};

struct Holder {
  // A lock belongs to an open file, so threads that run side by side each open the folder again.
  int own_folder(int state) {
    if (!reopened) reopened = open_at(state, ".", O_RDONLY | O_DIRECTORY).value_or({});
    return reopened.get();
  }

  Fd reopened;
  int folder = -1;  // through which the locks are held
  std::vector<off_t> held;
  bool gave_up = false;
};

Holder& this_holder() {
  thread_local Holder holder;
  return holder;
}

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

void Locks::hold_entry(int directory, std::string_view name) const { hold(entry_key(directory, name), Intent::change); }

void Locks::hold_entries(int directory, std::string_view name, int other_directory, std::string_view other_name) const {
  const off_t one = entry_key(directory, name);
  const off_t other = entry_key(other_directory, other_name);
  hold(std::min(one, other), Intent::change);
  hold(std::max(one, other), Intent::change);
}

void Locks::hold_parts(const Location& folder, Intent intent) const {
  hold(key_of(stat_at(folder.base, folder.path).value_or({}), {}), intent);
}

void Locks::hold(off_t key, Intent intent) const {
  Holder& holder = this_holder();
  const bool is_exclusive = intent == Intent::change;
  const off_t own = is_exclusive ? key + 1 : key;
  if (state_ < 0 || holder.gave_up || contains(holder.held, own) || contains(holder.held, key + 1)) return;
  if (holder.held.empty()) holder.folder = SharedTurn::of_this_thread() != nullptr ? holder.own_folder(state_) : state_;
  const int folder = holder.folder;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (long most_us = 50; set_lock(folder, F_RDLCK, own, 1); most_us = std::min(2 * most_us, 5000L)) {
    if (is_exclusive ? is_free(folder, key, 2) : is_free(folder, key + 1, 1)) return holder.held.push_back(own);
    set_lock(folder, F_UNLCK, own, 1);
    require_alone();  // the rival may be a thread that waits for this one
    const auto left = deadline - std::chrono::steady_clock::now();
    if (left.count() < 0) break;
    ::usleep(left.count() % most_us);  // the clock's last digits keep two rivals out of step
  }
  require_alone();
  holder.gave_up = true;
}

bool Locks::gave_up() { return this_holder().gave_up; }

void Locks::release() {
  Holder& holder = this_holder();
  if (!holder.held.empty()) set_lock(holder.folder, F_UNLCK, 0, 0);
  holder.held.clear();
  holder.gave_up = false;
}

}  // namespace sbx
