#include "base/files.h"
#include "brokers/git/client/call.h"

namespace sbx::git::client {
namespace {

constexpr size_t largest_key = 16 << 10;

// git runs: -Y sign -n git -f KEY [-U] FILE. A key that its config spells out is then in a temporary file.
Outcome sign_file(const Strings& arguments) {
  const Strings start{"-Y", "sign", "-n", "git", "-f"};
  if (arguments.size() < start.size() + 2 || !std::equal(start.begin(), start.end(), arguments.begin())) {
    return Outcome::declined;
  }
  const std::string& key = arguments[start.size()];
  const bool is_temporary = key.find("/.git_signing_key_tmp") != std::string::npos;
  const Result<Fd> text = open_at(AT_FDCWD, arguments.back(), O_RDONLY);
  if (!text) return Outcome::declined;
  const Fd signature = require_memory_file({});
  const Request request{.service = Service::sign_ssh,
                        .subject = key,
                        .public_key = is_temporary ? read_file(AT_FDCWD, key, largest_key).value_or("") : ""};
  const Outcome outcome = call_broker({request, text->get(), signature.get()});
  if (outcome != Outcome::done) return outcome;

  ::lseek(signature.get(), 0, SEEK_SET);
  const std::string path = arguments.back() + ".sig";
  const Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  if (!file || !write_all(file->get(), read_all(signature.get(), largest_key).value_or(""))) check(-1, "write " + path);
  return outcome;
}

[[noreturn]] void run_users_program(const std::string& key_pattern, const char* usual, const Strings& arguments) {
  const std::string program = users_setting(key_pattern);
  run_instead({program.empty() ? usual : program}, arguments);
}

}  // namespace

int be_ssh_keygen(const Strings& arguments) {
  const Outcome outcome = sign_file(arguments);
  if (outcome == Outcome::declined) run_users_program(R"(^gpg\.ssh\.program$)", "ssh-keygen", arguments);
  return status_of(outcome);
}

// To sign, git runs: --status-fd=2 -bsau KEY
int be_gpg(const Strings& arguments) {
  const bool signs = arguments.size() == 3 && arguments[0] == "--status-fd=2" && arguments[1] == "-bsau";
  const Outcome outcome = signs ? call_broker({{Service::sign_openpgp, arguments[2]}}) : Outcome::declined;
  if (outcome == Outcome::declined) run_users_program(R"(^gpg\.(openpgp\.)?program$)", "gpg", arguments);
  return status_of(outcome);
}

}  // namespace sbx::git::client
