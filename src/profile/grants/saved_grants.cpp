#include "profile/grants/saved_grants.h"

#include <sys/file.h>

#include <functional>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/path_key.h"

namespace sbx {
namespace {

std::string toml_text(const std::string& text) {
  if (printable(text) != text) throw Failure("cannot save " + shell_quote(text) + ", which is not printable UTF-8");
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' || letter == '\\' ? "\\" : "") += letter;
  return quoted + '"';
}

std::string saved_text(const Grants& grants, const std::string& workspace) {
  std::string text = "# Written by `sbx allow --save` and by the answer `save`. `sbx allow --revoke` takes one out.\n";
  text += "version = 1\nworkspace = " + toml_text(workspace) + "\ngrants = [\n";
  for (const UserGrant& grant : grants) {
    Strings words = grant.words();
    for (std::string& word : words) word = toml_text(word);
    text += "  [" + join(words, ", ") + "],\n";
  }
  return text + "]\n";
}

Grants read_saved_entry(const Node& entry) {
  const Strings words = entry.as_texts();
  try {
    Grants grants = read_grants(words);
    for (UserGrant& grant : grants) {
      if (grant.has_path() && !grant.value.starts_with('/')) throw Failure("a saved path must be absolute");
      grant.source = UserGrant::Source::saved;
    }
    return grants;
  } catch (const Failure& failure) {
    throw Failure(entry.origin + ": " + failure.what());
  }
}

void replace_saved_file(const std::string& path, const std::string& text) {
  if (text.size() > max_document_size) throw Failure(path + " would be too large: revoke some grants first");
  const std::string draft = path + ".new";
  const Result<Fd> file = open_at(AT_FDCWD, draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
  Status written = file ? write_all(file->get(), text) : file.error();
  if (written) written = status_of(::fsync(file->get()));
  if (written) written = status_of(::rename(draft.c_str(), path.c_str()));
  if (written) return;
  ::unlink(draft.c_str());
  throw Failure("cannot write " + path + ": " + error_text(written.error().code));
}

void edit_saved_grants(const std::string& workspace, const Places& places, const std::function<void(Grants&)>& edit) {
  const std::string path = saved_grants_file(workspace, places);
  if (path.empty()) throw Failure("there is no place for saved grants", "set HOME or XDG_CONFIG_HOME");
  const std::string folder(parent_path(path));
  std::ignore = make_directories(folder);
  const Fd turn(check(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), "open " + folder));
  check(TEMP_FAILURE_RETRY(::flock(turn.get(), LOCK_EX)), "lock " + folder);
  Grants grants = read_saved_grants(workspace, places);
  edit(grants);
  if (!grants.empty()) return replace_saved_file(path, saved_text(grants, workspace));
  if (::unlink(path.c_str()) < 0 && errno != ENOENT) check(-1, "remove " + path);
}

}  // namespace

std::string saved_grants_file(const std::string& workspace, const Places& places) {
  return places.config.empty() ? "" : child_path(places.config, "grants/" + fingerprint(workspace) + ".toml");
}

Grants read_saved_grants(const std::string& workspace, const Places& places) {
  const std::string path = saved_grants_file(workspace, places);
  if (path.empty() || !stat_at(AT_FDCWD, path)) return {};
  const Node document = parse_toml(read_document(path), path);
  Table table(document);
  if (table.find("version") == nullptr) throw Failure(path + ": saved grants need version = 1");
  check_version(table);
  const Node* owner = table.find("workspace");
  const std::vector<Node>& entries = table.list("grants");
  table.refuse_unasked();
  if (owner == nullptr || owner->as_text() != workspace) {
    throw Failure(path + ": these grants were not saved for " + shell_quote(workspace), "mend or remove that file");
  }
  Grants grants;
  for (const Node& entry : entries) std::ranges::move(read_saved_entry(entry), std::back_inserter(grants));
  return grants;
}

void save_grants(const Grants& grants, const std::string& workspace, const Places& places) {
  edit_saved_grants(workspace, places, [&](Grants& saved) {
    for (const UserGrant& grant : grants) {
      if (!contains(saved, grant)) saved.push_back(grant);
    }
  });
}

void forget_saved_grants(const Grants& grants, const std::string& workspace, const Places& places) {
  edit_saved_grants(workspace, places, [&](Grants& saved) {
    std::erase_if(saved, [&](const UserGrant& one) { return contains(grants, one); });
  });
}

}  // namespace sbx
