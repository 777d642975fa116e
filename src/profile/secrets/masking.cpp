#include "profile/secrets/masking.h"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "base/failure.h"
#include "base/files.h"
#include "profile/files/path_key.h"
#include "profile/language/node.h"
#include "profile/secrets/letters.h"
#include "profile/secrets/scrub_formats.h"
#include "profile/secrets/secret_shapes.h"
#include "profile/secrets/secret_values.h"

namespace sbx {
namespace {

// Each is searched for in the whole file, so the time is bounded.
constexpr size_t most_masked_values = 1000;
// A list's name is judged with each of its items.
constexpr size_t longest_masked_name = 256;

struct Unmaskable {
  std::string reason;
};

std::string format_name(SettingsFormat format) {
  if (format == SettingsFormat::json) return "JSON";
  if (format == SettingsFormat::yaml) return "YAML";
  if (format == SettingsFormat::toml) return "TOML";
  return format == SettingsFormat::ini ? "INI" : "dotenv";
}

// A password such as "postgres" is also a word that the file needs elsewhere.
bool is_distinctive(std::string_view secret) {
  const auto is_letter = [](char c) { return is_lower(c) || is_upper(c); };
  return secret.size() >= 12 || (secret.size() >= 8 && !std::ranges::all_of(secret, is_letter));
}

class FileMasker {
 public:
  FileMasker(const std::string& path, std::string_view original)
      : path_(path),
        original_(original),
        plain_(with_plain_line_ends(original)),
        format_(guess_format(path, plain_)),
        outline_(outline_of(format_, plain_)) {
    for (size_t at = plain_.find('\n'); at != npos; at = plain_.find('\n', at + 1)) line_ends_.push_back(at);
  }

  MaskedFile finish(const Strings& keys) && {
    check_outline();
    MaskedFile masked;
    for (const std::string& key : keys) masked.secrets[key] = mask_key(key);
    const SecretValues secrets(outline_);
    for (const Outline::Value& value : outline_.values) {
      for (const std::string_view part : secrets.in(value)) mask(value, part, secrets.name_of(value));
    }
    drop_comments(secrets);
    masked.text = edited();
    mask_copies(masked.text);
    return masked;
  }

 private:
  struct Edit {
    size_t size;
    std::string text;
  };

  [[nodiscard]] size_t offset_of(std::string_view part) const {
    return static_cast<size_t>(part.data() - plain_.data());
  }
  [[nodiscard]] ptrdiff_t line_at(size_t offset) const {
    return 1 + (std::ranges::lower_bound(line_ends_, offset) - line_ends_.begin());
  }
  [[nodiscard]] std::string line_of(std::string_view part) const {
    return "line " + std::to_string(line_at(offset_of(part)));
  }

  void check_outline() const {
    if (format_ == SettingsFormat::xml) throw Unmaskable{"it is XML"};
    if (!outline_.is_whole) {
      const std::string_view last = outline_.values.empty() ? "" : outline_.values.back().spelled;
      throw Unmaskable{"sbx cannot read it as " + format_name(format_) +
                       (outline_.values.empty() ? "" : " past " + line_of(last.substr(last.size())))};
    }
    for (const Outline::Key& key : outline_.keys) {
      if (key.name.size() > longest_masked_name) {
        throw Unmaskable{"one of its names has more than " + std::to_string(longest_masked_name) + " bytes"};
      }
      if (holds_secret(key.name) || has_random_key(key.name)) throw Unmaskable{"one of its names looks like a secret"};
    }
    if (format_ != SettingsFormat::ini) return;
    for (const Outline::Value& value : outline_.values) {
      const char sign = plain_.at(plain_.find_last_not_of(" \t\n", offset_of(value.spelled) - 1));
      if (value.spelled.empty() || sign == '=' || sign == ':') continue;
      throw Unmaskable{line_of(value.spelled) + " is not NAME = VALUE"};
    }
  }

  // As long as the secret, since the proxy then need not change a length. A number stays one.
  const std::string& stand_in(std::string_view secret, std::string_view name, bool as_number) {
    constexpr size_t shortest = 8;
    const auto [known, is_new] = stand_ins_.emplace(secret, "");
    if (!is_new) return known->second;
    if (stand_ins_.size() > most_masked_values) {
      throw Unmaskable{"it has more than " + std::to_string(most_masked_values) + " secrets"};
    }
    const size_t size = as_number || secret.size() >= shortest ? secret.size() : 2 * shortest;
    std::string& text = known->second = as_number ? "1" : "sbx_";
    std::string seed = std::to_string(uses_[name]++) + ' ' + path_ + ' ' += name;
    while (text.size() < size) {
      seed = fingerprint(seed);
      for (const char digit : seed) text += as_number && !is_digit(digit) ? '0' : digit;
    }
    text.resize(size);
    return text;
  }

  const std::string& mask(const Outline::Value& value, std::string_view part, std::string_view name,
                          bool may_be_number = true) {
    const bool is_bare = part.size() == value.spelled.size();
    if (format_ == SettingsFormat::yaml && is_bare && part.starts_with('*')) {
      throw Unmaskable{line_of(part) + " takes a secret from another place in the file"};
    }
    const std::string& text = stand_in(part, name, may_be_number && std::ranges::all_of(part, is_digit));
    const bool is_typed = format_ == SettingsFormat::json || format_ == SettingsFormat::toml;
    const bool needs_quotes = is_typed && is_bare && !is_digit(text.front());
    edits_.emplace(offset_of(part), Edit{part.size(), needs_quotes ? '"' + text + '"' : text});
    masked_lines_.insert(line_at(offset_of(value.spelled) + value.spelled.size()));
    return text;
  }

  // By its last name, or by the names on the way to it with dots between.
  MaskedFile::Secret mask_key(const std::string& key) {
    std::vector<const Outline::Value*> found;
    for (const Outline::Value& value : outline_.values) {
      const std::string& name = outline_.keys[value.key].name;
      if (name == key || (!name.empty() && key.ends_with('.' + name) && outline_.path_of(value.key) == key))
        found.push_back(&value);
    }
    if (found.empty() || found.front()->inner().empty()) return {.problem = "has no value for " + key};
    const std::string_view real = found.front()->inner();
    MaskedFile::Secret secret{std::string(real)};
    for (const Outline::Value* value : found) {
      if (!value->inner().empty()) secret.stand_in = mask(*value, value->inner(), key, false);
      if (value->inner() != real) secret.problem = "has several values for " + key;
    }
    const bool is_literal = found.front()->spelled.starts_with('\'');
    if (!is_literal && (contains(real, '\\') || real.find("${") != npos)) {
      secret.problem = "has an escape or a ${NAME} in the value of " + key + ", which programs read in different ways";
    }
    return secret;
  }

  // If one tells a secret all go, since it may run on over the next. One beside a secret may be more of it, or a former
  // one.
  void drop_comments(const SecretValues& secrets) {
    const bool all = std::ranges::any_of(
        outline_.comments, [&](const Outline::Comment& comment) { return tells_secret(comment.spelled, format_); });
    for (const Outline::Comment& comment : outline_.comments) {
      const size_t offset = offset_of(comment.spelled);
      if (all || masked_lines_.contains(line_at(offset)) || secrets.surround(comment)) {
        edits_.emplace(offset, Edit{comment.spelled.size(), ""});
      }
    }
  }

  // The original has its byte order mark and its line ends, which the offsets do not count.
  [[nodiscard]] std::string edited() const {
    std::string_view rest = original_;
    size_t done = 0;
    const auto take_until = [&](size_t offset) {
      size_t size = done == 0 && rest.starts_with("\xef\xbb\xbf") ? 3 : 0;
      for (; done < offset; ++done) size += rest.substr(size).starts_with("\r\n") ? 2 : 1;
      return std::exchange(rest, rest.substr(size)).substr(0, size);
    };
    std::string text;
    for (const auto& [offset, edit] : edits_) {
      if (offset >= done) text.append(take_until(offset)).append(edit.text);
      take_until(offset + edit.size);
    }
    return text += rest;
  }

  void mask_copies(std::string& text) const {
    std::vector<std::pair<std::string_view, std::string_view>> pairs(stand_ins_.begin(), stand_ins_.end());
    std::ranges::sort(pairs, std::greater(), [](const auto& pair) { return pair.first.size(); });
    for (const auto& [secret, replacement] : pairs) {
      if (!is_distinctive(secret)) continue;
      // memmem takes linear time, whatever the text.
      for (size_t at = 0; const void* copy = ::memmem(&text[at], text.size() - at, secret.data(), secret.size());) {
        at = static_cast<size_t>(static_cast<const char*>(copy) - text.data());
        text.replace(at, secret.size(), replacement);
        at += replacement.size();
      }
    }
  }

  const std::string& path_;
  std::string_view original_;
  std::string plain_;
  SettingsFormat format_;
  Outline outline_;
  std::vector<size_t> line_ends_;
  std::set<ptrdiff_t> masked_lines_;                   // on which a masked value ends
  std::map<size_t, Edit> edits_;                       // by offset
  std::map<std::string_view, std::string> stand_ins_;  // by secret
  std::map<std::string_view, size_t> uses_;            // by name
};

}  // namespace

MaskedFile mask_secrets(const std::string& path, std::string_view text, const Strings& keys) {
  if (contains(text, '\0')) return {.problem = "it is not UTF-8 text"};
  try {
    return FileMasker(path, text).finish(keys);
  } catch (const Unmaskable& unmaskable) {
    return {.problem = unmaskable.reason};
  }
}

MaskedFile mask_file(const std::string& path, const Strings& keys) {
  const Result<Fd> file = open_without_links(AT_FDCWD, path, O_PATH);
  const Result<std::string> text =
      file ? read_file(AT_FDCWD, descriptor_path(file->get()), max_document_size) : file.error();
  if (text.failed_with(EFBIG)) return {.problem = "it is larger than 1 MiB"};
  if (text.failed_with(EINVAL) || text.failed_with(EISDIR)) return {.problem = "it is not a regular file"};
  if (!text) return {.problem = "it cannot be read (" + error_text(text.error().code) + ')'};
  return mask_secrets(path, *text, keys);
}

}  // namespace sbx
