// How a server starts and stops.

#include <utility>

#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/log_output.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/scripting/scripting.hpp"

namespace inlay::detail {
namespace {

void add_log_file(const Config& config, Services& services) {
  if (config.logfile.empty()) return;
  services.log = [file = LogFile(config), next = services.log](Verbosity level,
                                                               std::string_view text) {
    file.write(level, text);
    if (next) next(level, text);
  };
}

}  // namespace

void Engine::start() {
  try {
    const CommandScope scope(*this);
    try {
      // First, so that a server that loses the race for the folder has touched nothing.
      persistence().claim();
      add_log_file(config_, services_);
      loop_->listen();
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
  if (const CommandScope scope(*this); std::exchange(closed_, true)) return nullptr;
  while (true) {
    const CommandScope scope(*this);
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
  return persistence().shutdown_failure();
}

void Engine::release() noexcept {
  loop_->join();
  persistence().close();
  const CommandScope scope(*this);
  keyspace_.for_each([](DbIndex, Database& database) { database.free_incrementally(SIZE_MAX); });
  keyspace_.reclaim_all();
}

void Engine::stop() noexcept {
  if (std::exchange(stopped_, true)) return;
  scripting().abort();
  loop_->stop_listening();
  // Only now, so that the folder's next owner finds the port and the Unix socket free.
  persistence().release();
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
