#pragma once

#include <string>
#include <vector>

#include "base/text.h"

// The live part of `sbx doctor`: sbx runs itself confined, tries things, and looks at the effect from outside.
namespace sbx::cli {

constexpr std::string_view self_test_flag = "--act-in-self-test";

struct SelfTest {
  std::string name;
  std::string problem;  // empty if it passed
  std::string remedy;
  bool is_vital = true;
};

std::vector<SelfTest> run_self_tests(const std::string& workspace);

// The confined half.
int act_in_self_test(const Strings& arguments);

}  // namespace sbx::cli
