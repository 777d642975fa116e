#pragma once

#include <nss.h>
#include <openssl/crypto.h>

#include "base/failure.h"

namespace sbx::proxy {

#ifdef SBX_STATIC_PROXY
constexpr bool is_static = true;
#else
constexpr bool is_static = false;
#endif

// nsswitch.conf and openssl.cnf can name modules, which would bring a second C library into a static program.
inline void load_no_modules() {
  if (::__nss_configure_lookup("hosts", "files dns") != 0 ||
      ::OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) != 1) {
    throw Failure("cannot set up the proxy's libraries");
  }
}

}  // namespace sbx::proxy
