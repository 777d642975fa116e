#pragma once

#include "profile/language/layer.h"

namespace sbx {

UndoPolicy undo_policy(const Layer::Undo& settings, const std::string& workspace);

}  // namespace sbx
