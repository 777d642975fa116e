#include "base/files.h"
#include "supervisor/handlers.h"

// The queries by which a nested `sbx run` puts its command under a narrower policy.
namespace sbx {
namespace {

// The mode of a descriptor's link shows what it is open for. A thread can race this: see FileGuard::is_own_stream.
Subtree::Stream stream_of(const Call& call, int number) {
  const mode_t access = stat_at(AT_FDCWD, call.link_of(number)).value_or({}).st_mode & (S_IRUSR | S_IWUSR);
  struct stat info {};
  if (access == 0 || ::stat(call.link_of(number).c_str(), &info) < 0 || S_ISDIR(info.st_mode)) return {};
  return {info, access == S_IRUSR ? O_RDONLY : access == S_IWUSR ? O_WRONLY : O_RDWR};
}

}  // namespace

Reply show_policy(Call& call, Sandbox& sandbox) {
  const Subtree::Levels& levels = sandbox.subtree().levels();
  if (call.argument(2) >= levels.size()) return Errno{ENOENT};
  const Policy& policy = levels[levels.size() - 1 - call.argument(2)]->own_policy();
  return Reply::handing_over(memory_file(wire::encode(policy)), O_CLOEXEC);
}

Reply make_subtree(Call& call, Sandbox& sandbox) {
  if (call.argument(3) > largest_subtree_request) return Errno{EFBIG};
  const Result<std::string> request = call.bytes(call.argument(2), call.argument(3));
  if (!request) return request.error();
  Result<Channel> owner = Errno{EINVAL};
  try {
    owner = sandbox.subtrees.add_nested(wire::decode<SubtreeRequest>(*request));
  } catch (const Failure&) {
    return Errno{EINVAL};
  }
  return owner ? Reply::handing_over(owner->release(), O_CLOEXEC) : owner.error();
}

Reply enter_subtree(Call& call, Sandbox& sandbox) {
  if (!call.is_waiting()) return Errno{ESRCH};
  const Result<std::shared_ptr<Subtree>> entered = sandbox.subtrees.enter(call.argument(2), call.thread());
  if (!entered) return entered.error();
  for (int number = 0; number <= 2 && (*entered)->is_nested(); ++number)
    (*entered)->streams.at(number) = stream_of(call, number);
  return {};
}

}  // namespace sbx
