#include "monitor/grants/grant_list.h"

#include "base/files.h"

namespace sbx {

void GrantList::Edit::apply_to(Grants& grants) const {
  std::erase(grants, grant);
  if (!is_removal) grants.push_back(grant);
}

Grants GrantList::read() const {
  if (shared_file_.empty()) return own_;
  const Result<std::string> bytes = read_file(AT_FDCWD, shared_file_, 64 << 20);
  if (!bytes) throw Failure("cannot read the grants of the launch: " + error_text(bytes.error().code));
  Grants grants;
  for (std::string_view rest = *bytes; !rest.empty();) {
    Edit edit;
    try {
      wire::take(rest, edit);
    } catch (const Failure&) {
      break;  // it is being written
    }
    edit.apply_to(grants);
  }
  return grants;
}

void GrantList::write(const Edit& edit) {
  if (shared_file_.empty()) return edit.apply_to(own_);
  const Result<Fd> file = open_at(AT_FDCWD, shared_file_, O_WRONLY | O_APPEND);
  const Status written = file ? write_all(file->get(), wire::encode(edit)) : file.error();
  if (!written) throw Failure("cannot change the grants of the launch: " + error_text(written.error().code));
}

void GrantList::add(const Grants& grants) {
  for (const UserGrant& grant : grants) write({grant});
}

void GrantList::remove(const Grants& grants) {
  for (const UserGrant& grant : grants) write({grant, true});
}

}  // namespace sbx
