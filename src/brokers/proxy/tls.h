#pragma once

#include <openssl/ssl.h>

#include <map>
#include <memory>
#include <string>

#include "base/environment.h"
#include "rules/domains.h"

namespace sbx::proxy {

template <auto Function>
struct Calls {
  template <class T>
  void operator()(T* object) const {
    Function(object);
  }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, Calls<Free>>;

using Tls = Owned<SSL, SSL_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using TlsContext = Owned<SSL_CTX, SSL_CTX_free>;

// Whom the proxy believes: $SSL_CERT_FILE and $SSL_CERT_DIR, or else the system's.
class Trust {
 public:
  // Reads the file now. Parsing it takes longer than most connections, so that waits for the first that needs it.
  explicit Trust(const Environment& outside);

  // Throws Failure if $SSL_CERT_FILE could not be read.
  [[nodiscard]] const std::string& roots() const;
  [[nodiscard]] const Strings& directories() const { return directories_; }

  // A client that accepts only a valid certificate for this host.
  Tls client_for(const Destination& destination);

 private:
  std::string roots_, trouble_;
  Strings directories_;
  TlsContext context_;
};

// The certificate authority of one run. Its key exists only in this object.
class Authority {
 public:
  Authority();

  [[nodiscard]] std::string certificate_pem() const;

  // A server that passes for this host.
  Tls server_for(const Destination& destination);

 private:
  Key key_, server_key_;
  Certificate certificate_;
  TlsContext context_;
  std::map<std::string, Certificate> issued_;
};

// Every distinct certificate of a PEM text, and nothing else that stands in it, in the two forms that clients read.
struct Bundle {
  std::string pem, java_key_store;
};
Bundle make_bundle(const std::string& pem);

}  // namespace sbx::proxy
