#pragma once

#include "base/channel.h"
#include "brokers/git/common/program.h"
#include "protocol/git.h"
#include "rules/decide.h"

namespace sbx::git {

// Thrown, before a request is accepted, to have the client go on by the sandbox's own means.
struct Declined : std::exception {};

// Throws Failure if it is malformed.
Request read_request(const std::string& body);

// One request, served by a process of its own. Its current directory is an empty folder that no sandbox can reach.
class Session {
 public:
  Session(const Policy& policy, Channel client, Channel monitor);

  [[nodiscard]] const Policy& policy() const { return policy_; }
  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] const std::string& folder() const { return folder_; }

  // For what may wait for a person, such as a login or a signature. `more` is for the work itself.
  [[nodiscard]] Patience patience(std::chrono::seconds more = {}) const;
  [[nodiscard]] Patience without_deadline() const { return {client_.get()}; }
  // The stderr of every program outside. The client gets it in the end.
  [[nodiscard]] int remarks() const { return remarks_.get(); }

  struct Streams {
    Stream input, output;
  };
  [[nodiscard]] Streams accept() const;
  [[nodiscard]] Stream ask_for_commits(const Ancestry& ancestry) const;
  void succeed() const;
  void fail(const std::string& reason) const;
  void decline() const { client_.send(ToClient::declined); }

  // What the log is to call this request from here on. Until then, it gets no line.
  void name_subject(std::string subject) { subject_ = std::move(subject); }
  void log(Strings details, std::string problem = {}) const;
  void deny(const Denial& denial) const;
  [[nodiscard]] bool is_approved(const PushQuestion& question) const;

 private:
  [[nodiscard]] Message receive(ToBroker kind, size_t descriptors) const;
  [[nodiscard]] std::string cleaned_remarks() const;

  const Policy& policy_;
  Channel client_, monitor_;
  Request request_;
  Fd remarks_;
  std::string folder_, subject_;
};

}  // namespace sbx::git
