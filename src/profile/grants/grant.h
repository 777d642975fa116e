#pragma once

#include <string>
#include <vector>

#include "profile/flags.h"
#include "profile/language/layer.h"

// What a person allows on top of a sandbox's profile and flags: by an answer, with `sbx allow`, or in a saved file.
namespace sbx {

struct UserGrant {
  enum class Kind : uint8_t {
    read,
    write,
    unprotect,
    git,
    net,
    loopback,
    allow_domain,
    allow_port,
    listen_port,
    allow_socket,
    git_sign,
    git_fetch,
    git_push,
    env,
    feature,
  };
  enum class Source : uint8_t {
    live,   // given while the sandbox runs, and so above its flags
    saved,  // found at the start, and below the flags
  };

  Kind kind = Kind::read;
  std::string value;  // a path is absolute, with no link on the way
  Source source = Source::live;
  SBX_WIRE(kind, value, source)

  [[nodiscard]] bool has_path() const;
  [[nodiscard]] Strings words() const;  // as a flag
  // Whatever the source.
  bool operator==(const UserGrant& other) const { return kind == other.kind && value == other.value; }
};
using Grants = std::vector<UserGrant>;

// Those of the policy's flags that can be grants.
FlagGroup grant_flags();

// Throws Failure for a flag that is no grant, or a bad value. Paths stay as they are spelled.
Grants read_grants(const Strings& flags);
bool are_grants(const Strings& flags);
Strings flags_of(const Grants& grants);

// Adds what a grant says to the settings, in this layer. A mode is only ever widened.
void merge_grant(Layer& settings, const UserGrant& grant, int layer);

}  // namespace sbx
