#include "migrate/claude.h"
#include "migrate/srt_sandbox.h"
#include "profile/json.h"

namespace sbx {

Imported import_srt(std::string_view text, const std::string& name, const SettingsSource& source) {
  const Node document = parse_json(text, name);
  const auto has = [&](std::string_view key) { return Table(document).find(key) != nullptr; };
  if (has("sandbox") || has("permissions") || source.scope != Scope::unknown) {
    return import_claude(document, name, source);
  }
  if (!has("filesystem") && !has("network")) {
    document.refuse("these are not sandbox settings: there is no 'filesystem', 'network' or 'sandbox'");
  }
  Translation out("sandbox-runtime", name);
  SrtSandbox sandbox(out, source, {});
  Table top(document);
  sandbox.read(top);
  if (sandbox.paths.has_writable()) {
    out.widen({.key = "allowWrite", .origin = name},
              "sandbox-runtime also protects .vscode, .idea, .bashrc and the like in the workspace's subfolders; "
              "sbx does so at the top of a work tree");
  }
  sandbox.finish();
  return std::move(out).finish();
}

}  // namespace sbx
