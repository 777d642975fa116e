#include <algorithm>
#include <array>
#include <ctime>
#include <nlohmann/json.hpp>

#include "journal/commands/selection.h"

namespace sbx::journal {
namespace {

std::string time_text(int64_t milliseconds, tm* (*split_up)(const time_t*, tm*), const char* format) {
  const time_t seconds = milliseconds / 1000;
  tm parts{};
  split_up(&seconds, &parts);
  std::array<char, 32> text{};
  return {text.data(), ::strftime(text.data(), text.size(), format, &parts)};
}

std::string step_as_json(const Step& step, uint64_t undone_by) {
  using Json = nlohmann::ordered_json;
  const auto& [made, changed, deleted] = step.counts;
  Json undoes;
  if (step.undoes)
    undoes = {{"first", step.undoes->first}, {"last", step.undoes->last}, {"wholly", step.undoes->wholly}};
  Json row = Json::object();
  row["step"] = step.number;
  row["time"] = time_text(step.began, ::gmtime_r, "%FT%TZ");
  row["command"] = valid_utf8(step.command);
  row["state"] = word_for(step.progress);
  row["changes"] = {{"made", made}, {"changed", changed}, {"deleted", deleted}};
  row["undoes"] = std::move(undoes);
  row["undone_by"] = undone_by == 0 ? Json() : Json(undone_by);
  return row.dump(-1, ' ', true);
}

std::string right_aligned(uint64_t number, size_t width) {
  const std::string text = std::to_string(number);
  return std::string(width - std::min(width - 1, text.size()), ' ') + text;
}

std::string step_as_text(const Step& step, uint64_t undone_by) {
  std::string text = right_aligned(step.number, 6) + "  " + time_text(step.began, ::localtime_r, "%F %T") +
                     right_aligned(step.counts.made, 7) + right_aligned(step.counts.changed, 9) +
                     right_aligned(step.counts.deleted, 9) + "  " + printable(step.command);
  if (step.progress != Progress::finished) text.append("  (").append(word_for(step.progress)).append(")");
  if (undone_by != 0) text += "  (undone by " + std::to_string(undone_by) + ')';
  return text + '\n';
}

}  // namespace

int show_history(const Request& request, const Journal& journal, Client& client) {
  const std::vector<uint64_t> numbers = journal.numbers();
  Strings lines;
  UndoneSteps undone;
  std::optional<Failure> damage;
  for (auto number = numbers.rbegin(); number != numbers.rend(); ++number) {
    try {
      Step step = journal.step(*number);
      if (step.progress == Progress::running) step.counts = count_changes(journal.changes(step).entries);
      lines.push_back((request.json ? step_as_json : step_as_text)(step, undone.take(step)));
    } catch (const Failure& failure) {
      if (!damage && contains(journal.numbers(), *number)) damage = failure;  // else it has just gone
    }
  }
  std::ranges::reverse(lines);
  if (request.json) {
    client.print("{\"version\":1,\"steps\":[\n" + join(lines, ",\n") + "\n]}\n");
  } else if (!lines.empty()) {
    client.print("  STEP  TIME                  MADE  CHANGED  DELETED  COMMAND\n" + join(lines, ""));
  } else if (!damage) {
    client.say("there are no steps in " + shell_quote(journal.workspace()));
  }
  if (damage) throw Failure(*damage);
  return 0;
}

}  // namespace sbx::journal
