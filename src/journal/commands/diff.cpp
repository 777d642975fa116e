#include <nlohmann/json.hpp>

#include "journal/commands/patch.h"
#include "journal/commands/selection.h"
#include "journal/store/runs_outside.h"

namespace sbx::journal {
namespace {

struct FileDifference {
  std::string name;
  std::string_view verb;  // made, changed or deleted
  std::string_view runs_outside;
  uint64_t old_size = 0, new_size = 0;
  Patch patch;
};

std::string_view word_for_form(Patch::Form form) {
  switch (form) {
    case Patch::Form::text: return "text";
    case Patch::Form::binary: return "binary";
    case Patch::Form::large: return "large";
    case Patch::Form::special: return "special";
    case Patch::Form::missing: return "missing";
    case Patch::Form::internal: break;
  }
  return "git";
}

std::string sum_up(const FileDifference& file) {
  const Patch& patch = file.patch;
  if (patch.form == Patch::Form::text) return '+' + std::to_string(patch.added) + " -" + std::to_string(patch.removed);
  if (patch.form == Patch::Form::special) return "a FIFO or a socket";
  if (patch.form == Patch::Form::missing) return "its content was not kept, or has changed since outside any step";
  return std::string(word_for_form(patch.form)) + ", " + std::to_string(file.old_size) + " -> " +
         std::to_string(file.new_size) + " bytes";
}

// Prints each file as it comes, so that only one is ever in memory.
class DiffPrinter {
 public:
  DiffPrinter(const Request& request, Client& client, const std::vector<Step>& steps)
      : request_(request), client_(client) {
    if (!request_.json) return;
    Strings numbers;
    for (const Step& step : steps) numbers.push_back(std::to_string(step.number));
    client_.print(R"({"version":1,"steps":[)" + join(numbers, ",") + R"(],"files":[)");
  }

  void add(const FileDifference& file) {
    if (request_.json) return add_as_json(file);
    const std::string name = quoted_name(file.name), verb(file.verb), kind(file.runs_outside);
    if (file.patch.form == Patch::Form::internal) {
      ++in_git_;
    } else if (request_.stat) {
      client_.print(verb + std::string(8 - verb.size(), ' ') + name + " | " + sum_up(file) +
                    (kind.empty() ? "\n" : " | runs outside the sandbox: " + kind + '\n'));
    } else {
      if (!kind.empty()) remark(name + " runs outside the sandbox: " + kind);
      file.patch.form == Patch::Form::text ? show(file.patch.text) : remark(verb + ' ' + name + ": " + sum_up(file));
    }
  }

  void end(const Strings& skipped, size_t hidden) {
    if (request_.json) {
      Json folders = Json::array();
      for (const std::string& folder : skipped) folders.push_back(valid_utf8(folder));
      return client_.print("\n],\"skipped\":" + folders.dump(-1, ' ', true) + ",\"hidden\":" + std::to_string(hidden) +
                           "}\n");
    }
    for (const std::string& folder : skipped) {
      remark("changes in " + quoted_name(folder + '/') + " were not kept: it is a skipped folder");
    }
    if (in_git_ > 0) remark("not shown: " + std::to_string(in_git_) + " of git's own files");
    if (hidden > 0) remark("not shown: " + std::to_string(hidden) + " that this sandbox may not read");
  }

 private:
  using Json = nlohmann::ordered_json;

  void show(const std::string& text) {
    client_.print(request_.for_terminal ? patch_for_terminal(text, request_.in_colour) : text);
  }

  // patch passes over such a line.
  void remark(const std::string& text) { show("# " + text + '\n'); }

  void add_as_json(const FileDifference& file) {
    const auto text_or_null = [](std::string_view text) { return text.empty() ? Json() : Json(valid_utf8(text)); };
    const Json object = {{"path", valid_utf8(file.name)},
                         {"change", file.verb},
                         {"form", word_for_form(file.patch.form)},
                         {"added", file.patch.added},
                         {"removed", file.patch.removed},
                         {"runs_outside", text_or_null(file.runs_outside)},
                         {"patch", text_or_null(request_.stat ? std::string_view() : file.patch.text)}};
    client_.print((std::exchange(is_first_, false) ? "\n" : ",\n") + object.dump(-1, ' ', true));
  }

  const Request& request_;
  Client& client_;
  size_t in_git_ = 0;
  bool is_first_ = true;
};

}  // namespace

int show_diff(const Request& request, const Journal& journal, Client& client) {
  const std::vector<uint64_t> numbers = journal.numbers();
  if (numbers.empty() && !request.step && !request.since) {
    DiffPrinter(request, client, {}).end({}, 0);
    client.say("there are no steps in " + shell_quote(journal.workspace()));
    return 0;
  }
  const Selection selection = select_steps(request, journal, numbers.empty() ? 0 : numbers.back());
  Tree tree;
  Contents contents(journal, tree, selection.first(), [&](const std::string& path) { return client.may_read(path); });
  DiffPrinter printer(request, client, selection.steps);
  size_t hidden = 0;
  for (const auto& [path, changes] : selection.by_path) {
    const Change change{path, changes.front().before, changes.back().after};
    const auto [made, changed, deleted] = count_changes({change});
    if (made + changed + deleted == 0 || !is_named(path, request)) continue;
    if (!client.may_read(path)) {
      hidden += request.paths.empty() ? 1 : 0;  // or it could ask for each name in turn
      continue;
    }
    if (changes.size() > 1 && contents.same(path, change.before, change.after)) continue;
    const std::string name = relative_path(path, journal.workspace());
    const char* verb = made > 0 ? "made" : changed > 0 ? "changed" : "deleted";
    printer.add({name, verb, deleted > 0 ? "" : runs_outside_as(path), change.before.size, change.after.size,
                 make_patch(change, name, contents)});
  }
  Strings skipped;
  for (const std::string& folder : selection.skipped) {
    if (!is_named(folder, request) || !client.may_read(folder)) continue;
    skipped.push_back(relative_path(folder, journal.workspace()));
  }
  printer.end(skipped, hidden);
  return 0;
}

}  // namespace sbx::journal
