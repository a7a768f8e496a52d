// How a server starts and stops.

#include <algorithm>
#include <utility>

#include "server/core/engine.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/log_output.hpp"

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
      if (group_ != nullptr) group_->engines.insert(group_->engines.begin(), this);
      // First, so that a server that a feature refuses to start has touched nothing.
      for (const auto& feature : features_) feature->open();
      add_log_file(config_, services_);
      if (is_first_node()) {
        for (Engine* node : nodes()) node->loop_->listen();
      }
      for (const auto& feature : features_) feature->start();
    } catch (...) {
      stopped_ = true;
      throw;
    }
  } catch (...) {
    join();
    throw;
  }
}

std::exception_ptr Engine::close() noexcept {
  if (const CommandScope scope(*this); std::exchange(closed_, true)) return nullptr;
  // A busy command ends on its own thread, whenever this one lets go of the lock.
  for (bool is_busy = true; is_busy;) {
    const CommandScope scope(*this);
    is_busy = admission_.is_busy();
    std::for_each(features_.rbegin(), features_.rend(), [](auto& f) { f->prepare_to_stop(); });
    if (!is_busy) stop();
  }
  return join();
}

std::exception_ptr Engine::join() noexcept {
  loop_->join();
  for (const auto& node : services_.other_nodes) node->close();
  std::exception_ptr failure;
  for (const auto& feature : features_) {
    if (std::exception_ptr own = feature->join()) failure = std::move(own);
  }
  const CommandScope scope(*this);
  if (group_ != nullptr) std::erase(group_->engines, this);
  keyspace_.for_each([](DbIndex, Database& database) { database.free_incrementally(SIZE_MAX); });
  keyspace_.reclaim_all();
  return failure;
}

void Engine::stop() noexcept {
  if (std::exchange(stopped_, true)) return;
  loop_->stop_listening();
  for (const auto& feature : features_) feature->stop();
  for (Engine* node : nodes()) node->stop();
  for (const auto& entry : sessions_) {
    Session& session = *entry.second;
    cancel_wait(session);
    session.closing = true;
    session.connection->wake();
  }
  try {
    if (services_.on_stopped) defer(services_.on_stopped);
  } catch (const std::bad_alloc&) {
    // The server has stopped all the same.
  }
  // The command may be another node's, whose scope runs only that node's callbacks.
  if (group_ != nullptr) loop_->wake();
}

}  // namespace inlay::detail
