#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

// The JSON that sbx writes. Its strings may hold any bytes: those that are not UTF-8 come out as the text \xNN, and
// whatever could steer a terminal comes out as an escape.
namespace sbx {

using Json = nlohmann::ordered_json;

std::string json_line(Json value);      // with no newline
std::string json_document(Json value);  // indented, in ASCII, and with a final newline

}  // namespace sbx
