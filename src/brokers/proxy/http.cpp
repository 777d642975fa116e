#include "brokers/proxy/http.h"

// One of Beast's assertions fails on valid input: an empty chunked body that arrives a byte at a time.
#define BOOST_DISABLE_ASSERTS

#include <algorithm>
#include <array>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/rfc7230.hpp>
#include <boost/beast/http/status.hpp>

#include "base/text.h"

namespace sbx::proxy {
namespace beast = boost::beast;
namespace http = beast::http;

class MessageParser::Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine(Engine&&) = delete;
  Engine& operator=(const Engine&) = delete;
  Engine& operator=(Engine&&) = delete;
  virtual ~Engine() = default;

  virtual size_t parse(std::string_view input, beast::error_code& error) = 0;
  [[nodiscard]] virtual bool finished() const = 0;

  Head head;
  std::string body;
};

namespace {

auto named(std::string_view name) {
  return [name](const Field& field) { return beast::iequals(field.name, {name.data(), name.size()}); };
}

template <bool IsRequest>
class BeastEngine final : public MessageParser::Engine, http::basic_parser<IsRequest> {
 public:
  explicit BeastEngine(bool without_body) {
    this->header_limit(2 * largest_head);  // take_head has the real limit, and may add carriage returns
    this->body_limit(UINT64_MAX);
    this->skip(without_body);
  }

  size_t parse(std::string_view input, beast::error_code& error) override {
    return this->put(boost::asio::const_buffer(input.data(), input.size()), error);
  }
  [[nodiscard]] bool finished() const override { return this->is_done(); }

 private:
  using Text = beast::string_view;
  using Error = beast::error_code;
  static constexpr int http_1_0 = 10;

  void on_request_impl(http::verb /*verb*/, Text method, Text target, int version, Error& /*error*/) override {
    head.method = std::string(method);
    head.target = std::string(target);
    head.is_old = version == http_1_0;
  }

  void on_response_impl(int status, Text reason, int version, Error& error) override {
    if (status < static_cast<int>(http::status::continue_)) error = http::error::bad_status;
    head.status = status;
    head.reason = std::string(reason);
    head.is_old = version == http_1_0;
  }

  // Stricter than Beast, which lets equal lengths and unknown codings by.
  void on_field_impl(http::field field, Text name, Text value, Error& error) override {
    if (this->is_header_done()) return;  // trailers are dropped
    if (field == http::field::content_length) {
      if (IsRequest && (head.length || value.find(',') != Text::npos)) error = http::error::bad_content_length;
      head.length = 0;
    } else if (field == http::field::transfer_encoding) {
      if (!beast::iequals(value, "chunked") || (IsRequest && head.is_old)) error = http::error::bad_transfer_encoding;
    } else {
      head.fields.push_back({std::string(name), std::string(value)});
    }
  }

  void on_header_impl(Error& /*error*/) override {
    if (head.length) head.length = this->content_length().value_or(0);
    if (!this->is_done()) {
      head.framing = this->chunked() ? Framing::chunks : Framing::until_close;
      if (head.length) head.framing = Framing::length;
    }
    head.keep_alive = this->keep_alive();
    head.upgrade = this->upgrade();
  }

  size_t on_body_impl(Text piece, Error& /*error*/) override {
    body.append(piece.data(), piece.size());
    return piece.size();
  }
  size_t on_chunk_body_impl(uint64_t /*left*/, Text piece, Error& error) override { return on_body_impl(piece, error); }
  void on_body_init_impl(const boost::optional<uint64_t>& /*length*/, Error& /*error*/) override {}
  void on_chunk_header_impl(uint64_t /*size*/, Text /*extensions*/, Error& /*error*/) override {}
  void on_finish_impl(Error& /*error*/) override {}
};

Refusal malformed(Code fault, const std::string& detail) {
  return {fault, (fault == Code::bad_request ? "malformed request: " : "malformed response: ") + detail};
}

// Small servers end lines with a bare line feed, or leave out the reason and the space before it. Clients take both.
std::string mended_response_head(std::string_view head) {
  constexpr size_t without_reason = std::string_view("HTTP/1.1 200").size();
  std::string mended;
  for (std::string_view line : split(head, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (line.empty()) break;
    const bool needs_space = mended.empty() && line.size() == without_reason;
    mended.append(line).append(needs_space ? " \r\n" : "\r\n");
  }
  return mended + "\r\n";
}

}  // namespace

size_t Head::count(std::string_view name) const { return std::ranges::count_if(fields, named(name)); }

std::string Head::value(std::string_view name) const {
  const auto found = std::ranges::find_if(fields, named(name));
  return found == fields.end() ? std::string() : found->value;
}

void Head::remove(std::string_view name) { std::erase_if(fields, named(name)); }

void Head::set(std::string_view name, std::string value) {
  remove(name);
  fields.insert(lowercase(name) == "host" ? fields.begin() : fields.end(), {std::string(name), std::move(value)});
}

void Head::remove_hop_fields() {
  Strings names{"connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te",
                "trailer",    "upgrade"};
  for (const Field& field : fields) {
    if (!named("connection")(field)) continue;
    for (const beast::string_view token : http::token_list(field.value)) names.push_back(lowercase(std::string(token)));
  }
  std::ranges::sort(names);
  std::erase_if(fields, [&](const Field& field) { return std::ranges::binary_search(names, lowercase(field.name)); });
}

std::string Head::text() const {
  std::string out = status == 0 ? method + ' ' + target + " HTTP/1.1\r\n"
                                : "HTTP/1.1 " + std::to_string(status) + ' ' + reason + "\r\n";
  for (const Field& field : fields) out += field.name + ": " + field.value + "\r\n";
  if (framing == Framing::chunks) {
    out += "Transfer-Encoding: chunked\r\n";
  } else if (length) {
    out += "Content-Length: " + std::to_string(*length) + "\r\n";
  }
  return out += "\r\n";
}

MessageParser::MessageParser(Expect expect)
    : fault_(expect == Expect::request ? Code::bad_request : Code::bad_gateway) {
  if (expect == Expect::request) {
    engine_ = std::make_unique<BeastEngine<true>>(false);
  } else {
    engine_ = std::make_unique<BeastEngine<false>>(expect == Expect::response_without_body);
  }
}

MessageParser::~MessageParser() = default;

// Beast gets a head only when it is whole. What can never become one is refused before that.
std::optional<Head> MessageParser::take_head(std::string& input) {
  if (searched_ == 0) input.erase(0, input.find_first_not_of("\r\n"));
  if (input.empty()) return std::nullopt;
  if (input.front() < '!' || input.front() > '~') throw malformed(fault_, "it is not HTTP");
  const bool is_request = fault_ == Code::bad_request;
  size_t end = input.find('\n', searched_);
  for (; end < largest_head; end = input.find('\n', end + 1)) {
    const bool has_return = input[end - 1] == '\r';
    if (is_request && !has_return) throw malformed(fault_, "a line ends without a carriage return");
    if (input[end - (has_return ? 2 : 1)] == '\n') break;
  }
  searched_ = input.size();
  if (end >= largest_head) {
    if (input.size() < largest_head) return std::nullopt;
    throw Refusal(is_request ? Code::head_too_large : fault_, "the head is larger than 64 KiB");
  }
  beast::error_code error;
  const std::string_view head = std::string_view(input).substr(0, end + 1);
  engine_->parse(is_request ? std::string(head) : mended_response_head(head), error);
  input.erase(0, head.size());
  if (error) throw malformed(fault_, error.message());
  return std::move(engine_->head);
}

std::string MessageParser::take_body(std::string& input) {
  std::string_view rest = input;
  beast::error_code error;
  while (!error && !rest.empty() && !done()) rest.remove_prefix(engine_->parse(rest, error));
  if (error && error != http::error::need_more) throw malformed(fault_, error.message());
  if (error && rest.size() > largest_head) throw malformed(fault_, "a chunk's size line or the trailers are too long");
  input.erase(0, input.size() - rest.size());
  input.shrink_to_fit();  // the connection may now rest for long
  return std::exchange(engine_->body, {});
}

bool MessageParser::done() const { return engine_->finished(); }

std::string frame(Framing framing, std::string piece, bool last) {
  if (framing != Framing::chunks) return piece;
  if (!piece.empty()) {
    std::array<char, 2 * sizeof(size_t)> digits{};
    char* end = std::to_chars(digits.begin(), digits.end(), piece.size(), 16).ptr;
    piece = std::string(digits.begin(), end) + "\r\n" + piece + "\r\n";
  }
  if (last) piece += "0\r\n\r\n";
  return piece;
}

std::string refusal_text(const Refusal& refusal) {
  const std::string why = "sbx: " + printable(refusal.what());
  const auto status = static_cast<unsigned>(refusal.code());
  // Of a failed CONNECT most clients show only the status line, so the reason stands there too.
  const Head head{.status = status,
                  .reason = std::string(http::obsolete_reason(http::int_to_status(status))) + " (" + why + ')',
                  .fields = {{"Content-Type", "text/plain; charset=utf-8"}, {"Connection", "close"}},
                  .length = why.size() + 1};
  return head.text() + why + '\n';
}

}  // namespace sbx::proxy
