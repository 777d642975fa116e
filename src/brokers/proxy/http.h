#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "brokers/proxy/refusal.h"

// HTTP/1.1 messages as pure values. The proxy passes on no bytes of a head or a frame as they came: it writes each
// message anew, so a server cannot read one differently.
namespace sbx::proxy {

constexpr size_t largest_head = 65536;  // also for a chunk's size line, and for the trailers

struct Field {
  std::string name, value;
};

enum class Framing : uint8_t { none, length, chunks, until_close };

struct Head {
  std::string method, target;  // of a request
  unsigned status = 0;         // of a response
  std::string reason;
  std::vector<Field> fields;  // without Content-Length and Transfer-Encoding
  Framing framing = Framing::none;
  std::optional<uint64_t> length;  // stated also in some responses that have no body
  bool is_old = false;             // HTTP/1.0
  bool keep_alive = false;
  bool upgrade = false;

  // Names are compared without regard to letter case.
  [[nodiscard]] size_t count(std::string_view name) const;
  [[nodiscard]] std::string value(std::string_view name) const;  // the first, or empty
  void remove(std::string_view name);
  void set(std::string_view name, std::string value);

  // Drops what speaks of one connection only.
  void remove_hop_fields();
  [[nodiscard]] std::string text() const;
};

// Reads one message from bytes as they arrive. Throws Refusal for anything malformed, oversized or ambiguous.
class MessageParser {
 public:
  enum class Expect : uint8_t { request, response, response_without_body };

  explicit MessageParser(Expect expect);
  MessageParser(const MessageParser&) = delete;
  MessageParser(MessageParser&&) = delete;
  MessageParser& operator=(const MessageParser&) = delete;
  MessageParser& operator=(MessageParser&&) = delete;
  ~MessageParser();

  // Each takes what it can use from the front of `input`.
  std::optional<Head> take_head(std::string& input);
  std::string take_body(std::string& input);

  [[nodiscard]] bool done() const;

  class Engine;

 private:
  Code fault_;
  size_t searched_ = 0;  // so much of the input holds no end of a head
  std::unique_ptr<Engine> engine_;
};

// A piece of a body as it is sent. `last` ends the body.
std::string frame(Framing framing, std::string piece, bool last);

// A whole response.
std::string refusal_text(const Refusal& refusal);

}  // namespace sbx::proxy
