#include "supervisor/processes/ipc_objects.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/syscall.h>

namespace sbx {

Reply IpcObjects::answer(const Call& call) {
  const int first = call.integer(0);
  switch (call.number()) {
    case SYS_shmget: return get(Kind::memory, first, call.argument(1), call.integer(2));
    case SYS_semget: return get(Kind::semaphores, first, static_cast<unsigned>(call.integer(1)), call.integer(2));
    case SYS_msgget: return get(Kind::queue, first, 0, call.integer(1));
    case SYS_shmctl: return control(Kind::memory, first, call.integer(1));
    case SYS_semctl: return control(Kind::semaphores, first, call.integer(2));
    case SYS_msgctl: return control(Kind::queue, first, call.integer(1));
    case SYS_shmat: return use(Kind::memory, first);
    case SYS_semop:
    case SYS_semtimedop: return use(Kind::semaphores, first);
    default: return use(Kind::queue, first);
  }
}

Reply IpcObjects::get(Kind kind, key_t key, uint64_t size, int flags) {
  if (key != IPC_PRIVATE) {
    for (const auto& [name, object] : objects_) {
      if (name.first != kind || object.key != key) continue;
      if ((flags & IPC_CREAT) != 0 && (flags & IPC_EXCL) != 0) return Errno{EEXIST};
      return size > object.size ? Errno{EINVAL} : Reply::returning(name.second);
    }
    if ((flags & IPC_CREAT) == 0) return Errno{ENOENT};
  }
  const int id = kind == Kind::memory       ? ::shmget(IPC_PRIVATE, size, flags)
                 : kind == Kind::semaphores ? ::semget(IPC_PRIVATE, static_cast<int>(size), flags)
                                            : ::msgget(IPC_PRIVATE, flags);
  if (id < 0) return Errno::last();
  objects_[{kind, id}] = {key, size};
  return Reply::returning(id);
}

Reply IpcObjects::control(Kind kind, int id, int command) {
  if (command == IPC_INFO) return Reply::proceed(Because::registers_decide);
  // These take an index into the host's table in place of an id.
  const bool by_index = kind == Kind::memory       ? command == SHM_STAT || command == SHM_STAT_ANY
                        : kind == Kind::semaphores ? command == SEM_STAT || command == SEM_STAT_ANY
                                                   : command == MSG_STAT || command == MSG_STAT_ANY;
  if (by_index || !objects_.contains({kind, id})) return Errno{EINVAL};
  if (command != IPC_RMID) return Reply::proceed(Because::registers_decide);
  const Status removed = remove(kind, id);
  if (removed) objects_.erase({kind, id});
  return removed;
}

Reply IpcObjects::use(Kind kind, int id) const {
  return objects_.contains({kind, id}) ? Reply::proceed(Because::registers_decide) : Errno{EINVAL};
}

Status IpcObjects::remove(Kind kind, int id) {
  return status_of(kind == Kind::memory       ? ::shmctl(id, IPC_RMID, nullptr)
                   : kind == Kind::semaphores ? ::semctl(id, 0, IPC_RMID)
                                              : ::msgctl(id, IPC_RMID, nullptr));
}

void IpcObjects::remove_all() {
  for (const auto& [name, object] : std::exchange(objects_, {})) std::ignore = remove(name.first, name.second);
}

}  // namespace sbx
