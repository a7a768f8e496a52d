#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <sstream>
#include <utility>

#include "platform/openssl/library.hpp"
#include "platform/openssl/stream.hpp"
#include "platform/tls.hpp"

namespace inlay::detail {
namespace openssl {
namespace {

struct ProtocolVersion {
  const char* name;
  int number;
  std::uint64_t off;  // The option that turns it off.
};

constexpr std::array<ProtocolVersion, 4> kProtocolVersions = {{
    {"TLSv1", TLS1_VERSION, SSL_OP_NO_TLSv1},
    {"TLSv1.1", TLS1_1_VERSION, SSL_OP_NO_TLSv1_1},
    {"TLSv1.2", TLS1_2_VERSION, SSL_OP_NO_TLSv1_2},
    {"TLSv1.3", TLS1_3_VERSION, SSL_OP_NO_TLSv1_3},
}};

void set_protocols(SSL_CTX* context, const std::string& names) {
  for (const ProtocolVersion& version : kProtocolVersions) {
    SSL_CTX_set_options(context, version.off);
  }
  int lowest = TLS1_3_VERSION;
  std::istringstream words(names.find_first_not_of(' ') == std::string::npos ? "TLSv1.2 TLSv1.3"
                                                                             : names);
  for (std::string name; words >> name;) {
    const auto found = std::ranges::find_if(kProtocolVersions, [&](const ProtocolVersion& version) {
      return OPENSSL_strcasecmp(name.c_str(), version.name) == 0;
    });
    if (found == kProtocolVersions.end()) {
      throw TlsError("the protocol '" + name + "' is not TLSv1, TLSv1.1, TLSv1.2 or TLSv1.3");
    }
    SSL_CTX_clear_options(context, found->off);
    lowest = std::min(lowest, found->number);
  }
  SSL_CTX_set_min_proto_version(context, lowest);
}

void set_ciphers(SSL_CTX* context, const TlsOptions& options) {
  require(options.ciphers.empty() || SSL_CTX_set_cipher_list(context, options.ciphers.c_str()) == 1,
          "cannot use the ciphers '" + options.ciphers + "'");
  require(options.ciphersuites.empty() ||
              SSL_CTX_set_ciphersuites(context, options.ciphersuites.c_str()) == 1,
          "cannot use the cipher suites '" + options.ciphersuites + "'");
}

Owned<BIO, BIO_free> open_pem(const std::string& path) {
  Owned<BIO, BIO_free> file(BIO_new_file(path.c_str(), "r"));
  require(file != nullptr, "cannot read " + path);
  return file;
}

// Without this, OpenSSL would ask for a missing password on the terminal.
int give_no_password(char* /*room*/, int /*size*/, int /*is_writing*/, void* /*data*/) {
  return -1;
}

void load_identity(SSL_CTX* context, const TlsOptions& options) {
  require(SSL_CTX_use_certificate_chain_file(context, options.cert_file.c_str()) == 1,
          "cannot load a PEM certificate from " + options.cert_file);
  std::string password = options.key_password;
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(open_pem(options.key_file).get(), nullptr,
                              password.empty() ? give_no_password : nullptr, password.data()));
  if (!key) {
    ERR_clear_error();
    throw TlsError(options.key_file + " holds no PEM key, or its password is wrong or missing");
  }
  require(
      SSL_CTX_use_PrivateKey(context, key.get()) == 1 && SSL_CTX_check_private_key(context) == 1,
      "the key in " + options.key_file + " is not the one for " + options.cert_file);
}

void load_authorities(SSL_CTX* context, TlsRole role, const TlsOptions& options) {
  require(
      options.ca_file.empty() || SSL_CTX_load_verify_file(context, options.ca_file.c_str()) == 1,
      "cannot load PEM certificates from " + options.ca_file);
  require(
      options.ca_folder.empty() || SSL_CTX_load_verify_dir(context, options.ca_folder.c_str()) == 1,
      "cannot use the folder " + options.ca_folder);
  if (options.peer_check == PeerCheck::none) return;
  if (role == TlsRole::client && options.ca_file.empty() && options.ca_folder.empty()) {
    require(SSL_CTX_set_default_verify_paths(context) == 1, "cannot find the system's authorities");
  }
  const int if_absent =
      options.peer_check == PeerCheck::required ? SSL_VERIFY_FAIL_IF_NO_PEER_CERT : 0;
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | if_absent, nullptr);
}

void set_server_options(SSL_CTX* context, const TlsOptions& options) {
  if (options.prefer_server_ciphers) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  // Without a name for its sessions, a server that checks certificates refuses to resume any.
  constexpr unsigned char kSessionName[] = "inlay";
  SSL_CTX_set_session_id_context(context, kSessionName, sizeof kSessionName);
  SSL_CTX_sess_set_cache_size(context, options.session_cache_size);
  SSL_CTX_set_timeout(context, options.session_cache_timeout.count());
  if (!options.session_caching) {
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_num_tickets(context, 0);
  }
  if (options.dh_params_file.empty()) return;
  const Owned<EVP_PKEY, EVP_PKEY_free> parameters(
      PEM_read_bio_Parameters(open_pem(options.dh_params_file).get(), nullptr));
  require(parameters && SSL_CTX_set0_tmp_dh_pkey(context, parameters.get()) == 1,
          "cannot load DH parameters from " + options.dh_params_file);
  EVP_PKEY_up_ref(parameters.get());  // The context has taken over one reference.
}

void expect_host(SSL* session, const std::string& host) {
  if (host.empty()) throw TlsError("there is no host name to check the certificate against");
  X509_VERIFY_PARAM* checks = SSL_get0_param(session);
  if (X509_VERIFY_PARAM_set1_ip_asc(checks, host.c_str()) == 1) return;
  ERR_clear_error();
  X509_VERIFY_PARAM_set_hostflags(checks, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  require(X509_VERIFY_PARAM_set1_host(checks, host.data(), host.size()) == 1 &&
              SSL_set_tlsext_host_name(session, host.c_str()) == 1,
          "cannot use the host name");
}

class Context final : public TlsContext {
 public:
  Context(TlsRole role, const TlsOptions& options)
      : role_(role),
        context_(SSL_CTX_new(role == TlsRole::server ? TLS_server_method() : TLS_client_method())) {
    SSL_CTX* context = context_.get();
    require(context != nullptr, "cannot set up TLS");
    // RESP shows by itself where a message was cut, and most clients close without an alert.
    SSL_CTX_set_options(context, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER |
                                  SSL_MODE_RELEASE_BUFFERS);
    SSL_CTX_set_default_passwd_cb(context, give_no_password);
    set_protocols(context, options.protocols);
    set_ciphers(context, options);
    if (role == TlsRole::server || !options.cert_file.empty()) load_identity(context, options);
    load_authorities(context, role, options);
    if (role == TlsRole::server) set_server_options(context, options);
    ERR_clear_error();
  }

  std::unique_ptr<TlsStream> wrap(std::unique_ptr<ByteStream> stream,
                                  const std::string& host) const override {
    Owned<SSL, SSL_free> session(SSL_new(context_.get()));
    require(session != nullptr, "cannot start a TLS connection");
    if (role_ == TlsRole::server) {
      SSL_set_accept_state(session.get());
    } else {
      SSL_set_connect_state(session.get());
      expect_host(session.get(), host);
    }
    return make_stream(std::move(session), std::move(stream));
  }

 private:
  TlsRole role_;
  Owned<SSL_CTX, SSL_CTX_free> context_;  // Each session holds a reference of its own.
};

}  // namespace
}  // namespace openssl

std::shared_ptr<const TlsContext> make_tls_context(TlsRole role, const TlsOptions& options) {
  openssl::initialise();
  return std::make_shared<openssl::Context>(role, options);
}

}  // namespace inlay::detail
