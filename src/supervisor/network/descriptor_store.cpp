#include "supervisor/network/descriptor_store.h"

#include <linux/close_range.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>

#include "base/wire.h"

namespace sbx {
namespace {

// Each gets one answer.
enum class HolderRequest : uint8_t {
  put,    // a descriptor; answered with its number
  lend,   // a number; answered with the descriptor
  close,  // a number
};

Status keep_only(int descriptor) {
  if (::syscall(SYS_close_range, descriptor + 1, ~0U, CLOSE_RANGE_UNSHARE) < 0) return Errno::last();
  return status_of(::syscall(SYS_close_range, 0, descriptor - 1, 0));
}

void hold(const Channel& owner) {
  while (std::optional<Message> request = owner.receive()) {
    if (request->is(HolderRequest::put)) {
      owner.send(0, wire::encode(request->descriptors.at(0).release()));
      continue;
    }
    const int number = wire::decode<int>(request->body);
    if (request->is(HolderRequest::close)) ::close(number);
    if (request->is(HolderRequest::close) || !owner.send(0, {}, {number})) owner.send(0);
  }
}

std::optional<Message> ask(const Channel& holder, HolderRequest request, int number) {
  const bool is_sent =
      request == HolderRequest::put ? holder.send(request, {}, {number}) : holder.send(request, wire::encode(number));
  return is_sent ? holder.receive() : std::nullopt;
}

}  // namespace

Status DescriptorStore::add_holder() {
  auto [ours, theirs] = Channel::make_pair();
  std::promise<Status> started;
  std::future<Status> outcome = started.get_future();
  try {
    std::thread([number = theirs.get(), promise = std::move(started)]() mutable {
      const Status is_apart = keep_only(number);
      promise.set_value(is_apart);
      if (is_apart) hold(Channel(Fd(number)));
    }).detach();
  } catch (const std::system_error& error) {
    return Errno{error.code().value()};
  }
  if (const Status is_apart = outcome.get(); !is_apart) return is_apart;
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  holders_.push_back({std::move(ours), limit.rlim_cur - 1});
  return Done{};
}

Result<DescriptorStore::Slot> DescriptorStore::put(int descriptor) {
  const size_t index =
      std::ranges::find_if(holders_, [](const Holder& holder) { return holder.room > 0; }) - holders_.begin();
  if (const Status added = index == holders_.size() ? add_holder() : Done{}; !added) return added.error();
  const std::optional<Message> answer = ask(holders_[index].channel, HolderRequest::put, descriptor);
  if (!answer) return Errno{ENFILE};
  --holders_[index].room;
  return Slot{index, wire::decode<int>(answer->body)};
}

Result<Fd> DescriptorStore::copy_of(Slot slot) const {
  std::optional<Message> answer = ask(holders_.at(slot.holder).channel, HolderRequest::lend, slot.number);
  if (!answer || answer->descriptors.empty()) return Errno{ENFILE};
  return std::move(answer->descriptors.front());
}

Fd DescriptorStore::take(Slot slot) {
  Fd copy = copy_of(slot).value_or({});
  Holder& holder = holders_.at(slot.holder);
  if (ask(holder.channel, HolderRequest::close, slot.number)) ++holder.room;
  return copy;
}

}  // namespace sbx
