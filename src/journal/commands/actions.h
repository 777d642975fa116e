#pragma once

#include <string>

#include "base/wire.h"
#include "journal/recording/recorder.h"
#include "journal/store/tree.h"

namespace sbx::journal {

// One change that an undo makes.
struct Action {
  enum class Kind : uint8_t {
    remove,
    make_folder,  // open to its owner; its mode is set last
    put,          // a new file, link or FIFO, in place of anything but a folder
    rewrite,      // the file that is there, so that its other names get the content too
    move,         // from `source`
    link,         // a hard link to `source`
    set_mode,
  };
  Kind kind = Kind::remove;
  std::string path, source;
  State wanted;
  SBX_WIRE(kind, path, source, wanted)

  [[nodiscard]] bool needs_content() const { return wanted.is_file() && (kind == Kind::put || kind == Kind::rewrite); }
};

// Follows no link. The change is recorded first, and is not made if that fails. Inside a sandbox there is no
// `recorder`, since the supervisor records.
Status perform_action(const Action& action, int content, Tree& tree, Recorder* recorder);

}  // namespace sbx::journal
