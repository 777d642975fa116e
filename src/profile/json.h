#pragma once

#include "profile/language/node.h"

namespace sbx {

// Comments are allowed, and of two equal keys the later counts, as in JavaScript. A null is as if it were absent.
// Throws Failure with the name and the line.
Node parse_json(std::string_view text, const std::string& name);

}  // namespace sbx
