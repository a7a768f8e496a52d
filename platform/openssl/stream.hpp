#pragma once

#include <memory>

#include "platform/openssl/library.hpp"
#include "platform/tls.hpp"

namespace inlay::detail::openssl {

// `session` has been given its role, and has no BIO yet.
std::unique_ptr<TlsStream> make_stream(Owned<SSL, SSL_free> session,
                                       std::unique_ptr<ByteStream> inner);

}  // namespace inlay::detail::openssl
