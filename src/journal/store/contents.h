#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "journal/store/journal.h"
#include "journal/store/tree.h"

namespace sbx::journal {

// Finds what a file held at some moment. A step keeps only what it replaces, so what it left, or only moved, is still
// in the tree or has been kept by a later step.
class Contents {
 public:
  using PathTest = std::function<bool(const std::string&)>;
  // It looks in the steps that had not ended when `first` began, and never at a path that `may_read` refuses.
  Contents(const Journal& journal, Tree& tree, uint64_t first, PathTest may_read)
      : journal_(journal), tree_(tree), first_(first), may_read_(std::move(may_read)) {}

  enum class Match : uint8_t {
    exact,
    same_file,  // or else what has become of that file
  };
  struct Found {
    Fd file;
    std::string path;  // empty if it is in the journal
  };
  std::optional<Found> find(const std::string& path, const State& state, Match match = Match::exact);
  // Whether its own step has it, untouched. This opens nothing.
  bool is_kept(const State& state);

  // In type, mode and content.
  bool same(const std::string& path, const State& one, const State& other);
  bool same_content(const std::string& path, const State& one, const State& other);

 private:
  struct Source {
    std::string path;
    State state;
  };
  std::optional<Found> open_source(const Source& source, const std::string& path, const State& wanted, Match match);
  std::optional<Found> find_successor(const State& state, Match match);
  Result<int> kept_folder(uint64_t step);
  void index_steps();

  const Journal& journal_;
  Tree& tree_;
  uint64_t first_;
  PathTest may_read_;
  uint64_t open_step_ = 0;
  Fd open_folder_;
  bool is_indexed_ = false;
  std::unordered_multimap<uint64_t, Source> by_inode_;
  std::unordered_map<std::string, std::vector<State>> befores_;  // the files that steps found at a path, by step
};

}  // namespace sbx::journal
