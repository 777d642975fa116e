// The only file that includes dtl.
#include "journal/commands/hunks.h"

#include <algorithm>
#include <dtl/dtl.hpp>
#include <unordered_map>
#include <vector>

namespace sbx::journal {
namespace {

struct Side {
  std::vector<std::string_view> lines;  // each with its newline, if it has one
  std::vector<bool> is_common;
  // The lines that the other side has too, as numbers, and where each is. No other can match, and leaving those out
  // makes a rewritten file quick to compare.
  std::vector<size_t> shared, places;
};

Side side_of(std::string_view text) {
  Side side;
  while (!text.empty()) {
    side.lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(side.lines.back().size());
  }
  side.is_common.resize(side.lines.size());
  return side;
}

void find_common_lines(Side& before, Side& after) {
  struct Known {
    size_t number;
    bool is_shared = false;
  };
  std::unordered_map<std::string_view, Known> known;
  for (const std::string_view line : before.lines) known.try_emplace(line, Known{known.size()});
  for (Side* side : {&after, &before}) {
    for (size_t place = 0; place < side->lines.size(); ++place) {
      const auto found = known.find(side->lines[place]);
      if (found == known.end() || (side == &before && !found->second.is_shared)) continue;
      found->second.is_shared = true;
      side->shared.push_back(found->second.number);
      side->places.push_back(place);
    }
  }
  if (before.shared.empty()) return;
  dtl::Diff<size_t> difference(before.shared, after.shared);
  difference.compose();
  size_t old_index = 0, new_index = 0;
  for (const auto& [line, edit] : difference.getSes().getSequence()) {
    if (edit.type == dtl::SES_COMMON) {
      before.is_common.at(before.places.at(old_index)) = true;
      after.is_common.at(after.places.at(new_index)) = true;
    }
    old_index += edit.type != dtl::SES_ADD ? 1 : 0;
    new_index += edit.type != dtl::SES_DELETE ? 1 : 0;
  }
}

struct EditedLine {
  char sign;
  std::string_view text;
  size_t old_before, new_before;  // how many lines of each side come before it
};

std::vector<EditedLine> merge_sides(const Side& before, const Side& after) {
  std::vector<EditedLine> merged;
  for (size_t old_at = 0, new_at = 0; old_at < before.lines.size() || new_at < after.lines.size();) {
    const bool is_removed = old_at < before.lines.size() && !before.is_common[old_at];
    const bool is_added = !is_removed && !after.is_common.at(new_at);
    const char sign = is_removed ? '-' : is_added ? '+' : ' ';
    merged.push_back({sign, is_added ? after.lines[new_at] : before.lines[old_at], old_at, new_at});
    old_at += is_added ? 0 : 1;
    new_at += is_removed ? 0 : 1;
  }
  return merged;
}

std::string range_text(size_t before, size_t count) {
  return std::to_string(count == 0 ? before : before + 1) + (count == 1 ? "" : ',' + std::to_string(count));
}

void add_hunk(Hunks& hunks, const std::vector<EditedLine>& merged, size_t start, size_t end) {
  std::string body;
  size_t added = 0, removed = 0;
  for (size_t index = start; index < end; ++index) {
    const EditedLine& line = merged[index];
    added += line.sign == '+' ? 1 : 0;
    removed += line.sign == '-' ? 1 : 0;
    (body += line.sign) += line.text;
    if (!line.text.ends_with('\n')) body += "\n\\ No newline at end of file\n";
  }
  hunks.text += "@@ -" + range_text(merged[start].old_before, end - start - added) + " +" +
                range_text(merged[start].new_before, end - start - removed) + " @@\n" + body;
  hunks.added += added;
  hunks.removed += removed;
}

}  // namespace

Hunks compare_texts(std::string_view before, std::string_view after) {
  constexpr size_t context = 3;
  Side old_side = side_of(before), new_side = side_of(after);
  find_common_lines(old_side, new_side);
  const std::vector<EditedLine> merged = merge_sides(old_side, new_side);
  Hunks hunks;
  for (size_t first = 0; first < merged.size(); ++first) {
    if (merged[first].sign == ' ') continue;
    size_t last = first;
    for (size_t next = first; next < merged.size() && next <= last + 2 * context + 1; ++next) {
      if (merged[next].sign != ' ') last = next;
    }
    add_hunk(hunks, merged, first - std::min(first, context), std::min(last + context + 1, merged.size()));
    first = last;
  }
  return hunks;
}

}  // namespace sbx::journal
