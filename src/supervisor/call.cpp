#include "supervisor/call.h"

#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>
#include <climits>
#include <cstring>

#include "base/files.h"
#include "base/kernel.h"
#include "base/processes.h"
#include "base/text.h"
#include "supervisor/subtree.h"

namespace sbx {
namespace {

iovec remote(uint64_t address, size_t size) {
  return {reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr): another process's address
}

}  // namespace

Reply Reply::handing_over(Result<Fd> opened, int flags) {
  if (!opened) return opened.error();
  Reply reply(Kind::descriptor, 0);
  reply.file = std::move(*opened);
  reply.close_on_exec = (flags & O_CLOEXEC) != 0;
  return reply;
}

Reply Reply::later(std::function<Reply()> blocking) {
  Reply reply(Kind::later, 0);
  reply.work = std::move(blocking);
  return reply;
}

Status Call::read(uint64_t address, char* into, size_t size) const {  // NOLINT(readability-non-const-parameter)
  const iovec here{into, size};
  const iovec there = remote(address, size);
  const ssize_t copied = ::process_vm_readv(thread(), &here, 1, &there, 1, 0);
  if (copied < 0) return Errno::last();
  if (static_cast<size_t>(copied) != size) return Errno{EFAULT};
  if (!is_waiting()) return Errno{ESRCH};
  return Done{};
}

Result<std::string> Call::bytes(uint64_t address, size_t size) {
  for (const Copy& kept : copies_) {
    if (keeps_arguments_ && kept.address == address && kept.bytes.size() == size) return kept.bytes;
  }
  std::string copy(size, '\0');
  if (const Status copied = read(address, copy.data(), size); !copied) return copied.error();
  copies_.push_back({address, copy});
  return copy;
}

Result<std::string> Call::text(uint64_t address, size_t limit) {
  constexpr size_t page = 4096;  // the next one may not be mapped
  constexpr size_t usual_length = 256;
  for (const Copy& kept : copies_) {
    const size_t end = keeps_arguments_ && kept.address == address ? kept.bytes.find('\0') : limit;
    if (end < limit) return kept.bytes.substr(0, end);
  }
  std::string copy;
  while (copy.size() < limit) {
    const size_t start = copy.size();
    const size_t size = std::min({page - (address + start) % page, limit - start, start + usual_length});
    copy.resize(start + size);
    if (const Status copied = read(address + start, &copy[start], size); !copied) return copied.error();
    if (const size_t end = copy.find('\0', start); end != std::string::npos) {
      copies_.push_back({address, copy.substr(0, end + 1)});
      copy.resize(end);
      return copy;
    }
  }
  return Errno{ENAMETOOLONG};
}

Status Call::write(uint64_t address, const void* data, size_t size) const {
  if (!is_waiting()) return Errno{ESRCH};
  const iovec here{const_cast<void*>(data), size};  // NOLINT(*-const-cast)
  const iovec there = remote(address, size);
  if (::process_vm_writev(thread(), &here, 1, &there, 1, 0) != static_cast<ssize_t>(size)) return Errno{EFAULT};
  return Done{};
}

std::string Call::link_of(int descriptor) const {
  return process_path(thread(), descriptor == AT_FDCWD ? "cwd" : "fd/" + std::to_string(descriptor));
}

std::string_view Call::status_field(std::string_view key) const {
  if (status_.empty()) status_ = files_->status().value_or({});
  return proc_field(status_, key);
}

Result<mode_t> Call::umask() const {
  const std::optional<mode_t> mask = parse_number<mode_t>(status_field("Umask"), 8);
  if (!mask) return Errno{ESRCH};
  return *mask;
}

pid_t Call::process() const { return parse_number<pid_t>(status_field("Tgid")).value_or(0); }

bool Call::may_reach(pid_t pid) const { return subtree_ != nullptr && subtree_->holds(pid); }

Result<rlim_t> Call::limit(int resource) const {
  rlimit limits{};
  if (::syscall(SYS_prlimit64, thread(), resource, nullptr, &limits) < 0) return Errno::last();
  return limits.rlim_cur;
}

bool Call::has_free_descriptors(int count) const {
  int number = static_cast<int>(std::min<rlim_t>(limit(RLIMIT_NOFILE).value_or(INT_MAX), INT_MAX));
  // Every number past the size of the caller's table is free. Below it, the highest are given out last.
  if (parse_number<int>(status_field("FDSize")).value_or(INT_MAX) <= number - count) return true;
  while (count > 0 && number > 0) count -= files_->is_taken(--number) ? 0 : 1;
  return count == 0;
}

bool Call::is_waiting() const {
  return TEMP_FAILURE_RETRY(::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ID_VALID, &notice_.id)) == 0;
}

Result<int> Call::add_descriptor(int descriptor, bool close_on_exec, unsigned flags, int as) const {
  const seccomp_notif_addfd request{.id = notice_.id,
                                    .flags = flags,
                                    .srcfd = static_cast<unsigned>(descriptor),
                                    .newfd = static_cast<unsigned>(as),
                                    .newfd_flags = close_on_exec ? O_CLOEXEC : 0U};
  const int number = ::ioctl(listener_, SECCOMP_IOCTL_NOTIF_ADDFD, &request);
  if (number < 0) return Errno::last();
  return number;
}

Result<int> Call::inject(int descriptor, bool close_on_exec) const {
  return add_descriptor(descriptor, close_on_exec, 0);
}

Status Call::replace(int number, int descriptor, bool close_on_exec) const {
  const Result<int> placed = add_descriptor(descriptor, close_on_exec, SECCOMP_ADDFD_FLAG_SETFD, number);
  return placed ? Status(Done{}) : placed.error();
}

// The kernel accepts a reply for a caller that a signal has just woken, drops it, and restarts the call.
// One that is asleep has not been woken, and one that has left makes the reply fail, so that it is kept.
void Call::let_caller_settle() const {
  constexpr int most_looks = 1000;
  for (int looks = 0; looks < most_looks && files_->is_running() && is_waiting(); ++looks) ::usleep(1);
}

bool Call::answer(Reply& reply, Manner manner) const {
  if (reply.kind == Reply::Kind::descriptor) {
    if (reply.may_linger && add_descriptor(reply.file.get(), reply.close_on_exec, SECCOMP_ADDFD_FLAG_SEND)) return true;
    const Result<int> number = inject(reply.file.get(), reply.close_on_exec);
    if (!number && reply.undo) {
      reply.undo();
      reply = number.error();
    }
    // EINPROGRESS: the attempt above counts as the reply, though a signal took the caller away first.
    if (number.failed_with(ENOENT) || number.failed_with(ESRCH) || number.failed_with(EINPROGRESS)) return false;
    // This closes the supervisor's copy first, or a file that is written and then run would be busy.
    reply = number ? Reply::returning(*number) : Reply(number.error());
  }
  if (reply.signal == 0) return respond(reply, manner);
  const pid_t group = process();
  const auto send_signal = [&] { ::syscall(SYS_tgkill, group, thread(), reply.signal); };
  // Where a signal ends the wait, one that came first would restart the call for ever.
  if (manner == Manner::quick && is_waiting()) send_signal();
  let_caller_settle();
  const bool is_answered = respond(reply, manner);
  if (manner == Manner::careful && is_answered) send_signal();
  return is_answered;
}

bool Call::respond(const Reply& reply, Manner manner) const {
  seccomp_notif_resp response{.id = notice_.id};
  if (reply.kind == Reply::Kind::proceed) {
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  } else if (reply.value < 0) {
    response.error = static_cast<int>(reply.value);
  } else {
    response.val = reply.value;
    if (manner == Manner::careful) let_caller_settle();
  }
  return TEMP_FAILURE_RETRY(::ioctl(listener_, SECCOMP_IOCTL_NOTIF_SEND, &response)) == 0;
}

bool Call::repeats(const Call& earlier) {
  if (thread() != earlier.thread() || std::memcmp(&notice_.data, &earlier.notice_.data, sizeof notice_.data) != 0) {
    return false;
  }
  return std::ranges::all_of(earlier.copies_, [&](const Copy& copy) {
    return bytes(copy.address, copy.bytes.size()).value_or({}) == copy.bytes;
  });
}

// The flags are checked before the filter is read.
bool signals_end_waits() {
  constexpr unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER | seccomp::wait_killable;
  return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, nullptr) < 0 && errno == EINVAL;
}

}  // namespace sbx
