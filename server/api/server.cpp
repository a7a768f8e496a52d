#include "inlay/server.hpp"

#include <utility>

#include "server/api/assembly.hpp"
#include "server/api/embedded_engine.hpp"
#include "server/api/local_client.hpp"
#include "server/core/engine.hpp"

namespace inlay {
namespace {

using detail::Engine;

std::shared_ptr<Engine> start(Options options) try {
  return detail::start_engine(detail::standard_registry(), std::move(options));
} catch (const std::exception& error) {
  throw StartError(error.what());
}

std::shared_ptr<Engine> checked(std::shared_ptr<Engine> engine) {
  if (!engine) throw UsageError("this server has been moved from");
  if (engine->is_inherited()) detail::throw_forked();
  return engine;
}

}  // namespace

std::string_view version() noexcept { return detail::inlay_version(); }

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

void Server::close() { detail::close_engine(*checked(engine_)); }

std::uint16_t Server::port() const { return detail::port_of(*checked(engine_)); }

std::string Server::url() const { return detail::url_of(*checked(engine_)); }

Client Server::connect() const { return detail::connect_locally(checked(engine_)); }

}  // namespace inlay
