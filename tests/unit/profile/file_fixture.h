#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/files.h"
#include "base/path.h"
#include "profile/files/file_rules.h"
#include "rules/decide.h"

namespace sbx {

// A scratch folder with a workspace `w`, a `home` and `out`, and a policy that reads everything and writes `w`.
// Relative paths start at the workspace.
class FileFixture : public testing::Test {
 protected:
  void SetUp() override {
    top = std::filesystem::canonical(testing::TempDir()) / ("sbx-unit-" + random_hex(12));
    requests.workspace = top + "/w";
    places = {.home = top + "/home", .config = top + "/home/config", .state = top + "/home/state"};
    folders({".", "../home", "../out"});
    ask(Effect::read, ":root");
    ask(Effect::write, ":workspace");
  }
  void TearDown() override { remove_tree(AT_FDCWD, top); }

  [[nodiscard]] std::string at(const std::string& path) const {
    std::string full = (std::filesystem::path(requests.workspace) / path).lexically_normal();
    if (full.size() > 1 && full.ends_with('/')) full.pop_back();
    return full;
  }
  void folders(const Strings& paths) const {
    for (const std::string& path : paths) std::filesystem::create_directories(at(path));
  }
  void file(const std::string& path, const std::string& text = {}) const {
    std::filesystem::create_directories(parent_path(at(path)));
    std::ofstream(at(path)) << text;
  }
  void link(const std::string& path, const std::string& target) const {
    std::filesystem::create_symlink(target, at(path));
  }
  void repository(const std::string& git_directory, const std::string& config = {}) const {
    folders({git_directory + "/objects", git_directory + "/refs", git_directory + "/hooks"});
    file(git_directory + "/HEAD", "ref: refs/heads/main\n");
    file(git_directory + "/config", config);
  }
  void record_as_own(const std::string& path) const {
    const Result<std::string> identity = birth_identity(AT_FDCWD, at(path));
    ASSERT_TRUE(identity) << "the scratch folder's file system keeps no birth times";
    file(places.state + "/" + std::string(repository_records) + "/" + *identity);
  }

  void ask(Effect effect, const std::string& key, int layer = 1) {
    requests.paths.push_back({.key = key, .effect = effect, .layer = layer, .origin = "test"});
  }
  [[nodiscard]] FilePolicy expand() const {
    Places copy = places;
    return expand_file_rules(requests, environment, copy);
  }
  // Empty if the requests are accepted.
  [[nodiscard]] std::string refusal() const {
    try {
      std::ignore = expand();
    } catch (const Failure& failure) {
      return failure.what();
    }
    return {};
  }
  [[nodiscard]] Verdict verdict(Operation operation, const std::string& path) const {
    const FilePolicy policy = expand();
    return decide(operation, FileTree(policy).match(at(path), PathDisk(places.state), operation));
  }
  [[nodiscard]] bool may(Operation operation, const std::string& path) const {
    return verdict(operation, path) == Verdict::allowed;
  }
  [[nodiscard]] bool reads(const std::string& path) const { return may(Operation::read, path); }
  [[nodiscard]] bool writes(const std::string& path) const { return may(Operation::write, path); }
  [[nodiscard]] bool moves_freely(const std::string& from, const std::string& to) const {
    const FilePolicy policy = expand();
    const FileTree tree(policy);
    const PathDisk disk(places.state);
    return same_rules_beneath(tree.match(at(from), disk, Operation::remove),
                              tree.match(at(to), disk, Operation::plant));
  }
  [[nodiscard]] Strings advice(Operation operation, const std::string& path) const {
    const FilePolicy policy = expand();
    const FileTree tree(policy);
    return describe(operation, at(path), tree.match(at(path), PathDisk(places.state), operation), policy).allow_with;
  }

  std::string top;
  FileRequests requests;
  Environment environment;
  Places places;
};

}  // namespace sbx
