#include "brokers/git/objects.h"

#include <set>

#include "base/failure.h"
#include "brokers/git/packets.h"

namespace sbx::git {
namespace {

// Takes the first line off, if it has that name.
std::optional<std::string_view> take_header(std::string_view& text, std::string_view name) {
  const size_t end = text.find('\n');
  if (end == std::string_view::npos || !text.starts_with(std::string(name) + ' ')) return std::nullopt;
  const std::string_view value = text.substr(name.size() + 1, end - name.size() - 1);
  text.remove_prefix(end + 1);
  return value;
}

// As git reads them: only those that follow the tree at once. Nothing if the text does not start as a commit does.
std::optional<Strings> take_parents(std::string_view& text) {
  if (!is_object_id(take_header(text, "tree").value_or(""))) return std::nullopt;
  Strings parents;
  while (const std::optional<std::string_view> parent = take_header(text, "parent")) {
    if (!is_object_id(*parent)) return std::nullopt;
    parents.emplace_back(*parent);
  }
  return parents;
}

}  // namespace

std::optional<std::string> describe_signable(std::string_view text) {
  constexpr size_t longest_title = 200;
  if (contains(text, '\0')) return std::nullopt;
  if (std::string_view rest = text;
      take_parents(rest) && take_header(rest, "author") && take_header(rest, "committer")) {
    const size_t gap = text.find("\n\n");
    if (gap == std::string_view::npos) return std::nullopt;
    const std::string_view message = text.substr(gap + 2, longest_title);
    return "commit: " + std::string(message.substr(0, message.find('\n')));
  }
  if (!is_object_id(take_header(text, "object").value_or("")) || !take_header(text, "type")) return std::nullopt;
  const std::optional<std::string_view> name = take_header(text, "tag");
  if (!name || !take_header(text, "tagger") || !text.starts_with('\n')) return std::nullopt;
  return "tag: " + std::string(name->substr(0, longest_title));
}

bool proves_ancestry(const Stream& commits, const Ancestry& ancestry, const Strings& shallow,
                     const CommitHasher& hash) {
  size_t room = 64 << 20;
  std::set<std::string> reached{ancestry.descendant};
  while (!reached.contains(ancestry.ancestor)) {
    const std::string heading = commits.read_line().value_or("");
    const std::optional<size_t> size = parse_number<size_t>(heading.substr(heading.rfind(' ') + 1));
    if (!size || *size == 0) return false;
    if (*size > room) throw Failure("the push adds more than 64 MiB of commits to one branch; push it in steps");
    room -= *size;
    const std::string text = commits.read_up_to(*size);
    const std::string id = hash(text);
    std::string_view rest = text;
    const std::optional<Strings> parents = take_parents(rest);
    if (!parents || commits.read_up_to(1) != "\n") return false;
    if (reached.contains(id) && !contains(shallow, id)) reached.insert(parents->begin(), parents->end());
  }
  return true;
}

}  // namespace sbx::git
