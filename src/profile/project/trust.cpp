#include "profile/project/trust.h"

#include <algorithm>
#include <cstdio>

#include "base/failure.h"
#include "base/files.h"
#include "base/path.h"
#include "profile/project/worktrees.h"
#include "rules/disk.h"

namespace sbx {
namespace {

// After the header, each path and each text is "LENGTH\nBYTES\n".
constexpr std::string_view header = "sbx trust record 1\n";
constexpr std::string_view trailer = "end\n";
constexpr size_t max_record_size = 33 * max_document_size;

// FNV-1a. A collision costs only a new `sbx trust`, since the record holds the path too.
std::string record_path(const std::string& profile, const std::string& state) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char letter : profile) hash = (hash ^ static_cast<unsigned char>(letter)) * 0x100000001b3;
  return state + "/trusted/" + std::to_string(hash);
}

std::string field(const std::string& bytes) { return std::to_string(bytes.size()) + '\n' + bytes + '\n'; }

bool take_field(std::string_view& record, std::string& bytes) {
  const size_t line_end = record.find('\n');
  const std::optional<size_t> length = parse_number<size_t>(record.substr(0, line_end));
  if (line_end == std::string_view::npos || !length || *length >= record.size() - line_end - 1) return false;
  bytes = record.substr(line_end + 1, *length);
  record.remove_prefix(line_end + *length + 2);
  return true;
}

// Empty if the record is damaged.
std::vector<ProfileFile> parse_record(std::string_view record) {
  if (!record.starts_with(header)) return {};
  record.remove_prefix(header.size());
  std::vector<ProfileFile> files;
  while (record != trailer) {
    ProfileFile& file = files.emplace_back();
    if (!take_field(record, file.path) || !take_field(record, file.text)) return {};
  }
  return files;
}

std::string workspace_of(const std::string& profile) { return std::string(parent_path(parent_path(profile))); }

// What the record of `recorded` says about `profile`, which is the same file in this or another work tree.
Trust check_record(const std::string& recorded, const std::string& profile, const std::string& state) {
  const Result<std::string> record = read_file(AT_FDCWD, record_path(recorded, state), max_record_size);
  if (!record) {
    return {.doubt = "its trust record cannot be read (" + error_text(record.error().code) + ")", .is_damaged = true};
  }
  Trust trust{.files = parse_record(*record)};
  if (trust.files.empty() || trust.files.front().path != recorded) {
    return {.doubt = "its trust record is damaged", .is_damaged = true};
  }
  // The path of a file that is extended by a relative name starts with the profile's folder.
  const std::string_view folder = parent_path(recorded);
  for (ProfileFile& file : trust.files) {
    if (is_within(file.path, folder)) file.path.replace(0, folder.size(), parent_path(profile));
    if (!trust.doubt.empty()) continue;
    const Result<std::string> text = read_file(AT_FDCWD, file.path, max_document_size);
    if (!text || *text != file.text) {
      trust.doubt = (file.path == profile ? "it" : file.path) + " has changed since it was trusted";
    }
  }
  return trust;
}

// The profiles whose records count for this one, the latest first. A work tree's own record outdates earlier ones.
Strings recorded_profiles(const std::string& profile, const std::string& state) {
  Strings profiles{profile};
  for (const std::string& top : other_worktrees(workspace_of(profile))) profiles.push_back(workspace_profile(top));
  std::vector<std::pair<std::pair<time_t, long>, std::string>> dated;
  for (std::string& one : profiles) {
    const Result<struct stat> info = stat_at(AT_FDCWD, record_path(one, state));
    if (info.failed_with(ENOENT)) continue;
    const timespec written = info.value_or({}).st_mtim;
    dated.emplace_back(std::pair(written.tv_sec, written.tv_nsec), std::move(one));
  }
  std::ranges::sort(dated, std::greater());
  Strings latest;
  for (auto& [time, one] : dated) {
    if (latest.emplace_back(std::move(one)) == profile) break;
  }
  return latest;
}

bool remove_record(const std::string& profile, const std::string& state) {
  const std::string path = record_path(profile, state);
  const Status removed = status_of(::unlink(path.c_str()));
  if (removed || removed.failed_with(ENOENT)) return static_cast<bool>(removed);
  throw Failure("cannot remove the trust record " + path + ": " + error_text(removed.error().code));
}

}  // namespace

std::string workspace_profile(const std::string& workspace) { return child_path(workspace, ".sbx/profile.toml"); }

ProfileReader Trust::reader() const {
  return [this](const std::string& path) {
    const auto found = std::ranges::find(files, path, &ProfileFile::path);
    if (found == files.end()) throw Failure(path + " is not trusted");
    return found->text;
  };
}

Trust check_trust(const std::string& profile, const std::string& state) {
  Trust last{.doubt = "it is not trusted"};
  if (state.empty() || stat_at(AT_FDCWD, child_path(state, "trusted")).failed_with(ENOENT)) return last;
  for (const std::string& recorded : recorded_profiles(profile, state)) {
    Trust trust = check_record(recorded, profile, state);
    // The same words can name other things there: a command chose where that work tree lies, and filled it.
    if (trust.doubt.empty() && recorded != profile &&
        PathDisk(state).ownership(workspace_of(profile), ".git") == Ownership::own) {
      trust.doubt = "a sandboxed command made this work tree";
    }
    if (trust.doubt.empty()) return trust;
    if (last.files.empty() || (recorded == profile && !trust.files.empty())) last = std::move(trust);
  }
  return last;
}

void record_trust(const std::vector<ProfileFile>& files, const std::string& state) {
  if (state.empty()) throw Failure("there is no place for a trust record: set HOME or XDG_STATE_HOME");
  std::string record(header);
  for (const ProfileFile& file : files) record += field(file.path) + field(file.text);
  record += trailer;

  const std::string path = record_path(files.at(0).path, state);
  const std::string draft = path + '.' + random_hex(8);
  const Status written = [&]() -> Status {
    if (Status made = make_directories(std::string(parent_path(path))); !made) return made;
    const Result<Fd> file = open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (!file) return file.error();
    if (Status filled = write_all(file->get(), record); !filled) return filled;
    return status_of(::rename(draft.c_str(), path.c_str()));
  }();
  if (written) return;
  ::unlink(draft.c_str());
  throw Failure("cannot write the trust record " + path + ": " + error_text(written.error().code));
}

bool revoke_trust(const std::string& profile, const std::string& state) {
  if (state.empty()) return false;
  bool had_record = remove_record(profile, state);
  for (const std::string& top : other_worktrees(workspace_of(profile))) {
    had_record |= remove_record(workspace_profile(top), state);
  }
  return had_record;
}

}  // namespace sbx
