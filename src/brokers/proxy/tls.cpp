#include "brokers/proxy/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <set>

#include "base/failure.h"
#include "base/files.h"
#include "brokers/proxy/url.h"

namespace sbx::proxy {
namespace {

using Bio = Owned<BIO, BIO_free>;

constexpr auto http_1_1 = std::to_array<unsigned char>({8, 'h', 't', 't', 'p', '/', '1', '.', '1'});

void require(bool succeeded) {
  if (succeeded) return;
  const char* reason = ::ERR_reason_error_string(::ERR_get_error());
  throw Failure(std::string("cannot set up TLS: ") + (reason == nullptr ? "OpenSSL gives no reason" : reason));
}

const unsigned char* bytes_of(const std::string& text) { return reinterpret_cast<const unsigned char*>(text.data()); }

// In DER, unparsed.
std::set<std::string> certificates_in(const std::string& pem) {
  const Bio source(::BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
  std::set<std::string> certificates;
  while (source && BIO_pending(source.get()) > 0) {
    unsigned char* data = nullptr;
    long size = 0;
    if (::PEM_bytes_read_bio(&data, &size, nullptr, PEM_STRING_X509, source.get(), nullptr, nullptr) != 1) continue;
    certificates.emplace(reinterpret_cast<char*>(data), size);
    OPENSSL_free(data);
  }
  ::ERR_clear_error();
  return certificates;
}

std::string pem_of(const std::string& der) {
  constexpr size_t line = 64;
  const std::string encoded = to_base64(der);
  std::string pem = "-----BEGIN CERTIFICATE-----\n";
  for (size_t start = 0; start < encoded.size(); start += line) pem += encoded.substr(start, line) + '\n';
  return pem += "-----END CERTIFICATE-----\n";
}

std::string big_endian(uint64_t number, size_t size) {
  std::string bytes;
  while (size-- > 0) bytes += static_cast<char>(number >> (8 * size));
  return bytes;
}

// The JKS format, since OpenSSL 3.0 cannot mark an entry of a PKCS#12 file as trusted in the way that Java wants.
std::string java_key_store_of(const std::set<std::string>& certificates) {
  constexpr uint32_t magic = 0xfeedfeed;
  constexpr uint32_t format = 2;
  constexpr uint32_t trusted_certificate = 2;
  const auto text = [](const std::string& value) { return big_endian(value.size(), 2) + value; };
  std::string store = big_endian(magic, 4) + big_endian(format, 4) + big_endian(certificates.size(), 4);
  for (size_t index = 0; const std::string& der : certificates) {
    store += big_endian(trusted_certificate, 4) + text("sbx-" + std::to_string(index++)) + big_endian(0, 8) +
             text("X.509") + big_endian(der.size(), 4) + der;
  }
  std::string summed;  // the checksum covers the customary password and a phrase that the format fixes
  for (const char letter : std::string_view("changeit")) summed += big_endian(letter, 2);
  summed += "Mighty Aphrodite" + store;
  std::array<unsigned char, SHA_DIGEST_LENGTH> sum{};
  require(::SHA1(bytes_of(summed), summed.size(), sum.data()) != nullptr);
  return store.append(sum.begin(), sum.end());
}

TlsContext make_context(const SSL_METHOD* method) {
  TlsContext context(::SSL_CTX_new(method));
  require(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION) == 1);
  // Many peers close without notice. HTTP's own framing tells a cut message from a whole one.
  ::SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

int choose_protocol(SSL* /*tls*/, const unsigned char** chosen, unsigned char* size, const unsigned char* offered,
                    unsigned offered_size, void* /*unused*/) {
  unsigned char* match = nullptr;
  if (::SSL_select_next_proto(&match, size, http_1_1.data(), http_1_1.size(), offered, offered_size) !=
      OPENSSL_NPN_NEGOTIATED) {
    return SSL_TLSEXT_ERR_NOACK;
  }
  *chosen = match;
  return SSL_TLSEXT_ERR_OK;
}

Key make_key() {
  Key key(::EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  require(key != nullptr);
  return key;
}

using Extensions = std::vector<std::pair<int, std::string>>;

// With no issuer it is its own.
Certificate issue(const std::string& name, EVP_PKEY* key, Extensions extensions, X509* issuer, EVP_PKEY* issuer_key) {
  constexpr long day = 24L * 60 * 60;
  Certificate owned(::X509_new());
  X509* made = owned.get();
  require(made != nullptr);
  if (issuer == nullptr) issuer = made;
  const uint64_t serial = parse_number<uint64_t>('1' + random_hex(15), 16).value_or(1);
  require(::X509_set_version(made, X509_VERSION_3) == 1 &&
          ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(made), serial) == 1 &&
          ::X509_gmtime_adj(::X509_getm_notBefore(made), -day) != nullptr &&
          ::X509_gmtime_adj(::X509_getm_notAfter(made), 365 * day) != nullptr &&
          ::X509_NAME_add_entry_by_txt(::X509_get_subject_name(made), "CN", MBSTRING_ASC, bytes_of(name), -1, -1, 0) ==
              1 &&
          ::X509_set_issuer_name(made, ::X509_get_subject_name(issuer)) == 1 && ::X509_set_pubkey(made, key) == 1);
  X509V3_CTX context{};
  ::X509V3_set_ctx(&context, issuer, made, nullptr, nullptr, 0);
  extensions.insert(extensions.end(),
                    {{NID_subject_key_identifier, "hash"}, {NID_authority_key_identifier, "keyid:always"}});
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        ::X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()));
    require(extension && ::X509_add_ext(made, extension.get(), -1) == 1);
  }
  require(::X509_sign(made, issuer_key, ::EVP_sha256()) > 0);
  return owned;
}

// A static build runs on distributions that keep it elsewhere than its OpenSSL expects.
std::string system_bundle() {
  for (const char* path : {::X509_get_default_cert_file(), "/etc/ssl/certs/ca-certificates.crt",
                           "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (::access(path, F_OK) == 0) return path;
  }
  return {};
}

}  // namespace

Trust::Trust(const Environment& outside) {
  constexpr size_t largest = size_t{16} << 20;
  const std::string file = value_of(outside, "SSL_CERT_FILE");
  const Result<std::string> text = read_file(AT_FDCWD, file.empty() ? system_bundle() : file, largest);
  roots_ = text.value_or("");
  if (!text && !file.empty()) trouble_ = "cannot read $SSL_CERT_FILE, " + file + ": " + error_text(text.error().code);
  const std::string listed = value_of(outside, "SSL_CERT_DIR");
  for (const std::string_view directory : split(listed, ':')) directories_.emplace_back(directory);
  if (directories_.empty()) directories_.emplace_back(::X509_get_default_cert_dir());
}

const std::string& Trust::roots() const {
  if (!trouble_.empty()) throw Failure(trouble_);
  return roots_;
}

Tls Trust::client_for(const Destination& destination) {
  if (!context_) {
    TlsContext context = make_context(::TLS_client_method());
    ::SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
    for (const std::string& der : certificates_in(roots())) {
      const unsigned char* start = bytes_of(der);
      const Certificate root(::d2i_X509(nullptr, &start, static_cast<long>(der.size())));
      if (root) require(::X509_STORE_add_cert(::SSL_CTX_get_cert_store(context.get()), root.get()) == 1);
    }
    for (const std::string& directory : directories_) {
      require(::SSL_CTX_load_verify_dir(context.get(), directory.c_str()) == 1);
    }
    context_ = std::move(context);
  }
  Tls tls(::SSL_new(context_.get()));
  require(tls != nullptr);
  ::SSL_set_connect_state(tls.get());
  const char* host = destination.host.c_str();
  if (destination.is_address()) {
    require(::X509_VERIFY_PARAM_set1_ip_asc(::SSL_get0_param(tls.get()), host) == 1);
  } else {
    ::SSL_set_hostflags(tls.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    require(::SSL_set1_host(tls.get(), host) == 1 && SSL_set_tlsext_host_name(tls.get(), host) == 1);
  }
  return tls;
}

Authority::Authority()
    : key_(make_key()),
      server_key_(make_key()),
      certificate_(
          issue("sbx authority " + random_hex(16), key_.get(),
                {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"}, {NID_key_usage, "critical,keyCertSign"}},
                nullptr, key_.get())),
      context_(make_context(::TLS_server_method())) {
  ::SSL_CTX_set_alpn_select_cb(context_.get(), choose_protocol, nullptr);
}

std::string Authority::certificate_pem() const {
  std::string der(std::max(::i2d_X509(certificate_.get(), nullptr), 0), '\0');
  auto* start = reinterpret_cast<unsigned char*>(der.data());
  require(::i2d_X509(certificate_.get(), &start) > 0);
  return pem_of(der);
}

Tls Authority::server_for(const Destination& destination) {
  constexpr size_t most_kept = 256;
  if (issued_.size() > most_kept) issued_.clear();
  Certificate& certificate = issued_[destination.host];
  if (!certificate) {
    certificate = issue("sbx proxy", server_key_.get(),
                        {{NID_basic_constraints, "critical,CA:FALSE"},
                         {NID_key_usage, "critical,digitalSignature"},
                         {NID_ext_key_usage, "serverAuth"},
                         {NID_subject_alt_name, (destination.is_address() ? "IP:" : "DNS:") + destination.host}},
                        certificate_.get(), key_.get());
  }
  Tls tls(::SSL_new(context_.get()));
  require(tls && ::SSL_use_certificate(tls.get(), certificate.get()) == 1 &&
          ::SSL_use_PrivateKey(tls.get(), server_key_.get()) == 1);
  ::SSL_set_accept_state(tls.get());
  return tls;
}

Bundle make_bundle(const std::string& pem) {
  const std::set<std::string> certificates = certificates_in(pem);
  Bundle bundle{.java_key_store = java_key_store_of(certificates)};
  for (const std::string& der : certificates) bundle.pem += pem_of(der);
  return bundle;
}

}  // namespace sbx::proxy
