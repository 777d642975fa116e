// as-host KIND COMMAND...: runs the command under a seccomp filter that makes this machine look like a poorer one.

#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

#include <csignal>
#include <cstdio>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "base/failure.h"
#include "base/fd.h"

namespace {

using sbx::check;
using sbx::Failure;

constexpr int own_failure = 99;

class Filter {
 public:
  void add(unsigned action, int call, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    require(seccomp_rule_add_array(context_.get(), action, call, conditions.size(), conditions.begin()));
  }
  void refuse(int error, std::initializer_list<int> calls) {
    for (const int call : calls) add(SCMP_ACT_ERRNO(error), call);
  }
  void load() {
    // A real host does not set no_new_privs, so leave it off where the kernel lets us.
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_NNP, 0));
    require(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW));
    if (seccomp_load(context_.get()) == 0) return;
    check(::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set no_new_privs");
    require(seccomp_load(context_.get()));
  }
  [[nodiscard]] int listener() const { return seccomp_notify_fd(context_.get()); }

 private:
  static void require(int returned) {
    if (returned < 0) throw Failure("libseccomp: " + sbx::error_text(-returned));
  }
  std::unique_ptr<void, decltype(&seccomp_release)> context_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

void refuse_namespaces(Filter& filter) {
  filter.refuse(EPERM, {SCMP_SYS(unshare), SCMP_SYS(setns)});
  filter.refuse(ENOSYS, {SCMP_SYS(clone3)});
  for (const scmp_datum_t flag : {CLONE_NEWUSER, CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWNET, CLONE_NEWIPC}) {
    filter.add(SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, flag, flag}});
  }
}

void refuse_mounts(Filter& filter, int error) {
  filter.refuse(error, {SCMP_SYS(mount), SCMP_SYS(umount2), SCMP_SYS(pivot_root), SCMP_SYS(fsopen), SCMP_SYS(fsmount),
                        SCMP_SYS(open_tree), SCMP_SYS(move_mount), SCMP_SYS(mount_setattr)});
}

void refuse_landlock(Filter& filter) {
  filter.refuse(ENOSYS,
                {SCMP_SYS(landlock_create_ruleset), SCMP_SYS(landlock_add_rule), SCMP_SYS(landlock_restrict_self)});
}

// Linux before 5.19 rejects the flag that keeps a signal from restarting a call that is being answered.
void refuse_killable_wait(Filter& filter) {
  constexpr scmp_datum_t wait_killable_recv = 1U << 5;
  filter.add(SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(seccomp),
             {{1, SCMP_CMP_MASKED_EQ, wait_killable_recv, wait_killable_recv}});
}

// The kernel allows one listener in a chain of filters, for as long as someone holds its descriptor.
void hold_listener_in_a_child(int listener) {
  const pid_t parent = ::getpid();
  if (check(::fork(), "fork") != 0) {
    ::close(listener);
    return;
  }
  for (const int stream : {0, 1, 2}) ::close(stream);
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  while (::getppid() == parent) ::pause();
  ::_exit(0);
}

void imitate(std::string_view kind) {
  Filter filter;
  if (kind == "no-userns") {
    refuse_namespaces(filter);
  } else if (kind == "half-userns") {
    refuse_mounts(filter, EACCES);
  } else if (kind == "container") {
    refuse_namespaces(filter);
    refuse_mounts(filter, EPERM);
    filter.refuse(EPERM, {SCMP_SYS(pidfd_getfd), SCMP_SYS(kcmp), SCMP_SYS(bpf), SCMP_SYS(io_uring_setup),
                          SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key), SCMP_SYS(userfaultfd)});
  } else if (kind == "no-landlock") {
    refuse_landlock(filter);
  } else if (kind == "bare") {
    refuse_namespaces(filter);
    refuse_landlock(filter);
  } else if (kind == "old-seccomp") {
    refuse_namespaces(filter);
    refuse_killable_wait(filter);
  } else if (kind == "listener-taken") {
    refuse_namespaces(filter);
    filter.add(SCMP_ACT_NOTIFY, SCMP_SYS(acct));
  } else {
    throw Failure("unknown kind of host: " + std::string(kind));
  }
  filter.load();
  if (kind == "listener-taken") hold_listener_in_a_child(filter.listener());
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 3) throw Failure("usage: as-host KIND COMMAND...");
    imitate(argv[1]);
    check(::execvp(argv[2], argv + 2), std::string("run ") + argv[2]);
  } catch (const Failure& failure) {
    std::fprintf(stderr, "as-host: %s\n", failure.what());
  }
  return own_failure;
}
