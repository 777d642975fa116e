#pragma once

#include <string>

#include "base/fd.h"

namespace file_calls {

// The folder in which the random calls play: the one that the program starts in.
class Arena {
 public:
  Arena();

  [[nodiscard]] const std::string& path() const { return path_; }

  // Removes what it can, makes the same few entries as ever, and goes back to the top.
  void reset() const;

  // Whether a call with this path could touch anything outside. Links and ".." can lead anywhere.
  [[nodiscard]] bool may_lead_out(int directory, const std::string& path, int links_followed = 0) const;

  // One line for each entry. Makes every entry readable as it goes.
  [[nodiscard]] std::string describe() const;

 private:
  [[nodiscard]] bool holds(int descriptor) const;

  std::string path_;
};

}  // namespace file_calls
