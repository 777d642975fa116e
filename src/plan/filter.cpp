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

scmp_arg_cmp comparison(const ArgumentTest& test) {
  switch (test.kind) {
    case ArgumentTest::Kind::masked_equal: return {test.argument, SCMP_CMP_MASKED_EQ, test.mask, test.value};
    case ArgumentTest::Kind::different: return {test.argument, SCMP_CMP_NE, test.value, 0};
    case ArgumentTest::Kind::greater: return {test.argument, SCMP_CMP_GT, test.value, 0};
    case ArgumentTest::Kind::equal: break;
  }
  return {test.argument, SCMP_CMP_EQ, test.value, 0};
}

// Adds the rules' program to `code`.
Filter compile(Filter code, const std::vector<SyscallRule>& rules, uint32_t otherwise) {
  constexpr unsigned with_notification = 5;
  constexpr unsigned binary_tree = 2;
  require(::seccomp_api_set(with_notification));  // the program must not depend on the kernel that compiles it
  const std::unique_ptr<void, decltype(&::seccomp_release)> context(::seccomp_init(otherwise), ::seccomp_release);
  require(context ? 0 : -ENOMEM);
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ERRNO(ENOSYS)));
  require(::seccomp_attr_set(context.get(), SCMP_FLTATR_CTL_OPTIMIZE, binary_tree));
  for (const auto& [number, action, tests] : rules) {
    std::vector<scmp_arg_cmp> conditions;
    for (const ArgumentTest& test : tests) conditions.push_back(comparison(test));
    require(::seccomp_rule_add_exact_array(context.get(), action, number, conditions.size(), conditions.data()));
  }
  const Result<Fd> exported = memory_file({});
  require(exported ? ::seccomp_export_bpf(context.get(), exported->get()) : -exported.error().code);
  ::lseek(exported->get(), 0, SEEK_SET);
  const Result<std::string> bytes = read_all(exported->get(), BPF_MAXINSNS * sizeof(sock_filter));
  require(bytes ? 0 : -bytes.error().code);

  const size_t start = code.size();
  code.resize(start + bytes->size() / sizeof(sock_filter));
  std::memcpy(&code.at(start), bytes->data(), bytes->size());
  return code;
}

}  // namespace

Filter compile_filter(Traits traits) { return compile(refuse_unreviewed(), syscall_rules(traits), SCMP_ACT_ALLOW); }

Filter compile_subtree_filter(Traits refused, Traits relayed) {
  return compile({}, subtree_syscall_rules(refused, relayed), SCMP_ACT_ALLOW);
}

Filter compile_supervisor_filter(SupervisorRole role) {
  return compile({}, supervisor_syscall_rules(role), SCMP_ACT_ERRNO(ENOSYS));
}

}  // namespace sbx
