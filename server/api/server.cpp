#include "inlay/server.hpp"

#include <utility>

#include "server/api/assembly.hpp"
#include "server/api/local_client.hpp"
#include "server/config/config_loader.hpp"
#include "server/core/engine.hpp"
#include "server/features/persistence/settings.hpp"

namespace inlay {
namespace {

using detail::CommandScope;
using detail::Engine;

detail::Config config_of(const Options& options, std::optional<std::string>& notice) {
  detail::Config config;
  config.listen = options.listen;
  config.port = options.port;
  config.unixsocket = options.unixsocket;
  config.dir = options.dir;

  detail::ConfigLoader loader(detail::standard_registry().directives, config);
  loader.load_text("bind " + options.bind, "Options::bind");
  if (options.appendonly) {
    loader.load_text(*options.appendonly ? "appendonly yes" : "appendonly no",
                     "Options::appendonly");
  }
  std::string lines;
  for (const std::string& line : options.directives) lines.append(line).append("\n");
  loader.load_text(lines, "Options::directives");
  if (!config.dir.empty()) loader.add_folder_defaults();
  if (!config.get<detail::PersistenceSettings>().backup_command.empty()) {
    throw detail::ConfigError(
        "'backup-command' is for inlay-server, since an embedded server starts no program; use "
        "Options::on_daily_backup");
  }
  notice = loader.notice();
  return config;
}

std::shared_ptr<Engine> start(Options options) try {
  std::optional<std::string> notice;
  detail::Config config = config_of(options, notice);
  detail::Services services{.on_daily_backup = std::move(options.on_daily_backup)};
  if (options.log) {
    services.log = [log = std::move(options.log)](detail::Verbosity level, std::string_view text) {
      log(static_cast<LogLevel>(level), text);
    };
  }
  std::shared_ptr<Engine> engine(
      new Engine(detail::standard_registry(), std::move(config), std::move(services)),
      [](Engine* own) {
        if (!own->is_inherited()) delete own;
      });
  if (notice) engine->log(detail::Verbosity::notice, *notice);
  return engine;
} catch (const std::exception& error) {
  throw StartError(error.what());
}

std::shared_ptr<Engine> checked(std::shared_ptr<Engine> engine) {
  if (!engine) throw UsageError("this server has been moved from");
  if (engine->is_inherited()) detail::throw_forked();
  return engine;
}

}  // namespace

Server::Server() : Server(Options{}) {}
Server::Server(Options options) : engine_(start(std::move(options))) {}
Server::Server(Server&& other) noexcept = default;

Server& Server::operator=(Server&& other) noexcept {
  if (this == &other) return *this;
  if (engine_ && !engine_->is_inherited()) engine_->close();
  engine_ = std::move(other.engine_);
  return *this;
}

Server::~Server() {
  if (engine_ && !engine_->is_inherited()) engine_->close();
}

void Server::close() try {
  if (const std::exception_ptr failure = checked(engine_)->close()) std::rethrow_exception(failure);
} catch (const UsageError&) {
  throw;
} catch (const std::exception& cause) {
  throw SaveError(std::string("the data could not be saved: ") + cause.what());
}

std::uint16_t Server::port() const {
  const CommandScope scope(*checked(engine_));
  const detail::Config& config = engine_->config();
  return config.listen ? static_cast<std::uint16_t>(config.port) : 0;
}

Client Server::connect() const { return detail::connect_locally(checked(engine_)); }

}  // namespace inlay
