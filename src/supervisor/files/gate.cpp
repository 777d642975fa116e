#include "supervisor/files/gate.h"

namespace sbx {

Reply pass_gate(Sandbox& sandbox, const Change& change) {
  const Decision<Permit> permit = decide_change(sandbox, change);
  if (!permit) return permit.refusal();
  return perform_change(sandbox, change, *permit);
}

}  // namespace sbx
