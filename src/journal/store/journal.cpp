#include "journal/store/journal.h"

#include <sys/file.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <thread>

#include "base/files.h"
#include "base/path.h"
#include "journal/store/digest.h"

namespace sbx::journal {
namespace {

constexpr uint64_t format_version = 1;
constexpr std::string_view format_name = "sbx-journal";

std::string step_file(uint64_t number) { return "steps/" + std::to_string(number); }

// A write past `ulimit -f` would raise SIGXFSZ.
Status write_new_file(int directory, const std::string& path, std::string_view text) {
  rlimit limit{};
  if (::getrlimit(RLIMIT_FSIZE, &limit) == 0 && text.size() > limit.rlim_cur) return Errno{EFBIG};
  const Result<Fd> file = open_at(directory, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  return file ? write_all(file->get(), text) : file.error();
}

}  // namespace

Journal::Journal(const std::string& state, std::string workspace, IfMissing if_missing)
    : path_(child_path(state, "journal/" + digest_text(workspace))), workspace_(std::move(workspace)) {
  if (state.empty()) throw Failure("there is no journal, since neither $HOME nor $XDG_STATE_HOME is set");
  open(if_missing);
}

void Journal::open(IfMissing if_missing) {
  Result<Fd> folder = open_at(AT_FDCWD, path_, O_PATH | O_DIRECTORY);
  if (folder.failed_with(ENOENT) && if_missing == IfMissing::stay_empty) return;
  if (folder.failed_with(ENOENT)) {
    // It appears whole or not at all.
    const std::string draft = path_ + '.' + random_hex(8);
    for (const char* part : {"/slots", "/steps", "/kept", "/running", "/ended"}) {
      std::ignore = make_directories(draft + part);
    }
    const std::string line = record_line({format_name, std::to_string(format_version), workspace_});
    const Status written = write_new_file(AT_FDCWD, draft + "/version", line);
    if (!written || ::rename(draft.c_str(), path_.c_str()) < 0) remove_tree(AT_FDCWD, draft);
    folder = written ? open_at(AT_FDCWD, path_, O_PATH | O_DIRECTORY) : written.error();
  }
  if (!folder) throw Failure("cannot open the journal " + path_ + ": " + error_text(folder.error().code));

  const std::string text = read_file(folder->get(), "version", 1 << 16).value_or({});
  const Strings fields = text.ends_with('\n') ? parse_record({text.data(), text.size() - 1}) : Strings();
  const bool is_one = fields.size() >= 2 && fields[0] == format_name;
  const uint64_t version = is_one ? parse_number<uint64_t>(fields[1]).value_or(0) : 0;
  if (version > format_version) {
    throw Failure("the journal " + path_ + " has format " + fields[1] + ", which needs a newer sbx",
                  "upgrade sbx, or remove that folder to start a new journal");
  }
  if (version == 0 || fields.size() != 3 || digest_text(fields[2]) != base_name(path_)) {
    throw damage("version", "it is not what sbx wrote");
  }
  workspace_ = fields[2];
  folder_ = std::move(*folder);
}

Failure Journal::damage(const std::string& part, const std::string& cause) const {
  return Failure("the journal is damaged: " + child_path(path_, part) + ": " + cause,
                 part.starts_with("steps/") ? "the other steps still work; remove that file to forget this one"
                                            : "remove its folder to start a new journal");
}

std::vector<uint64_t> Journal::numbers() const {
  std::vector<uint64_t> found;
  if (!folder_) return found;
  const Result<std::vector<DirectoryEntry>> entries = list_directory(folder_.get(), "steps");
  if (!entries) throw damage("steps", error_text(entries.error().code));
  for (const DirectoryEntry& entry : *entries) {
    if (const std::optional<uint64_t> number = parse_number<uint64_t>(entry.name)) found.push_back(*number);
  }
  std::ranges::sort(found);
  return found;
}

std::string Journal::read_step(uint64_t number, bool whole) const {
  const Result<Fd> file =
      folder_ ? open_at(folder_.get(), step_file(number), O_RDONLY | O_NOFOLLOW | O_NONBLOCK) : Errno{ENOENT};
  if (file.failed_with(ENOENT)) {
    throw Failure("this workspace has no step " + std::to_string(number), "`sbx history` lists the steps");
  }
  if (!file) throw damage(step_file(number), error_text(file.error().code));
  std::string text;
  std::array<char, 65536> buffer;  // NOLINT(*-member-init): filled by the call
  while (whole || text.find('\n') == std::string::npos) {
    const ssize_t length = ::read(file->get(), buffer.data(), whole ? buffer.size() : 4096);
    if (length < 0) throw damage(step_file(number), error_text(errno));
    if (length == 0) break;
    text.append(buffer.data(), length);
  }
  return text;
}

Step Journal::step(uint64_t number) const {
  const std::string text = read_step(number, false);
  try {
    Step step = parse_step(text);
    if (step.number != number) throw Failure("it is that of another step");
    return step;
  } catch (const Failure& failure) {
    throw damage(step_file(number), failure.what());
  }
}

std::optional<Step> Journal::intact_step(uint64_t number) const {
  try {
    return step(number);
  } catch (const Failure&) {
    return std::nullopt;
  }
}

Changes Journal::changes(const Step& step) const { return changes(step, changes_beside(step.number)); }

Changes Journal::changes(const Step& step, const OtherChanges& others) const {
  const std::string text = read_step(step.number, true);
  try {
    const Step latest = parse_step(text);  // it may have ended meanwhile
    if (latest.progress == Progress::damaged) throw Failure("the step's log made no sense");
    if (latest.progress != Progress::running) return parse_changes(text, latest);
    const Result<Fd> folder = open_kept_folder(step.number);
    if (!folder) throw Failure("its folder cannot be opened: " + error_text(folder.error().code));
    Tree tree;
    return replay_log(folder->get(), latest, tree, Moment::at_its_end, others).changes;
  } catch (const Failure& failure) {
    throw damage(step_file(step.number), failure.what());
  }
}

Result<Fd> Journal::open_kept_folder(uint64_t number) const {
  Result<Fd> kept = open_without_links(folder_.get(), "kept/" + std::to_string(number), O_PATH | O_DIRECTORY);
  if (!kept.failed_with(ENOENT)) return kept;
  return open_without_links(folder_.get(), "slots/" + step(number).folder, O_PATH | O_DIRECTORY);
}

void Journal::rewrite(const Step& step, const Changes& changes) const {
  replace_file(step_file(step.number), step_text(step, changes));
}

// Whoever calls this has the lock or the step to itself, so one name for the draft will do.
void Journal::replace_file(const std::string& name, std::string_view text) const {
  const std::string draft = name + ".new";
  Status done = write_new_file(folder_.get(), draft, text);
  // ext4 flushes a file that is renamed over another, at a cost of milliseconds. An exchange is as atomic.
  if (done && ::renameat2(folder_.get(), draft.c_str(), folder_.get(), name.c_str(), RENAME_EXCHANGE) < 0) {
    done = status_of(::renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()));
  }
  ::unlinkat(folder_.get(), draft.c_str(), 0);
  if (!done) throw Failure("cannot write to the journal " + path_ + ": " + error_text(done.error().code));
}

// It is held for moments, unless its holder has been stopped.
Fd Journal::lock() const {
  Fd held(check(::openat(folder_.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open the journal " + path_));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  while (::flock(held.get(), LOCK_EX | LOCK_NB) < 0) {
    if (errno != EWOULDBLOCK || std::chrono::steady_clock::now() > deadline) check(-1, "lock the journal " + path_);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return held;
}

Result<Fd> Journal::hold_steps() const {
  Result<Fd> held = open_at(folder_.get(), "kept", O_RDONLY | O_DIRECTORY);
  if (held && ::flock(held->get(), LOCK_EX | LOCK_NB) < 0) return Errno::last();
  return held;
}

// One that is missing or damaged looks as if it had never been swept, and the next sweep writes it anew.
Journal::Usage Journal::usage() const {
  const std::string text = read_file(folder_.get(), "usage", 256).value_or({});
  const std::vector<std::string_view> lines = split(text, '\n');
  const auto number = [&](size_t index) { return parse_number<uint64_t>(lines[index]).value_or(0); };
  if (lines.size() != 5 || lines[4] != digest_text({text.data(), lines[4].data()})) return {};
  return {number(0), number(1), number(2), static_cast<int64_t>(number(3))};
}

void Journal::store(const Usage& usage) const {
  const std::string text = join({std::to_string(usage.last_number), std::to_string(usage.bytes),
                                 std::to_string(usage.young_bytes), std::to_string(usage.swept), ""},
                                "\n");
  replace_file("usage", text + digest_text(text) + '\n');
}

}  // namespace sbx::journal
