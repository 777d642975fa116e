#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "base/path.h"
#include "base/query.h"
#include "profile/assemble.h"
#include "profile/language/flag_keys.h"
#include "refusal.h"
#include "rules/decide.h"

namespace sbx {

// A scratch folder with a work tree `w` as the current directory, a `home`, the machine's `etc` and `out`.
// Relative paths start at the scratch folder, which lies outside /tmp so that :tmp does not cover it.
class PolicyFixture : public testing::Test {
 protected:
  void SetUp() override {
    // Inside sbx /var/tmp is read-only, and the cache is the other writable place outside /tmp.
    const std::string parent = is_confined() ? value_of(own_environment(), "XDG_CACHE_HOME") : "/var/tmp";
    std::filesystem::create_directories(parent);
    top = std::filesystem::canonical(parent) / ("sbx-unit-" + random_hex(12));
    file("w/.git/HEAD", "ref: refs/heads/main\n");
    for (const char* name : {"w/src", "home", "out"}) folder(name);
    std::filesystem::current_path(at("w"));
    environment = {{"HOME", at("home")}};
    request.machine_folder = at("etc");
  }
  void TearDown() override {
    std::filesystem::current_path("/");
    remove_tree(AT_FDCWD, top);
  }

  [[nodiscard]] std::string at(const std::string& path) const {
    return path.starts_with('/') ? path : top + '/' + path;
  }
  void folder(const std::string& path) const { std::filesystem::create_directories(at(path)); }
  void file(const std::string& path, const std::string& text = {}) const {
    folder(std::string(parent_path(at(path))));
    std::ofstream(at(path)) << text;
  }

  void use_profile(const std::string& text) {
    file("p.toml", text);
    request.profile = at("p.toml");
  }
  void flag(const std::string& name, const std::string& value = {}) {
    read_layer(flag_as_profile(name, value).value_or(Node{}), {.of_rules = RuleSource::flag}, request.flags);
  }

  Policy load(const Policy* outer = nullptr) {
    notices.clear();
    return assemble_policy(request, environment, outer, [&](const std::string& notice) { notices += notice + '\n'; });
  }
  std::string refusal() {
    return refusal_of([&] { load(); });
  }

  [[nodiscard]] bool may(const Policy& policy, Operation operation, const std::string& path) const {
    const FileTree tree(policy.files);
    return decide(operation, tree.match(at(path), PathDisk(policy.places.state), operation)) == Verdict::allowed;
  }
  bool reads(const std::string& path) { return may(load(), Operation::read, path); }
  bool writes(const std::string& path) { return may(load(), Operation::write, path); }

  std::string top, notices;
  Environment environment;
  PolicyRequest request;
};

}  // namespace sbx
