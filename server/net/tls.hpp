#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "platform/tls.hpp"
#include "server/core/engine.hpp"

namespace inlay::detail {

class TemporaryFolder;

struct TlsListenSettings {
  static constexpr std::int64_t kAnyPort = -1;

  std::int64_t port = 0;  // Zero is off. Once listening, the one in use.
  Millis handshake_timeout{10'000};
};

// Any change to these, even to the same value, has the files read again.
struct TlsSettings {
  enum class UserField : std::uint8_t { common_name, off };

  TlsOptions options;
  UserField user_field = UserField::off;
  bool test_certificates = false;
  std::string client_cert_file;
  std::string client_key_file;
};

// Keeps a server's certificates loaded, as its settings say, for the listeners on `tls-port`. While
// that is off it loads nothing.
class Tls final : public Feature {
 public:
  // `Users` is the feature that logs clients in.
  template <class Users>
  Tls(Engine& engine, Users& users)
      : Tls(engine, LogIn([&users](Session& client, std::string_view name) {
              const auto* user = users.find(name);
              return user != nullptr && user->is_enabled() && users.become(client, name);
            })) {}
  ~Tls() override;
  static void add_directives(DirectiveTable& table);

  // Null while TLS is off.
  const std::shared_ptr<const TlsContext>& context() const { return context_; }
  // For a new client whose verified certificate has this common name.
  void identify(Session& client, std::string_view name);

  void apply_config() override;
  void info(InfoSection section, InfoReport& report) override;
  void reset_stats() noexcept override { denied_certificates_ = 0; }
  // Notes the port that the listeners have picked.
  void start() override { applied_port_ = engine_.settings<TlsListenSettings>().port; }
  void stop() noexcept override;

 private:
  using LogIn = std::function<bool(Session&, std::string_view)>;

  Tls(Engine& engine, LogIn&& log_in);
  void use_test_certificates();
  std::shared_ptr<const TlsContext> load() const;
  std::shared_ptr<const void> current_settings() const;

  LogIn log_in_;
  std::uint64_t denied_certificates_ = 0;
  std::unique_ptr<TemporaryFolder> test_folder_;
  std::shared_ptr<const TlsContext> context_;
  std::shared_ptr<const void> loaded_settings_;
  std::int64_t applied_port_ = 0;
};

}  // namespace inlay::detail
