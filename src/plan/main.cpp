// Runs at build time, and writes the source of filter_for and supervisor_filter.
#include <fstream>

#include "base/failure.h"
#include "plan/filter.h"

namespace sbx {
namespace {

void write_body(std::ostream& out, const Filter& filter) {
  out << "{ static constexpr sock_filter code[] = {";
  for (const auto [code, if_true, if_false, operand] : filter) {
    out << '{' << code << ',' << int{if_true} << ',' << int{if_false} << ',' << operand << "},";
  }
  out << "}; return {std::begin(code), std::end(code)}; }\n";
}

// `always`, with every subset of `sometimes`.
void write_cases(std::ostream& out, Traits always, Traits sometimes) {
  for (Traits some = sometimes;; some = (some - 1) & sometimes) {
    out << "case " << (always | some) << ": ";
    write_body(out, compile_filter(always | some));
    if (some == 0) return;
  }
}

void write_source(std::ostream& out) {
  out << "#include \"plan/filter.h\"\nsbx::Filter sbx::filter_for(Traits traits) {\nswitch (traits) {\n";
  for (const Traits network : {Traits{}, trait::offline, trait::offline | trait::trap_datagrams}) {
    write_cases(out, trait::supervised | trait::trap_changes | trait::trap_listings | network,
                trait::trap_reads | trait::trap_signals | trait::trap_kill | trait::trap_ipc);
  }
  write_cases(out, trait::offline, trait::no_unix_sockets | trait::no_group_signals);
  out << "default: return compile_filter(traits);\n}\n}\nsbx::Filter sbx::supervisor_filter() ";
  write_body(out, compile_supervisor_filter());
}

}  // namespace
}  // namespace sbx

int main(int count, char** words) {
  try {
    std::ofstream out(count == 2 ? words[1] : "");
    sbx::write_source(out);
    return out.flush() ? 0 : 1;
  } catch (const std::exception& error) {
    sbx::say(error);
    return 1;
  }
}
