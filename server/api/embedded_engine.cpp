#include "server/api/embedded_engine.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <optional>
#include <utility>

#include "server/api/assembly.hpp"
#include "server/api/nodes.hpp"
#include "server/api/percent_encoding.hpp"
#include "server/config/config_loader.hpp"
#include "server/core/engine.hpp"
#include "server/features/persistence/settings.hpp"
#include "server/features/topology/layout.hpp"
#include "server/net/tls.hpp"

namespace inlay::detail {
namespace {

Config config_of(const Registry& registry, const Options& options,
                 std::optional<std::string>& notice) {
  Config config;
  config.listen = options.listen;
  config.port = options.port;
  config.unixsocket = options.unixsocket;
  config.dir = options.dir;

  ConfigLoader loader(registry.directives, config);
  loader.load_text("bind " + options.bind, "Options::bind");
  if (options.appendonly) {
    loader.load_text(*options.appendonly ? "appendonly yes" : "appendonly no",
                     "Options::appendonly");
  }
  std::string lines;
  for (const std::string& line : options.directives) lines.append(line).append("\n");
  loader.load_text(lines, "Options::directives");
  if (!config.dir.empty()) loader.add_folder_defaults();
  if (!config.get<PersistenceSettings>().backup_command.empty()) {
    throw ConfigError(
        "'backup-command' is for inlay-server, since an embedded server starts no program; use "
        "Options::on_daily_backup");
  }
  notice = loader.notice();
  return config;
}

}  // namespace

void check_options(const Options& options) {
  std::optional<std::string> notice;
  config_of(standard_registry(), options, notice);
}

std::shared_ptr<Engine> start_engine(const Registry& registry, Options options,
                                     std::shared_ptr<FileSystem> files) {
  std::optional<std::string> notice;
  Config config = config_of(registry, options, notice);
  Services services{.on_daily_backup = std::move(options.on_daily_backup),
                    .files = std::move(files)};
  if (options.log) {
    services.log = [log = std::move(options.log)](Verbosity level, std::string_view text) {
      log(static_cast<LogLevel>(level), text);
    };
  }
  std::shared_ptr<Engine> engine(
      start_nodes(registry, std::move(config), std::move(services)).release(), [](Engine* own) {
        if (!own->is_inherited()) delete own;
      });
  if (notice) engine->log(Verbosity::notice, *notice);
  return engine;
}

void close_engine(Engine& engine) try {
  if (const std::exception_ptr failure = engine.close()) std::rethrow_exception(failure);
} catch (const std::exception& cause) {
  throw SaveError(std::string("the data could not be saved: ") + cause.what());
}

std::uint16_t port_of(Engine& engine) {
  const CommandScope scope(engine);
  const Config& config = engine.config();
  return config.listen ? static_cast<std::uint16_t>(config.port) : 0;
}

std::string url_of(Engine& engine) {
  const CommandScope scope(engine);
  const Config& config = engine.config();
  if (config.listen && config.port != 0 && !config.bind.empty()) {
    return tcp_url(config.bind.front(), static_cast<std::uint16_t>(config.port));
  }
  const auto tls_port = static_cast<std::uint16_t>(config.get<TlsListenSettings>().port);
  if (tls_port != 0 && !config.bind.empty()) {
    return tcp_url(config.bind.front(), tls_port).insert(std::string_view("redis").size(), "s");
  }
  if (config.unixsocket.empty()) return {};
  std::error_code ignored;
  return unix_url(
      std::filesystem::absolute(std::filesystem::path(config.dir) / config.unixsocket, ignored)
          .string());
}

std::string tcp_url(std::string_view bind_address, std::uint16_t port) {
  const std::string_view host = local_host_for(bind_address);
  return host.find(':') == std::string_view::npos ? fmt::format("redis://{}:{}", host, port)
                                                  : fmt::format("redis://[{}]:{}", host, port);
}

std::string unix_url(std::string_view path) { return "unix://" + percent_encoded(path); }

}  // namespace inlay::detail
