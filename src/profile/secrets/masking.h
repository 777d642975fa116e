#pragma once

#include <map>
#include <string>
#include <string_view>

#include "base/text.h"

namespace sbx {

struct MaskedFile {
  struct Secret {
    std::string real, stand_in;
    std::string problem;  // why there are none
  };

  std::string problem;  // why the file cannot be masked; then nothing else counts
  std::string text;
  std::map<std::string, Secret> secrets;  // one for each key that was asked for
};

// A dotenv, INI, JSON, YAML or TOML file with a stand-in for each value that looks secret, and for each of `keys`.
// A stand-in depends on the file's path, the value's name and its length, and so stays the same from run to run.
MaskedFile mask_secrets(const std::string& path, std::string_view text, const Strings& keys = {});

// The same for the file at this path, which has no link in it.
MaskedFile mask_file(const std::string& path, const Strings& keys);

}  // namespace sbx
