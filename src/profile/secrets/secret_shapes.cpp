#include "profile/secrets/secret_shapes.h"

#include <algorithm>
#include <vector>

#include "base/text.h"
#include "profile/secrets/letters.h"

namespace sbx {
namespace {

constexpr size_t longest_look = 128;  // past a name; the bound keeps the time linear
constexpr size_t token_length = 20;   // a longer "user name" is an access token

constexpr std::string_view token_prefixes =
    "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- glrt- glptt- xoxb- xoxp- xoxa- xoxs- xapp- sk- sk_live_ "
    "sk_test_ rk_live_ whsec_ npm_ pypi- hf_ AKIA ASIA AIza ya29. GOCSPX- eyJ dop_v1_ dckr_pat_ shpat_ SG. hvs. gsk_ "
    "xai- pplx- r8_ rubygems_ lin_api_ tskey- glsa_ sntrys_ AKCp cmVmdGtu AGE-SECRET-KEY-";

bool is_alphanumeric(char c) { return is_digit(c) || is_lower(c) || is_upper(c); }
bool is_in_word(char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; }
bool is_masked(std::string_view value) { return value.find_first_not_of('*') == npos || value.starts_with("*/"); }

std::string_view after(std::string_view text, std::string_view skipped) {
  return text.substr(std::min(text.find_first_not_of(skipped), text.size()));
}

std::string_view first_word(std::string_view text) {
  return text.substr(0, static_cast<size_t>(std::ranges::find_if_not(text, is_in_word) - text.begin()));
}

// What follows a "://", up to the next one.
struct Url {
  std::string_view scheme_end;  // the few characters before the "://"
  std::string_view login;       // with its '@'
  std::string_view rest;

  [[nodiscard]] bool has_secret_login() const {
    const std::string_view both = login.substr(0, login.size() - 1);
    const size_t colon = both.find(':');
    return std::min(colon, both.size()) >= token_length ||
           (colon != npos && both.substr(colon + 1) != "*" && both != "*:");
  }

  // Over HTTP a lone user name may be a short token. SSH needs its "git@".
  [[nodiscard]] bool may_have_secret_login() const {
    return has_secret_login() || scheme_end == "https" || scheme_end.ends_with("http");
  }

  // Conda's "/t/TOKEN", which comes first in the path or after "/conda" or "/api/repo".
  [[nodiscard]] std::string_view channel_token() const {
    const size_t start = rest.find("/t/");
    if (start == npos) return {};
    const std::string_view token = first_word(rest.substr(start + 3));
    const bool is_token =
        rest.substr(0, start).find("conda") != npos || (token.size() >= 16 && std::ranges::any_of(token, is_digit));
    return is_token && !token.empty() ? rest.substr(start, token.size() + 3) : std::string_view();
  }
};

// The URL up to its query, if what reads as a port and a path may be a password, as in pg://me:12/ab@host.
std::string_view longest_authority(std::string_view scheme_end, std::string_view url, std::string_view authority) {
  if (!contains(authority, ':') || authority.starts_with('[')) return authority;
  const size_t query = url.find('?', std::min(authority.size(), url.find('@')));
  if (url.find('=', query) != npos) url = url.substr(0, query);
  // These have an @ in their paths, before a scope or a version.
  const auto is_scheme = [&](std::string_view end) { return scheme_end.ends_with(end); };
  if (std::ranges::none_of(split("http https ws wss ssh oci ocker", ' '), is_scheme)) return url;
  const size_t colon = authority.find(':', authority.rfind('@') + 1);
  if (colon == npos || authority.ends_with(']')) return authority;
  const std::string_view port = authority.substr(colon + 1);
  const bool is_port =
      is_listed("22 80 443", port) || (port.size() >= 4 && port.size() <= 5 && std::ranges::all_of(port, is_digit));
  return is_port || port.starts_with('$') ? authority : url;
}

std::vector<Url> urls_in(std::string_view text, Caution caution) {
  std::vector<Url> urls;
  for (size_t at = text.find("://"); at != npos;) {
    const size_t next = text.find("://", at + 3);
    std::string_view url = text.substr(at + 3, next - at - 3);
    url = url.substr(0, url.find_first_of(" \t\r\n"));
    for (const std::string_view end : {"\",", "\":", "\"}", "</"}) url = url.substr(0, url.find(end));
    std::string_view authority = url.substr(0, url.find('/'));
    // What is no port is a password with a slash in it.
    const size_t colon = authority.find(':');
    if (colon != npos && !contains(authority, '@') && !authority.starts_with('[') &&
        !after(authority.substr(colon + 1), "0123456789*").empty()) {
      authority = url;
    }
    const size_t scheme_size = std::min<size_t>(at, 5);
    const std::string_view scheme_end = text.substr(at - scheme_size, scheme_size);
    if (caution == Caution::high) authority = longest_authority(scheme_end, url, authority);
    const size_t login_size = authority.rfind('@') + 1;
    urls.push_back({scheme_end, url.substr(0, login_size), url.substr(login_size)});
    at = next;
  }
  return urls;
}

bool is_secret_url(const Url& url) {
  return url.has_secret_login() || !url.channel_token().empty() || url.rest.starts_with("hooks.slack.com/services/") ||
         url.rest.starts_with("discord.com/api/webhooks/");
}

// Unlike the rest of "sk-learn-experiments-2024" or "npm_config_registry".
bool looks_random(std::string_view text) {
  size_t run = 0;
  for (const char letter : text) {
    run = is_alphanumeric(letter) ? run + 1 : 0;
    if (run == 16) return true;
  }
  return text.size() >= 20 && std::ranges::any_of(text, is_digit) && std::ranges::any_of(text, is_lower) &&
         std::ranges::any_of(text, is_upper);
}

bool is_known_token(std::string_view word) {
  if (word.size() < 19) return false;
  return std::ranges::any_of(split(token_prefixes, ' '), [&](std::string_view prefix) {
    return word.starts_with(prefix) && looks_random(word.substr(prefix.size()));
  });
}

// The value that the text starts with, less its quotes and a scheme such as "Bearer".
std::string_view first_value(std::string_view text) {
  text = after(text, " \t\\");
  std::string_view ends = " \t\r\n\"'\\;&,<";
  if (text.starts_with('"') || text.starts_with('\'')) {
    ends = text.substr(0, 1);
    text.remove_prefix(1);
  }
  const size_t blank = text.find(' ');
  if (blank != npos && is_listed("bearer basic token", lowercase(text.substr(0, blank)))) {
    return first_value(text.substr(blank));
  }
  return text.substr(0, text.find_first_of(ends));
}

bool is_secret_field(char before, std::string_view name, std::string_view value, Caution caution) {
  if (is_masked(value)) return false;
  const std::string lower = lowercase(name);
  if (lower == "pwd") return before == ';' || !(value.starts_with('/') || value == ".");
  if (is_listed("sig signature x-amz-signature x-goog-signature sharedaccesssignature sessionid jsessionid", lower)) {
    return true;
  }
  if (lower == "code") return before == '?' || before == '&';
  return is_secret_by_name(name, value, caution) && !points_to_file(name, value);
}

// As in user:password@host:3128 or user:password@tcp(host), from after the colon.
bool is_bare_login(std::string_view user, std::string_view rest) {
  const size_t at = rest.find_first_of("@:/\\ \t\n\"'");
  if (at == npos || rest[at] != '@' || is_masked(rest.substr(0, at)) || is_listed("mailto npm jsr", user)) return false;
  const std::string_view host = first_word(rest.substr(at + 1));
  const std::string_view next = rest.substr(at + 1 + host.size());
  return !host.empty() && host != "sha256" &&
         ((contains(host, '.') && is_lower(host.back())) || next.starts_with('(') ||
          (next.size() > 1 && next[0] == ':' && is_digit(next[1])));
}

// Whether the word names a secret that `rest` begins with.
bool introduces_secret(char before, std::string_view word, std::string_view rest, Caution caution) {
  if (rest.empty() || (before == '*' && word.starts_with('.'))) return false;  // LS_COLORS has "*.key=01"
  const std::string_view sign = after(after(rest, "\\\"'"), " \t");
  if (sign.starts_with('=')) return is_secret_field(before, word, first_value(after(sign, "=>")), caution);
  if (before == '<' && rest.starts_with('>'))
    return is_secret_field(before, word, first_value(rest.substr(1)), caution);
  if (before == '/') return false;  // a folder in a list such as PATH, or a host before its port
  if (sign.starts_with(':')) {
    const std::string_view value = sign.substr(1);
    if (before != '\\' && is_bare_login(word, value)) return true;
    // With neither quotes nor a blank, as in "auth:8080", only a header's name counts.
    const bool is_field = sign.size() != rest.size() || value.starts_with(' ') || value.starts_with('"') ||
                          is_listed("authorization cookie password apikey", lowercase(word)) ||
                          (contains(word, '-') && names_a_secret(word, caution) && !value.starts_with('/'));
    return is_field && is_secret_field(before, word, first_value(value), caution);
  }
  if (!rest.starts_with(' ')) return false;
  const std::string_view value = first_value(rest);
  if (is_masked(value) || value.starts_with('-')) return false;
  if (is_listed("-u --user --proxy-user", word)) {
    const size_t colon = value.find(':');
    return colon != npos && !is_masked(after(value.substr(colon + 1), "0123456789"));  // not docker's UID:GID
  }
  if (word == "Bearer" || word == "bearer") return value.size() >= 16 || std::ranges::any_of(value, is_digit);
  return word.starts_with('-') && names_a_secret(word, caution) && is_secret_field(before, word, value, caution);
}

// Whether the test holds for what follows one of the marks.
bool any_after(std::string_view text, std::string_view mark, bool (*test)(std::string_view)) {
  for (size_t at = text.find(mark); at != npos; at = text.find(mark, at + 1)) {
    if (test(text.substr(at + mark.size(), longest_look))) return true;
  }
  return false;
}

// The inside of ${PASSWORD:-default}, ${PASSWORD-default} or Spring's ${db.password:default}.
bool is_secret_default(std::string_view rest) {
  rest = rest.substr(0, std::min(rest.find('}'), rest.find("${")));
  const size_t sign = rest.find_first_of(":=") != npos ? rest.find_first_of(":=") : rest.find('-');
  if (sign == npos || is_listed(":? :+", rest.substr(sign, 2))) return false;
  return is_secret_field(' ', rest.substr(0, sign), after(rest.substr(sign), ":=-"), Caution::high);
}

// What follows "jdbc:oracle:" in thin:user/password@host.
bool is_oracle_login(std::string_view rest) {
  const std::string_view login = rest.substr(0, rest.find('@'));
  const std::string_view password = login.substr(std::min(login.find('/'), login.size()));
  return password.size() > 1 && !(password.starts_with("/${") && password.ends_with('}'));
}

}  // namespace

bool holds_secret(std::string_view text, Caution caution) {
  if (text.find("PRIVATE KEY-----") != npos || text.find("PRIVATE KEY BLOCK-----") != npos) return true;
  if (std::ranges::any_of(urls_in(text, caution), is_secret_url)) return true;
  if (caution == Caution::high &&
      (any_after(text, "${", is_secret_default) || any_after(text, "jdbc:oracle:", is_oracle_login))) {
    return true;
  }
  for (size_t at = 0; at < text.size(); ++at) {
    const std::string_view word = first_word(text.substr(at));
    if (word.empty()) continue;
    const char before = at == 0 ? ' ' : text[at - 1];
    at += word.size();
    if (is_known_token(word) || introduces_secret(before, word, text.substr(at, longest_look), caution)) return true;
  }
  return false;
}

std::string without_url_logins(std::string_view text, Caution caution) {
  std::string clean;
  const char* kept_from = text.data();
  const auto cut = [&](std::string_view part) {
    if (part.empty()) return;
    clean.append(kept_from, part.data());
    kept_from = part.data() + part.size();
  };
  for (const Url& url : urls_in(text, caution)) {
    if (url.may_have_secret_login()) cut(url.login);
    cut(url.channel_token());
  }
  return clean.append(kept_from, text.data() + text.size());
}

std::vector<std::string_view> url_secrets(std::string_view text, Caution caution) {
  std::vector<std::string_view> secrets;
  for (const Url& url : urls_in(text, caution)) {
    if (!url.login.empty() && url.may_have_secret_login()) {
      const std::string_view both = url.login.substr(0, url.login.size() - 1);
      const std::string_view user = both.substr(0, both.find(':'));
      const std::string_view password = both.substr(std::min(user.size() + 1, both.size()));
      if (password.empty() || password == "x-oauth-basic" || user.size() >= token_length) secrets.push_back(user);
      secrets.push_back(password);
    }
    if (const std::string_view token = url.channel_token(); !token.empty()) secrets.push_back(token.substr(3));
  }
  return secrets;
}

bool has_random_key(std::string_view text) {
  const auto count = [](std::string_view part, bool (*test)(char)) {
    return static_cast<size_t>(std::ranges::count_if(part, test));
  };
  const auto any_run = [&](std::string_view punctuation, const auto& test) {
    for (size_t start = 0, at = 0; at <= text.size(); ++at) {
      if (at < text.size() && (is_alphanumeric(text[at]) || contains(punctuation, text[at]))) continue;
      if (at - start >= token_length && test(text.substr(start, at - start))) return true;
      start = at + 1;
    }
    return false;
  };
  // Hexadecimal and the like; and base64, where a name or a path would have far fewer capitals.
  return any_run(
             "",
             [&](std::string_view run) { return count(run, is_digit) >= 3 && count(run, is_digit) < run.size(); }) ||
         any_run("+/_-", [&](std::string_view run) {
           return count(run, is_upper) >= run.size() / 4 && count(run, is_lower) >= run.size() / 4 &&
                  (count(run, is_digit) > 0 || run.size() >= 2 * token_length);
         });
}

}  // namespace sbx
