#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/result.h"

// The log on disk, in sbx's state folder.
namespace sbx::log_file {

constexpr std::string_view name = "log.jsonl";
constexpr std::string_view older_name = "log.1.jsonl";
constexpr off_t rotation_size = 4 << 20;

// Adds a whole line, however many runs do so at once. A full file first becomes the older one.
Status append(const std::string& folder, std::string line);

}  // namespace sbx::log_file
