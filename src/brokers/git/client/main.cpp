#include "base/failure.h"
#include "base/path.h"
#include "brokers/git/client/call.h"

int main(int argc, char** argv) {
  namespace client = sbx::git::client;
  try {
    const std::string name(argc > 0 ? sbx::base_name(argv[0]) : "");
    const sbx::Strings arguments(argv + std::min(argc, 1), argv + argc);
    if (name == "git-remote-https" || name == "git-remote-http") return client::be_http_helper(name, arguments);
    if (name == "sbx-ssh") return client::be_ssh(arguments);
    if (name == "sbx-ssh-keygen") return client::be_ssh_keygen(arguments);
    if (name == "sbx-gpg") return client::be_gpg(arguments);
    if (name == "sbx-lfs") return client::be_lfs_agent();
    sbx::say("git runs this program inside a sandbox, to fetch, push and sign; it is of no use alone");
  } catch (const std::exception& error) {
    sbx::say(error);
  }
  return sbx::exit_status::refused;
}
