#include "journal/recording/format.h"

#include <sys/sysmacros.h>

#include <array>
#include <charconv>
#include <chrono>

#include "base/files.h"

namespace sbx::journal {
namespace {

int64_t nanoseconds_of(const statx_timestamp& time) {
  return static_cast<int64_t>(static_cast<uint64_t>(time.tv_sec) * 1'000'000'000 + time.tv_nsec);
}

template <class Number>
void append_number(std::string& text, Number number, int base = 10) {
  std::array<char, 24> digits{};
  text.append(digits.begin(), std::to_chars(digits.begin(), digits.end(), number, base).ptr);
  text += ' ';
}

}  // namespace

Result<State> state_at(int directory, const std::string& name) {
  struct statx info {};
  if (::statx(directory, name.c_str(), AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME, &info) <
      0) {
    return errno == ENOENT ? Result<State>(State{}) : Errno::last();
  }
  State state{.mode = info.stx_mode,
              .user = info.stx_uid,
              .group = info.stx_gid,
              .size = S_ISREG(info.stx_mode) ? info.stx_size : 0,
              .modified = nanoseconds_of(info.stx_mtime),
              .device = makedev(info.stx_dev_major, info.stx_dev_minor),
              .inode = info.stx_ino,
              .links = info.stx_nlink,
              .born = (info.stx_mask & STATX_BTIME) != 0 ? nanoseconds_of(info.stx_btime) : 0,
              .status_changed = nanoseconds_of(info.stx_ctime)};
  if (!state.is_link()) return state;
  Result<std::string> target = read_link(directory, name);
  if (!target) return target.error();
  state.target = std::move(*target);
  return state;
}

std::string state_text(const State& state) {
  std::string text;
  if (!state.exists()) return text;
  append_number(text, state.mode, 8);
  for (const uint64_t number : {uint64_t{state.user}, uint64_t{state.group}, state.size}) append_number(text, number);
  append_number(text, state.modified);
  append_number(text, state.device);
  append_number(text, state.inode);
  switch (state.content) {
    case Content::elsewhere: text += "- "; break;
    case Content::kept: append_number(text, state.kept_as); break;
    case Content::lost: text += "! "; break;
    case Content::unknown: text += "? "; break;
  }
  append_number(text, state.digest, 16);
  return text + state.target;
}

std::string record_line(std::initializer_list<std::string_view> fields) {
  std::string line;
  for (const std::string_view field : fields) {
    for (const char letter : field) {
      if (letter == '\t' || letter == '\n' || letter == '\\') line += '\\';
      line += letter == '\t' ? 't' : letter == '\n' ? 'n' : letter;
    }
    line += '\t';
  }
  line.back() = '\n';
  return line;
}

int64_t now_ms() { return now_us() / 1000; }

int64_t now_us() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

}  // namespace sbx::journal
