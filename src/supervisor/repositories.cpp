#include "supervisor/repositories.h"

#include "base/files.h"
#include "base/path.h"
#include "supervisor/belongings.h"
#include "supervisor/lookup.h"
#include "supervisor/notes.h"

namespace sbx {

Ownership Repositories::ownership(int directory, const std::string& name) {
  Result<Fd> entry = open_at(directory, name, O_PATH | O_NOFOLLOW);
  if (!entry) return entry.failed_with(ENOENT) ? Ownership::absent : Ownership::foreign;
  const std::string identity = identity_of(entry->get());
  if (known_.contains(identity)) return Ownership::own;
  if (identity.empty() || !stat_at(state_, child_path(repository_records, identity))) return Ownership::foreign;
  hold(identity, std::move(*entry), false);
  return Ownership::own;
}

void Repositories::made(int directory, const std::string& name) {
  Result<Fd> entry = open_at(directory, name, O_PATH | O_NOFOLLOW);
  if (!entry) return;
  const std::string identity = identity_of(entry->get());
  if (identity.empty()) return;
  // Without a birth time a record could come to mean another repository, so it lasts only as long as it is held.
  if (birth_identity(entry->get(), {})) monitor_.send(Note::repository_made, identity);
  hold(identity, std::move(*entry), true);
}

void Repositories::hold(const std::string& identity, Fd entry, bool is_new) {
  if (known_.size() >= next_sweep_) {
    forget_the_removed();
    next_sweep_ = 2 * known_.size() + 16;
  }
  known_.try_emplace(identity, Known{std::move(entry), is_new});
}

void Repositories::forget_the_removed() {
  std::erase_if(known_, [&](const auto& item) {
    if (stat_at(item.second.entry.get()).value_or({}).st_nlink > 0) return false;
    monitor_.send(Note::repository_removed, item.first);
    return true;
  });
}

void Repositories::report() {
  forget_the_removed();
  for (const auto& [identity, known] : known_) {
    const std::string path = path_of(known.entry.get(), stat_at(known.entry.get()).value_or({})).value_or({});
    if (folded(base_name(path)) != ".git") continue;
    monitor_.send(Note::repository_left, wire::encode(OwnRepository{path, known.is_new}));
  }
}

}  // namespace sbx
