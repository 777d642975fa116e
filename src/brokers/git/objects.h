#pragma once

#include <functional>

#include "brokers/git/common/stream.h"
#include "protocol/git.h"

// The text of commits and tags, as a client sends it. See gitformat-signature(5) and git-cat-file(1).
namespace sbx::git {

// Its kind and its first line, such as "commit: Fix the build". Nothing unless it is a commit or a tag.
std::optional<std::string> describe_signable(std::string_view text);

using CommitHasher = std::function<std::string(const std::string& text)>;

// Whether the commits, newest first, lead from the descendant to the ancestor, and past none that is `shallow`.
// The names that come with them are ignored: a commit counts only under the hash of its text.
bool proves_ancestry(const Stream& commits, const Ancestry& ancestry, const Strings& shallow, const CommitHasher& hash);

}  // namespace sbx::git
