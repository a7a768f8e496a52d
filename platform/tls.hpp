#pragma once

// TLS over any ByteStream, for a server and for a client. All use of OpenSSL is behind this header,
// and none of it happens before the first call. A build without TLS throws TlsError from each.

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>

#include "platform/byte_stream.hpp"
#include "platform/socket_address.hpp"

namespace inlay::detail {

// The text is the bare cause, and never holds a password.
class TlsError : public SocketError {
 public:
  using SocketError::SocketError;
};

// What is asked of the peer's certificate. To a client, `optional` is the same as `required`.
enum class PeerCheck : std::uint8_t { none, required, optional };

// The files are in PEM format. What is empty is not used, or has OpenSSL's default.
struct TlsOptions {
  std::string cert_file;  // With its chain. A client needs none.
  std::string key_file;
  std::string key_password;
  // With neither of these, a client trusts the system's authorities.
  std::string ca_file;
  std::string ca_folder;
  PeerCheck peer_check = PeerCheck::required;
  std::string protocols;  // Such as "TLSv1.2 TLSv1.3", which is the default.
  std::string ciphers;    // Up to TLS 1.2.
  std::string ciphersuites;

  // For a server.
  std::string dh_params_file;
  bool prefer_server_ciphers = false;
  bool session_caching = true;
  std::int64_t session_cache_size = 20480;
  std::chrono::seconds session_cache_timeout{300};
};

// `receive` and `send` are for after the handshake, and have two more rules. `receive` needs room
// for a whole record, so that nothing waits where the descriptor would not show it. After a `send`
// that has not taken everything, the next must start with the bytes that were left.
class TlsStream : public ByteStream {
 public:
  static constexpr std::size_t kLargestRecord = std::size_t{16} << 10;

  enum class Handshake : std::uint8_t { done, needs_readable, needs_writable };

  // Goes as far as it can without waiting. Throws TlsError.
  virtual Handshake shake_hands() = 0;
  // The common name in the peer's verified certificate, or nothing.
  virtual std::string peer_name() const = 0;
};

// Certificates and rules, read once and shared by any number of streams, which may outlive it. Any
// thread may use it.
class TlsContext {
 public:
  virtual ~TlsContext() = default;

  // A client checks that the certificate is for `host`, a name or an IP address.
  virtual std::unique_ptr<TlsStream> wrap(std::unique_ptr<ByteStream> stream,
                                          const std::string& host = {}) const = 0;
};

enum class TlsRole : bool { client, server };

// Throws TlsError, which names the file that is at fault.
std::shared_ptr<const TlsContext> make_tls_context(TlsRole role, const TlsOptions& options);

// In PEM format.
struct TestCertificates {
  std::string ca;
  std::string server_cert;  // For localhost, 127.0.0.1 and ::1.
  std::string server_key;
  std::string client_cert;  // Its common name is "inlay-test-client".
  std::string client_key;
};

// Makes an authority, signs the two certificates with it, and forgets its key. Throws TlsError.
TestCertificates make_test_certificates();

}  // namespace inlay::detail
