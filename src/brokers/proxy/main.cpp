#include <sys/prctl.h>
#include <sys/socket.h>

#include <csignal>

#include "base/failure.h"
#include "base/files.h"
#include "brokers/proxy/server.h"
#include "brokers/proxy/static_link.h"
#include "protocol/proxy.h"

namespace sbx {
namespace {

constexpr std::string_view help =
    "Usage: sbx-proxy\n"
    "The network proxy of one sandbox. sbx starts it and hands it each connection; it is of no use alone.\n";

bool is_channel(int descriptor) {
  int type = 0;
  socklen_t size = sizeof type;
  return ::getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET;
}

int run(int argc, char** argv) {
  const std::string_view option = argc == 2 ? argv[1] : "";
  if (option == "--help") return write_all(STDOUT_FILENO, help) ? 0 : exit_status::refused;
  if (option == "--version") return write_all(STDOUT_FILENO, "sbx-proxy " SBX_VERSION "\n") ? 0 : exit_status::refused;
  if (argc > 1 || !is_channel(monitor_channel)) {
    say("sbx-proxy is started by sbx; see --help");
    return exit_status::refused;
  }
  const Channel channel{Fd(monitor_channel)};
  try {
    check(::prctl(PR_SET_DUMPABLE, 0), "hide the proxy's memory");  // before any secret is in it
    (void)::signal(SIGPIPE, SIG_IGN);
    if (proxy::is_static) proxy::load_no_modules();
    proxy::serve(channel);
  } catch (const std::exception& error) {
    channel.send(ToMonitor::failure, error.what());
  }
  return exit_status::refused;
}

}  // namespace
}  // namespace sbx

int main(int argc, char** argv) { return sbx::run(argc, argv); }
