#include "supervisor/files/gate.h"

namespace sbx {

Reply pass_gate(Sandbox& sandbox, const Change& change) {
  const Decision<Permit> permit = decide_change(sandbox, change);
  if (!permit) return permit.refusal();
  sandbox.agent_steps.before(change);
  if (const Status kept = sandbox.journal.before(change, *permit); !kept) return kept;
  Reply reply = perform_change(sandbox, change, *permit);
  sandbox.journal.after(change, reply);
  return reply;
}

}  // namespace sbx
