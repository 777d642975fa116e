#include "base/processes.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>

#include "base/failure.h"
#include "base/files.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr size_t largest_proc_file = 16 << 20;

std::vector<int> numbered_entries(const std::string& directory) {
  std::vector<int> numbers;
  for (const DirectoryEntry& entry : list_directory(AT_FDCWD, directory).value_or({})) {
    if (const std::optional<int> number = parse_number<int>(entry.name)) numbers.push_back(*number);
  }
  return numbers;
}

std::vector<pid_t> children_by_scanning(pid_t parent) {
  std::vector<pid_t> all = numbered_entries("/proc");
  std::erase_if(all, [&](pid_t pid) { return process_info(pid).value_or(ProcessInfo{}).parent != parent; });
  return all;
}

}  // namespace

std::string process_path(pid_t pid, std::string_view name) { return "/proc/" + std::to_string(pid) + '/' += name; }

std::optional<ProcessInfo> process_info(pid_t pid) {
  const std::string text = read_file(AT_FDCWD, process_path(pid, "stat"), largest_proc_file).value_or({});
  // The name before it is the process's own choice, and may have spaces and brackets.
  const std::vector<std::string_view> fields = split(std::string_view(text).substr(text.rfind(')') + 1), ' ');
  if (fields.size() < 5) return std::nullopt;
  const auto number = [&](size_t index) { return parse_number<int>(fields[index]).value_or(0); };
  return ProcessInfo{fields[0].front(), number(1), number(2), number(3), static_cast<unsigned>(number(4))};
}

std::string_view proc_field(std::string_view text, std::string_view key) {
  for (size_t start = text.find(key); start != std::string_view::npos; start = text.find(key, start + 1)) {
    const std::string_view rest = text.substr(start + key.size());
    if ((start == 0 || text[start - 1] == '\n') && rest.starts_with(":\t")) return rest.substr(2, rest.find('\n') - 2);
  }
  return {};
}

bool descends_from(pid_t pid, pid_t ancestor) {
  while (const std::optional<ProcessInfo> info = pid > 0 ? process_info(pid) : std::nullopt) {
    if (info->parent == ancestor) return true;
    pid = info->parent;
  }
  return false;
}

std::vector<pid_t> children_of(pid_t parent) {
  // Not every kernel is built with this file.
  if (!stat_at(AT_FDCWD, "/proc/thread-self/children")) return children_by_scanning(parent);
  std::vector<pid_t> children;
  for (const int thread : numbered_entries(process_path(parent, "task"))) {
    const std::string path = process_path(parent, "task/" + std::to_string(thread) + "/children");
    const std::string text = read_file(AT_FDCWD, path, largest_proc_file).value_or({});
    for (const std::string_view word : split(text, ' ')) {
      if (const std::optional<pid_t> child = parse_number<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found = children_of(ancestor);
  for (size_t next = 0; next < found.size(); ++next) {
    const std::vector<pid_t> children = children_of(found[next]);
    found.insert(found.end(), children.begin(), children.end());
  }
  return found;
}

void kill_descendants() {
  constexpr int rounds_until_held = 250;
  for (int rounds = 1;; ++rounds) {
    pid_t reaped = 0;
    while ((reaped = ::waitpid(-1, nullptr, WNOHANG | __WALL)) > 0) rounds = 1;
    if (reaped < 0) return;
    // A child's own child may trace it, and hold it at its exit.
    const bool is_held = rounds % rounds_until_held == 0;
    for (const pid_t pid : is_held ? descendants_of(::getpid()) : children_of(::getpid())) ::kill(pid, SIGKILL);
    ::usleep(200);
  }
}

void close_descriptors_except(std::vector<int> kept) {
  std::ranges::sort(kept);
  const auto close_range = [](unsigned first, unsigned last) {
    check(::syscall(SYS_close_range, first, last, 0), "close the inherited descriptors");
  };
  int next = STDERR_FILENO + 1;
  for (const int descriptor : kept) {
    if (descriptor > next) close_range(next, descriptor - 1);
    next = std::max(next, descriptor + 1);
  }
  close_range(next, ~0U);
}

void reserve_standard_streams() {
  Fd next(::open("/", O_PATH | O_CLOEXEC));
  while (next && next.get() <= 2) next = Fd(::fcntl(next.release(), F_DUPFD_CLOEXEC, 0));
}

void raise_descriptor_limit() {
  rlimit limit{};
  if (::getrlimit(RLIMIT_NOFILE, &limit) < 0) return;
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void release_standard_streams() {
  const Result<Fd> null = open_at(AT_FDCWD, "/dev/null", O_RDWR);
  for (int stream = 0; null && stream <= 2; ++stream) ::dup2(null->get(), stream);
}

}  // namespace sbx
