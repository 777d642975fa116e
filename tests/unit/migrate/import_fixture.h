#pragma once

#include "migrate/import.h"
#include "policy_fixture.h"

namespace sbx {

// Judges an import by what its profile then allows.
class Import : public PolicyFixture {
 protected:
  void use(const Imported& imported) {
    use_profile(imported.profile);
    notes = join(imported.notes, "\n");
  }
  void codex(const std::string& text) { use(import_codex(text, "config.toml")); }
  void permissions(const std::string& text) { codex("default_permissions = 'p'\n[permissions.p]\n" + text); }
  void srt(const std::string& text) { use(import_srt(text, "s.json")); }
  [[nodiscard]] bool is_wider() const { return notes.find("WIDER") != std::string::npos; }
  std::string notes;
};

}  // namespace sbx
