#include "supervisor/files/opening.h"

#include <sys/syscall.h>

#include "base/files.h"
#include "supervisor/files/set_id.h"
#include "supervisor/monitor_queries.h"
#include "supervisor/turns.h"

namespace sbx {
namespace {

// A copy that lingers could make a program busy at exec, or keep a FIFO or a device open.
// It cannot prolong a lock: see take_lock.
Reply hand_over(Result<Fd> opened, const OpenRequest& request, mode_t mode) {
  Reply reply = Reply::handing_over(std::move(opened), request.flags);
  reply.may_linger = S_ISDIR(mode) || (S_ISREG(mode) && (!request.writes() || (mode & 0111) == 0));
  return reply;
}

// Removes a file that has just been made, unless a process outside has taken it up meanwhile.
std::function<void()> removal_of(Entry& entry, int file) {
  return [parent = std::make_shared<Fd>(std::move(entry.parent)), name = entry.name, file] {
    const Result<struct stat> made = stat_at(file);
    const Result<struct stat> present = stat_at(parent->get(), name);
    if (made && present && same_file(*made, *present) && made->st_size == 0) ::unlinkat(parent->get(), name.c_str(), 0);
  };
}

// Handing over can fail with EMFILE, so the file is emptied only after that, and before the caller goes on.
Reply hand_over_and_truncate(const Call& call, const FileSystem& file_system, const Fd& file,
                             const OpenRequest& request) {
  const int access = request.flags & O_ACCMODE;
  const Result<Fd> writer =
      access == O_WRONLY || access == O_RDWR ? duplicate(file.get()) : file_system.open(file.get(), {}, O_WRONLY);
  if (!writer) return writer.error();
  const Result<int> number = call.inject(file.get(), request.has(O_CLOEXEC));
  if (!number) return number.error();
  return ::ftruncate(writer->get(), 0) < 0 ? Errno::last() : Reply::returning(*number);
}

// A terminal becomes the controlling one only if the caller opens it itself. That is safe where the sandbox has a
// /dev/pts of its own: whatever the path says by then, Landlock lets the command write only there and to its streams.
bool may_open_terminal_itself(const Call& call, const Sandbox& sandbox, const OpenRequest& request) {
  const Supervision& work = sandbox.work();
  return work.own_mounts() && work.landlock_files != 0 && !sandbox.policy().files.unrestricted &&
         call.number() == SYS_openat && (request.flags & (O_ACCMODE | O_NOCTTY)) == O_RDWR;
}

Reply open_regular_for_writing(const Call& call, const FileSystem& file_system, const OpenRequest& request,
                               const Entry& entry, int flags) {
  const bool has_content_to_lose = request.has(O_TRUNC) && entry.info.st_size > 0;
  Result<Fd> file = file_system.open(entry.file.get(), {}, has_content_to_lose ? flags & ~O_TRUNC : flags);
  if (!file) return file.error();
  // A sealed memfd refuses to shrink, which must be known before the caller has a descriptor.
  const int seals = has_content_to_lose ? ::fcntl(file->get(), F_GET_SEALS) : -1;
  if (seals > 0 && (seals & F_SEAL_SHRINK) != 0) return Errno{EPERM};
  Reply dropped = drop_file_privileges(entry, file->get());
  if (dropped.value < 0) return dropped;
  Reply reply = has_content_to_lose ? hand_over_and_truncate(call, file_system, *file, request)
                                    : hand_over(std::move(file), request, entry.info.st_mode);
  reply.denial = std::move(dropped.denial);
  return reply;
}

}  // namespace

Reply hand_over_new_file(Fd file, const OpenRequest& request, Entry& entry) {
  Reply reply = hand_over(std::move(file), request, S_IFREG | (request.mode & 0777));
  reply.undo = removal_of(entry, reply.file.get());
  return reply;
}

Reply open_permitted(const Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& entry) {
  const mode_t mode = entry.info.st_mode;
  if (Terminals::is_multiplexer(entry.info)) require_alone();
  if (may_open_terminal_itself(call, sandbox, request) && sandbox.guard.terminals.owns(entry.info)) {
    return Reply::proceed(Because::kernel_enforces);
  }

  const int flags = (request.flags & ~(O_CREAT | O_NOFOLLOW)) | O_NOCTTY;
  if (Terminals::is_controlling(entry.info)) {
    return Reply::handing_over(sandbox.guard.terminals.open_controlling(call, flags), flags);
  }
  if (S_ISFIFO(mode) && !call.has_free_descriptors(1)) return Errno{EMFILE};  // or the other end would see it open
  if (S_ISFIFO(mode) && !entry.is_nameless() && !request.has(O_NONBLOCK)) {
    return Reply::later([fifo = std::make_shared<Fd>(std::move(entry.file)), flags] {
      return Reply::handing_over(open_at(AT_FDCWD, descriptor_path(fifo->get()), flags), flags);
    });
  }
  const FileSystem& file_system = sandbox.guard.file_system;
  if (S_ISREG(mode) && request.writes()) return open_regular_for_writing(call, file_system, request, entry, flags);
  Result<Fd> file = file_system.open(entry.file.get(), {}, flags);
  // The supervisor's own Landlock rules name the files that were there at the start.
  if (file.failed_with(EACCES) && S_ISREG(mode) && ::access(descriptor_path(entry.file.get()).c_str(), R_OK) == 0) {
    file = open_through_monitor(sandbox.monitor, entry.path);
  }
  if (file && Terminals::is_multiplexer(entry.info)) sandbox.guard.terminals.made(file->get());
  return hand_over(std::move(file), request, mode);
}

}  // namespace sbx
