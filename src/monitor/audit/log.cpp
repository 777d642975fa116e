#include "monitor/audit/log.h"

#include <array>
#include <chrono>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "monitor/audit/log_file.h"

namespace sbx {
namespace {

constexpr size_t longest_value = 8 << 10;

// gmtime would read the time zone's file.
std::string timestamp() {
  namespace chrono = std::chrono;
  const auto now = chrono::floor<chrono::milliseconds>(chrono::system_clock::now());
  const auto midnight = chrono::floor<chrono::days>(now);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss time(now - midnight);
  std::array<char, 64> text{};
  const auto count = [](auto duration) { return static_cast<int>(duration.count()); };
  std::ignore = std::snprintf(text.data(), text.size(), "%04d-%02u-%02uT%02d:%02d:%02d.%03dZ", int{date.year()},
                              unsigned{date.month()}, unsigned{date.day()}, count(time.hours()), count(time.minutes()),
                              count(time.seconds()), count(time.subseconds()));
  return text.data();
}

Strings first_bytes(const Strings& words, size_t room) {
  Strings kept;
  for (const std::string& word : words) {
    if (word.size() >= room) {
      kept.push_back(word.substr(0, room) + "[cut]");
      break;
    }
    room -= word.size() + 1;
    kept.push_back(word);
  }
  return kept;
}

}  // namespace

Json Log::entry(std::string_view event, const Json& details) const {
  Json entry = {{"version", version},
                {"time", timestamp()},
                {"event", event},
                {"pid", pid_},
                {"workspace", policy_.files.workspace}};
  entry.update(details);
  return entry;
}

// The first cut bounds the work. It lies far enough out that a secret which it splits is lost to the second.
Strings Log::clean(const Strings& words) const {
  return first_bytes(redactor_.words(first_bytes(words, 8 * longest_value)), longest_value);
}

std::string Log::clean(const std::string& text) const { return clean(Strings{text}).front(); }

void Log::append(const std::string& line) const {
  if (!policy_.places.state.empty()) std::ignore = log_file::append(policy_.places.state, line);
}

void Log::write(Json entry) const { append(json_line(std::move(entry))); }

void Log::write_within_bound(const std::function<Json()>& make_entry) {
  constexpr size_t bound = log_file::rotation_size / 8;
  if (bounded_bytes_ <= bound) {
    const std::string line = json_line(make_entry());
    bounded_bytes_ += line.size();
    if (bounded_bytes_ <= bound) return append(line);
  }
  ++left_out_;
}

void Log::started(const Strings& command) {
  is_running_ = true;
  write(entry("run", {{"argv", clean(command)}, {"cwd", policy_.places.start}, {"profile", policy_.profile}}));
}

void Log::denied(const Denial& denial) {
  write_within_bound([&] {
    return entry("denial", {{"operation", denial.operation},
                            {"target", clean(denial.target)},
                            {"rule", clean(denial.rule)},
                            {"allow_with", shell_line(clean(denial.allow_with))}});
  });
}

void Log::ended(const Outcome& outcome) {
  is_running_ = false;
  write(entry("end", {{"exit_code", outcome.exit_code},
                      {"duration_ms", outcome.duration_ms},
                      {"backend", outcome.backend},
                      {"left_out", left_out_ + outcome.denials.dropped()}}));
}

Log::~Log() {
  if (is_running_) ended({.exit_code = exit_status::refused});
}

}  // namespace sbx
