#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace sbx::cli {

// Comments are allowed, and a blank text is an empty object. Throws Failure, which names it `what` and quotes none of
// it, since it may hold a secret.
nlohmann::json parse_object(std::string_view text, const std::string& what);

}  // namespace sbx::cli
