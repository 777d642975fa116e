// file-calls FOLDER FIRST_SEED COUNT [NAME...]: empties FOLDER, and makes COUNT random sequences of file calls in it.
// Prints each call, its result and each final tree. Paths also use the NAMEs.

#include <linux/capability.h>
#include <sys/syscall.h>

#include <csignal>
#include <cstdio>

#include "base/failure.h"
#include "sequence.h"

namespace {

constexpr int calls_in_a_sequence = 24;

// A sandbox takes root's capabilities away, so a native run must do without them to be comparable.
void drop_capabilities() {
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array<__user_cap_data_struct, 2> none{};
  sbx::check(::syscall(SYS_capset, &header, none.data()), "drop capabilities");
}

void play(unsigned first_seed, unsigned count, const sbx::Strings& names) {
  const file_calls::Arena arena;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    arena.reset();
    std::printf("seed %u\n", seed);
    file_calls::Sequence sequence(arena, seed, names);
    for (int call = 0; call < calls_in_a_sequence; ++call) std::puts(sequence.step().c_str());
    std::fputs(arena.describe().c_str(), stdout);
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    if (argc < 4) throw sbx::Failure("usage: file-calls FOLDER FIRST_SEED COUNT [NAME...]");
    sbx::check(::chdir(argv[1]), "enter the folder");
    drop_capabilities();
    std::signal(SIGPIPE, SIG_IGN);
    play(sbx::parse_number<unsigned>(argv[2]).value(), sbx::parse_number<unsigned>(argv[3]).value(),
         {argv + 4, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "file-calls: %s\n", error.what());
    return 1;
  }
}
