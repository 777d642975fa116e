#pragma once

#include "supervisor/files/changes.h"
#include "supervisor/sandbox.h"

// Opening a file for the caller, once that has been decided.
namespace sbx {

Reply open_permitted(const Call& call, Sandbox& sandbox, const OpenRequest& request, Entry& entry);

// The file is removed again if the caller cannot be given it.
Reply hand_over_new_file(Fd file, const OpenRequest& request, Entry& entry);

}  // namespace sbx
