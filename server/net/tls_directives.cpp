#include "server/config/codecs.hpp"
#include "server/net/tls.hpp"

namespace inlay::detail {
namespace {

using namespace codec;

// These codecs are for the members of TlsOptions, which lies inside TlsSettings.

template <auto Member>
auto& option_in(Config& config) {
  return config.edit<TlsSettings>().options.*Member;
}

template <auto Member>
const auto& option_in(const Config& config) {
  return config.get<TlsSettings>().options.*Member;
}

template <auto Member>
constexpr Codec text_option(std::string_view syntax) {
  return {syntax,
          [](const Directive&, Codec::ArgList args, Config& config) {
            option_in<Member>(config) = read_path(args[0]);
          },
          [](const Directive&, const Config& config) { return option_in<Member>(config); }};
}

template <auto Member>
constexpr Codec flag_option() {
  return {"yes|no",
          [](const Directive&, Codec::ArgList args, Config& config) {
            option_in<Member>(config) = read_flag(args[0]);
          },
          [](const Directive&, const Config& config) {
            return std::string(print_flag(option_in<Member>(config)));
          }};
}

template <auto Member, class Value>
constexpr Codec number_option(std::string_view syntax) {
  return {syntax,
          [](const Directive&, Codec::ArgList args, Config& config) {
            option_in<Member>(config) = Value(read_integer(args[0], 0, kInt32Max));
          },
          [](const Directive&, const Config& config) {
            return std::to_string(option_in<Member>(config) / Value(1));
          }};
}

constexpr Codec kPeerCheckCodec = {
    "no|yes|optional",
    [](const Directive& self, Codec::ArgList args, Config& config) {
      option_in<&TlsOptions::peer_check>(config) =
          static_cast<PeerCheck>(read_choice(args[0], self.codec.syntax));
    },
    [](const Directive& self, const Config& config) {
      const PeerCheck check = option_in<&TlsOptions::peer_check>(config);
      return print_choice(static_cast<std::size_t>(check), self.codec.syntax);
    }};

constexpr Codec kTlsPortCodec = {
    "n|auto",
    [](const Directive&, Codec::ArgList args, Config& config) {
      config.edit<TlsListenSettings>().port = is_keyword(args[0], "auto")
                                                  ? TlsListenSettings::kAnyPort
                                                  : read_integer(args[0], 0, 65535);
    },
    [](const Directive&, const Config& config) {
      const std::int64_t port = config.get<TlsListenSettings>().port;
      return port == TlsListenSettings::kAnyPort ? std::string("auto") : std::to_string(port);
    }};

// clang-format off
constexpr Directive kTlsRows[] = {
    {"tls-port", kTlsPortCodec, "The port for TLS. 0 is off, and auto picks a free one."},
    unlisted({"tls-test-certificates", flag<&TlsSettings::test_certificates>(),
              "Make a throw-away CA and certificates, and serve TLS with them.", Change::never}),
    {"tls-cert-file", text_option<&TlsOptions::cert_file>("path"), "The server's certificate and its chain."},
    {"tls-key-file", text_option<&TlsOptions::key_file>("path"), "The server's private key."},
    {.name = "tls-key-file-pass", .codec = text_option<&TlsOptions::key_password>("password"),
     .summary = "The password of that key.", .is_secret = true},
    {"tls-ca-cert-file", text_option<&TlsOptions::ca_file>("path"), "The authorities that sign clients' certificates."},
    {"tls-ca-cert-dir", text_option<&TlsOptions::ca_folder>("path"), "A folder of such authorities, after openssl rehash."},
    {"tls-auth-clients", kPeerCheckCodec, "Whether a client must show a certificate."},
    {"tls-auth-clients-user", choice<&TlsSettings::user_field>("CN|off"),
     "Log a client in as the user that its certificate names."},
    {"tls-client-cert-file", path<&TlsSettings::client_cert_file>(), "A certificate for the client's side of a connection."},
    {"tls-client-key-file", path<&TlsSettings::client_key_file>(), "That certificate's private key."},
    {"tls-protocols", text_option<&TlsOptions::protocols>("names"), "The versions of TLS. Empty is TLSv1.2 and TLSv1.3."},
    {"tls-ciphers", text_option<&TlsOptions::ciphers>("list"), "The ciphers up to TLS 1.2, in OpenSSL's syntax."},
    {"tls-ciphersuites", text_option<&TlsOptions::ciphersuites>("list"), "The cipher suites of TLS 1.3."},
    {"tls-prefer-server-ciphers", flag_option<&TlsOptions::prefer_server_ciphers>(), "Choose a cipher by the server's order."},
    {"tls-dh-params-file", text_option<&TlsOptions::dh_params_file>("path"), "Parameters for the DHE ciphers."},
    {"tls-session-caching", flag_option<&TlsOptions::session_caching>(), "Let clients resume TLS sessions."},
    {"tls-session-cache-size", number_option<&TlsOptions::session_cache_size, std::int64_t>("n"),
     "How many sessions are kept. 0 is no limit."},
    {"tls-session-cache-timeout", number_option<&TlsOptions::session_cache_timeout, std::chrono::seconds>("seconds"),
     "How long a session can be resumed."},
    unlisted({"tls-handshake-timeout", integer<&TlsListenSettings::handshake_timeout, 1, kInt32Max>("ms"),
              "Close a connection whose handshake takes longer than this."}),
};
// clang-format on

}  // namespace

void Tls::add_directives(DirectiveTable& table) { table.effective.push_back({"TLS", kTlsRows}); }

}  // namespace inlay::detail
