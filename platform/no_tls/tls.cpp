// For a build without OpenSSL.

#include "platform/tls.hpp"

namespace inlay::detail {
namespace {

constexpr const char* kNoTls = "this build of Inlay has no TLS; build it with INLAY_TLS=ON";

}  // namespace

std::shared_ptr<const TlsContext> make_tls_context(TlsRole /*role*/,
                                                   const TlsOptions& /*options*/) {
  throw TlsError(kNoTls);
}

TestCertificates make_test_certificates() { throw TlsError(kNoTls); }

}  // namespace inlay::detail
