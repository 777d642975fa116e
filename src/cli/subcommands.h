#pragma once

#include "base/text.h"

// Each takes the words after its name and returns the exit status. A thrown Failure gives status 125.
namespace sbx::cli {

int run(const Strings& arguments);
int explain(const Strings& arguments);
int why(const Strings& arguments);
int doctor(const Strings& arguments);
int status(const Strings& arguments);
int trust(const Strings& arguments);
int check_command(const Strings& arguments);
int learn(const Strings& arguments);
int escalate(const Strings& arguments);
int approve(const Strings& arguments);
int show_log(const Strings& arguments);
int import_settings(const Strings& arguments);

}  // namespace sbx::cli
