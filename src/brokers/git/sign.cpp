#include "base/files.h"
#include "base/path.h"
#include "brokers/git/objects.h"
#include "brokers/git/services.h"

namespace sbx::git {
namespace {

constexpr size_t largest_payload_to_sign = 16 << 20;

// A key is a file's name, or with SSH the public key itself.
std::optional<std::string> literal_key(const std::string& key) {
  constexpr std::string_view prefix = "key::";
  if (key.starts_with(prefix)) return key.substr(prefix.size());
  return key.starts_with("ssh-") ? std::optional(key) : std::nullopt;
}

// The one that git would use outside.
std::string users_key(const Session& session, const UserSetup& user) {
  std::string key = session.policy().git.signing_key;
  if (key.empty()) key = user.value("user.signingkey");
  if (session.request().service == Service::sign_ssh) {
    return key.starts_with("~/") ? session.policy().places.home + key.substr(1) : key;
  }
  if (!key.empty()) return key;
  Command ask = user.git_command({"git", "var", "GIT_COMMITTER_IDENT"});
  const std::string committer = output_of(std::move(ask), session.patience()).value_or("");
  return committer.substr(0, committer.rfind('>') + 1);
}

bool names_key(const Request& request, const std::string& key) {
  const std::optional<std::string> literal = request.service == Service::sign_ssh ? literal_key(key) : std::nullopt;
  return !key.empty() && (literal ? request.public_key == *literal : request.subject == key);
}

void write_new_file(const std::string& path, std::string_view text) {
  const Result<Fd> file = open_at(AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL, S_IRUSR);
  if (!file || !write_all(file->get(), text)) check(-1, "write " + path);
}

// Each runs the program as git does, since it may be a stand-in such as a password manager's.
std::optional<std::string> sign_by_ssh(std::string key, const std::string& text, const Session& session,
                                       const UserSetup& user) {
  const std::string program = user.value("gpg.ssh.program", "ssh-keygen");
  user.require_unchangeable_programs(shell_quote(program));
  if (const std::optional<std::string> literal = literal_key(key)) {
    key = child_path(session.folder(), "key");
    write_new_file(key, *literal);
  }
  const std::string file = child_path(session.folder(), "text");
  write_new_file(file, text);
  if (!Program(user.command({program, "-Y", "sign", "-n", "git", "-f", key, file})).finish(session.patience())) {
    return std::nullopt;
  }
  return read_file(AT_FDCWD, file + ".sig", largest_payload_to_sign).value_or("");
}

std::optional<std::string> sign_by_openpgp(const std::string& key, const std::string& text, const Session& session,
                                           const UserSetup& user) {
  const std::string program = user.value("gpg.openpgp.program", user.value("gpg.program", "gpg"));
  user.require_unchangeable_programs(shell_quote(program));
  Command gpg = user.command({program, "--status-fd=2", "-bsau", key});
  const std::string named_home = value_of(gpg.environment, "GNUPGHOME");
  user.require_unchangeable((named_home.empty() ? session.policy().places.home + "/.gnupg" : named_home) + "/gpg.conf");
  const Fd input = require_memory_file(text);
  gpg.input = input.get();
  return output_of(std::move(gpg), session.patience());
}

}  // namespace

void sign(Session& session, const UserSetup& user) {
  const Request& request = session.request();
  const std::string key = users_key(session, user);
  if (!names_key(request, key)) {
    session.deny({"sign", request.subject.substr(0, PATH_MAX), "only the key that your own git config names signs"});
    throw Declined();
  }
  if (!session.policy().git.sign) {
    session.deny({"sign", key, "the sandbox may not sign with your key", {"--git-sign"}});
    throw Declined();
  }
  session.name_subject(key);
  const Session::Streams client = session.accept();
  const std::string text = client.input.read_to_end(largest_payload_to_sign);
  const std::optional<std::string> description = describe_signable(text);
  if (!description) throw Failure("only a commit or a tag is signed");
  const std::optional<std::string> signature = request.service == Service::sign_ssh
                                                   ? sign_by_ssh(key, text, session, user)
                                                   : sign_by_openpgp(key, text, session, user);
  if (!signature || signature->empty()) {
    const char* reason = "no signature was made; a key that needs a passphrase must be unlocked in your agent";
    if (request.service == Service::sign_openpgp) session.deny({"sign", key, reason});  // git may hide gpg's stderr
    throw Failure(reason);
  }
  session.log({*description});
  client.output.write(*signature);
}

}  // namespace sbx::git
