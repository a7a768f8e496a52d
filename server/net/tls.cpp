#include "server/net/tls.hpp"

#include <fstream>
#include <stdexcept>
#include <utility>

#include "platform/temporary_folder.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/info_report.hpp"

namespace inlay::detail {

Tls::Tls(Engine& engine, LogIn&& log_in) : Feature(engine), log_in_(std::move(log_in)) {
  if (engine.settings<TlsSettings>().test_certificates) use_test_certificates();
  applied_port_ = engine.settings<TlsListenSettings>().port;
  if (applied_port_ == 0) return;
  context_ = load();
  loaded_settings_ = current_settings();
}

Tls::~Tls() = default;

void Tls::stop() noexcept { test_folder_.reset(); }

void Tls::use_test_certificates() {
  const TestCertificates made = make_test_certificates();
  test_folder_ = std::make_unique<TemporaryFolder>("inlay-tls-");
  const auto save = [&](const char* name, const std::string& text) {
    const std::string path = test_folder_->path() / name;
    if (!(std::ofstream(path) << text << std::flush)) throw TlsError("cannot write " + path);
    return path;
  };
  auto& settings = engine_.config().edit<TlsSettings>();
  settings.options.ca_file = save("ca.crt", made.ca);
  settings.options.cert_file = save("server.crt", made.server_cert);
  settings.options.key_file = save("server.key", made.server_key);
  settings.client_cert_file = save("client.crt", made.client_cert);
  settings.client_key_file = save("client.key", made.client_key);
  std::int64_t& port = engine_.config().edit<TlsListenSettings>().port;
  if (port == 0) port = TlsListenSettings::kAnyPort;
}

std::shared_ptr<const TlsContext> Tls::load() const {
  TlsOptions options = engine_.settings<TlsSettings>().options;
  if (options.cert_file.empty() || options.key_file.empty()) {
    throw TlsError("tls-port needs tls-cert-file and tls-key-file, or tls-test-certificates yes");
  }
  if (options.peer_check != PeerCheck::none && options.ca_file.empty() &&
      options.ca_folder.empty()) {
    throw TlsError("tls-port needs tls-ca-cert-file or tls-ca-cert-dir, or tls-auth-clients no");
  }
  for (std::string* path : {&options.cert_file, &options.key_file, &options.ca_file,
                            &options.ca_folder, &options.dh_params_file}) {
    if (!path->empty()) *path = std::filesystem::path(engine_.config().dir) / *path;
  }
  return make_tls_context(TlsRole::server, options);
}

// Each change makes a new struct, so its address tells whether there has been one.
std::shared_ptr<const void> Tls::current_settings() const {
  const auto& all = engine_.config().own_settings;
  const auto found = all.find(&kTypeTag<TlsSettings>);
  return found != all.end() ? found->second : nullptr;
}

void Tls::apply_config() {
  const std::int64_t port = engine_.settings<TlsListenSettings>().port;
  std::shared_ptr<const TlsContext> context = port != 0 ? context_ : nullptr;
  try {
    if (port != 0 && (!context || loaded_settings_ != current_settings())) context = load();
    if (port != applied_port_ || port == TlsListenSettings::kAnyPort) engine_.loop().listen();
  } catch (const TlsError& error) {
    engine_.log(Verbosity::warning, error.what());
    throw std::runtime_error("Unable to update TLS configuration. Check server logs.");
  } catch (const ListenError& error) {
    engine_.log(Verbosity::warning, error.what());
    throw std::runtime_error("Unable to listen on this port. Check server logs.");
  }
  context_ = std::move(context);
  loaded_settings_ = current_settings();
  start();
}

void Tls::identify(Session& client, std::string_view name) {
  if (engine_.settings<TlsSettings>().user_field == TlsSettings::UserField::off) return;
  if (!name.empty() && !log_in_(client, name)) ++denied_certificates_;
}

void Tls::info(InfoSection section, InfoReport& report) {
  if (section == InfoSection::stats) report.add("acl_access_denied_tls_cert", denied_certificates_);
}

}  // namespace inlay::detail
