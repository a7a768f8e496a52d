#include "platform/openssl/library.hpp"

#include <openssl/err.h>

#include <string>

#include "platform/tls.hpp"

namespace inlay::detail::openssl {
namespace {

class ErrorCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }
  std::string message(int code) const override {
    const char* reason = ERR_reason_error_string(static_cast<unsigned long>(code));
    return reason != nullptr ? reason : "TLS has failed";
  }
};

}  // namespace

void initialise() {
  // OpenSSL's exit handler would free its tables under a server that is still running.
  require(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1, "cannot start OpenSSL");
  ERR_clear_error();
}

std::error_code take_error() noexcept {
  static const ErrorCategory category;
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  if (error == 0) return std::make_error_code(std::errc::protocol_error);
  if (ERR_SYSTEM_ERROR(error)) return {ERR_GET_REASON(error), std::generic_category()};
  return {static_cast<int>(error), category};
}

void require(bool succeeded, std::string_view what) {
  if (!succeeded) throw TlsError(std::string(what) + ": " + take_error().message());
}

}  // namespace inlay::detail::openssl
