// Profiles, and the settings of other sandboxes. Anything but a Failure is a finding.
#include "migrate/import.h"
#include "profile/language/layer.h"
#include "profile/language/node.h"
#include "target.h"

void sbx::fuzz(std::string_view input) {
  try {
    Layer layer;
    read_layer(parse_toml(input, "profile"), {}, layer);
  } catch (const Failure&) {
  }
  std::string profile;
  try {
    profile = (input.starts_with('{') ? import_srt(input, "settings") : import_codex(input, "config")).profile;
  } catch (const Failure&) {
    return;
  }
  Layer imported;
  read_layer(parse_toml(profile, "imported"), {}, imported);
}
