#include "monitor/scratch.h"

#include "base/files.h"

namespace sbx {

Scratch::Scratch(const Places& places, Tmp tmp) : state_(places.state) {
  if (!places.cache.empty()) std::ignore = make_directories(places.cache);  // a grant on a missing path is skipped
  if (!state_.empty()) std::ignore = make_directories(state_);
  if (places.private_tmp.empty() || tmp == Tmp::borrowed) return;
  check(::mkdir(places.private_tmp.c_str(), S_IRWXU), "make the temporary directory " + places.private_tmp);
  private_tmp_ = places.private_tmp;
}

void Scratch::remove() {
  if (!private_tmp_.empty()) remove_tree(AT_FDCWD, std::exchange(private_tmp_, {}));
}

Fd Scratch::open_state() const {
  Result<Fd> state = open_at(AT_FDCWD, state_, O_RDONLY | O_DIRECTORY);
  return state ? std::move(*state) : Fd();
}

}  // namespace sbx
