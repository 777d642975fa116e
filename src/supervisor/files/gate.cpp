#include "supervisor/files/gate.h"

namespace sbx {
namespace {

// The regular file that the change has made, if any.
journal::State note_new_file(Sandbox& sandbox, const Change& change, const Permit& permit, const Reply& reply) {
  if (reply.value < 0) return {};
  if (const auto* node = std::get_if<change::MakeNode>(&change)) {
    const journal::State file = journal::state_at(node->entry.parent.get(), node->entry.name).value_or({});
    return file.size == 0 ? file : journal::State{};
  }
  if (!std::holds_alternative<change::CreateFile>(change) && !std::holds_alternative<change::CreateUnnamed>(change)) {
    return {};
  }
  journal::State file = journal::state_at(reply.file.get()).value_or({});
  const bool is_free =
      permit.match.git == GitPart::outside && decide(Operation::change, permit.match) == Verdict::allowed;
  if (permit.way == Permit::Way::as_asked && is_free) sandbox.new_files.add(file);
  return file;
}

}  // namespace

Reply pass_gate(Sandbox& sandbox, const Change& change) {
  SharedTurn* const turn = SharedTurn::of_this_thread();
  if (turn != nullptr) claim_or_go_alone(*turn, change);
  Decision<Permit> permit = decide_change(sandbox, change);
  if (permit && sandbox.approved != nullptr) permit = hold_to_approved(sandbox, change, std::move(*permit));
  if (!permit) return refuse_change(sandbox, change, permit.refusal());  // a person may be asked: see ParkedCalls
  if (permit->way != Permit::Way::as_asked) require_alone();
  sandbox.agent_steps.before(change);

  if (turn != nullptr) turn->set_acting(true);
  Result<Journaling::Open> recorded = sandbox.journal.before(change, *permit);
  if (!recorded) return recorded.error();
  Reply reply = perform_change(sandbox, change, *permit);
  sandbox.journal.after(std::move(*recorded), change, reply, note_new_file(sandbox, change, *permit, reply));
  if (turn != nullptr) turn->set_acting(reply.value >= 0);
  return reply;
}

}  // namespace sbx
