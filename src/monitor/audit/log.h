#pragma once

#include <functional>

#include "monitor/audit/json.h"
#include "monitor/audit/redaction.h"
#include "monitor/audit/report.h"

namespace sbx {

// One run's entries in the log. Nothing here fails: a run goes on without a log that cannot be written.
class Log {
 public:
  static constexpr int version = 1;

  Log(const Policy& policy, const Environment& outside) : policy_(policy), redactor_(policy, outside) {}

  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  // A run that has started and not ended is one that sbx itself refused or failed at.
  ~Log();

  void started(const Strings& command);
  void denied(const Denial& denial);
  void ended(const Outcome& outcome);

  // For other kinds of entry. Whatever a user or a sandbox wrote goes through clean().
  [[nodiscard]] Json entry(std::string_view event, const Json& details) const;
  [[nodiscard]] Strings clean(const Strings& words) const;
  [[nodiscard]] std::string clean(const std::string& text) const;
  void write(Json entry) const;
  // For what a sandbox can cause at will. Past a bound it is only counted, so that it cannot flush out the history.
  // The entry is then not even made, as cleaning it takes time.
  void write_within_bound(const std::function<Json()>& make_entry);

 private:
  void append(const std::string& line) const;

  const Policy& policy_;
  Redactor redactor_;
  pid_t pid_ = ::getpid();
  bool is_running_ = false;
  size_t bounded_bytes_ = 0;
  uint64_t left_out_ = 0;
};

}  // namespace sbx
