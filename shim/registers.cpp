#include "shim/registers.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <array>

namespace sbx::shim {

Result<Registers> Registers::of(pid_t thread) {
  Registers registers;
  iovec place{&registers.values_, sizeof registers.values_};
  if (::ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &place) < 0) return Errno::last();
  return registers;
}

Status Registers::store(pid_t thread) {
  iovec place{&values_, sizeof values_};
  return status_of(::ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &place));
}

#ifdef __x86_64__
Registers::Word& Registers::number() { return values_.orig_rax; }

Registers::Word& Registers::argument(size_t index) {
  return *std::array{&values_.rdi, &values_.rsi, &values_.rdx, &values_.r10, &values_.r8, &values_.r9}.at(index);
}
#else
Registers::Word& Registers::number() { return values_.regs[8]; }

Registers::Word& Registers::argument(size_t index) { return values_.regs[index]; }
#endif

}  // namespace sbx::shim
