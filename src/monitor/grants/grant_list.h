#pragma once

#include "profile/grants/grant.h"

namespace sbx {

// The grants of one sandbox, or those that the shells of a launch share through a file of the launcher's. That file is
// only appended to, so nobody needs a lock.
class GrantList {
 public:
  explicit GrantList(Grants first, std::string shared_file = {})
      : own_(std::move(first)), shared_file_(std::move(shared_file)) {}

  // These throw Failure.
  [[nodiscard]] Grants read() const;
  void add(const Grants& grants);
  void remove(const Grants& grants);

 private:
  struct Edit {
    UserGrant grant;
    bool is_removal = false;
    SBX_WIRE(grant, is_removal)
    void apply_to(Grants& grants) const;
  };
  void write(const Edit& edit);

  Grants own_;
  std::string shared_file_;
};

}  // namespace sbx
