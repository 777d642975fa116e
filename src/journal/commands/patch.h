#pragma once

#include <string>

#include "journal/store/contents.h"

namespace sbx::journal {

// How one file differs.
struct Patch {
  enum class Form : uint8_t {
    text,
    binary,
    large,
    special,   // a FIFO or a socket
    missing,   // its content was not kept, or something else has changed it since
    internal,  // in a git directory
  };
  Form form = Form::text;
  std::string text;  // in git's dialect of the unified format
  size_t added = 0, removed = 0;
};

// `name` is the path to show. A folder counts as nothing.
Patch make_patch(const Change& change, const std::string& name, Contents& contents);

// As git and patch quote a name, if it needs that.
std::string quoted_name(std::string_view name);

// No byte of the result steers a terminal, but for the colours.
std::string patch_for_terminal(std::string_view text, bool in_colour);

}  // namespace sbx::journal
