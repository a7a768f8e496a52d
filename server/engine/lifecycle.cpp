// How a server starts and stops.

#include <utility>

#include "server/engine/blocking.hpp"
#include "server/engine/engine.hpp"
#include "server/engine/host.hpp"
#include "server/persistence/persistence.hpp"
#include "server/scripting/scripting.hpp"

namespace inlay::detail {

void Engine::start() {
  try {
    const Turn turn(*this);
    try {
      host_->listen();
      persistence().load();
    } catch (...) {
      stopped_ = true;
      throw;
    }
  } catch (...) {
    release();
    throw;
  }
}

std::exception_ptr Engine::close() noexcept {
  if (std::exchange(closed_, true)) return nullptr;
  while (true) {
    const Turn turn(*this);
    if (scripting().is_busy()) {
      // The AOF is closed first, so that the half that the script has done never reaches it.
      if (config_.appendonly) persistence().shut_down();
      scripting().abort();
      continue;
    }
    if (!stopped_) persistence().shut_down();
    stop();
    break;
  }
  release();
  return nullptr;
}

void Engine::release() noexcept {
  host_->join();
  persistence().close();
  const Turn turn(*this);
  keyspace_.for_each([](DbIndex, Database& database) { database.dismantle(SIZE_MAX); });
  keyspace_.reclaim_all();
}

void Engine::stop() noexcept {
  if (std::exchange(stopped_, true)) return;
  scripting().abort();
  host_->stop_listening();
  for (const auto& entry : sessions_) {
    Session& session = *entry.second;
    blocking().forget(session);
    session.closing = true;
    session.connection->wake();
  }
  try {
    if (services_.on_stopped) defer(services_.on_stopped);
  } catch (const std::bad_alloc&) {
    // The server has stopped all the same.
  }
}

}  // namespace inlay::detail
