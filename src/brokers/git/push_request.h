#pragma once

#include "base/text.h"
#include "brokers/git/common/stream.h"

// What a client says to git-receive-pack before the pack. See gitprotocol-pack(5).
namespace sbx::git {

struct Update {
  std::string old_id, new_id, reference;

  [[nodiscard]] bool creates() const;
  [[nodiscard]] bool deletes() const;
  bool operator==(const Update&) const = default;
};

struct PushRequest {
  Strings shallow;  // commits whose parents the client lacks
  std::vector<Update> updates;
  Strings capabilities;  // only those that sbx knows
  Strings options;

  [[nodiscard]] bool has_pack() const;
  // The server gets this and not what came, so it cannot read more into a request than the broker has.
  [[nodiscard]] std::string text() const;
  // What a server would answer that refuses each update for the reason at its index.
  [[nodiscard]] std::string refusal(const Strings& reasons) const;
  bool operator==(const PushRequest&) const = default;
};

// Throws Failure for anything but plain updates.
PushRequest read_push_request(const Stream& client);

}  // namespace sbx::git
