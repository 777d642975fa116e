#include "plan/filter.h"

#include <cstddef>
#include <cstring>
#include <memory>

#include "base/failure.h"
#include "base/files.h"
#include "plan/syscall_table.h"

namespace sbx {
namespace {

void require(int result) {
  if (result < 0) throw Failure("cannot compile the seccomp filter: " + error_text(-result));
}

// libseccomp has no rule for a range of numbers, so these few instructions go in front of its program.
Filter refuse_unreviewed() {
  const sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS);
  Filter code{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr))};
  const std::vector<NumberRange> ranges = reviewed_syscalls();
  for (size_t next = 1; next < ranges.size(); ++next) {
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, ranges[next - 1].last, 0, 2));
    code.push_back(BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, ranges[next].first, 1, 0));
    code.push_back(refuse);
  }
  code.push_back(BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, ranges.back().last, 0, 1));
  code.push_back(refuse);
  return code;
}

}  // namespace

Filter compile_filter(Traits traits) {
  constexpr unsigned with_notification = 5;
  constexpr unsigned binary_tree = 2;
  require(::seccomp_api_set(with_notification));  // the program must not depend on the kernel that compiles it
  const std::unique_ptr<void, decltype(&::seccomp_release)> context(::seccomp_init(SCMP_ACT_ALLOW), ::seccomp_release);
  require(context ? 0 : -ENOMEM);
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, binary_tree));
  for (const auto& [number, action, conditions] : syscall_rules(traits)) {
    require(::seccomp_rule_add_exact_array(context.get(), action, number, conditions.size(), conditions.data()));
  }
  const Result<Fd> exported = memory_file({});
  require(exported ? ::seccomp_export_bpf(context.get(), exported->get()) : -exported.error().code);
  ::lseek(exported->get(), 0, SEEK_SET);
  const Result<std::string> bytes = read_all(exported->get(), BPF_MAXINSNS * sizeof(sock_filter));
  require(bytes ? 0 : -bytes.error().code);

  Filter code = refuse_unreviewed();
  const size_t start = code.size();
  code.resize(start + bytes->size() / sizeof(sock_filter));
  std::memcpy(&code.at(start), bytes->data(), bytes->size());
  return code;
}

}  // namespace sbx
