#include "server/core/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "platform/process.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/keys.hpp"
#include "server/core/registry.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kMostLogLinesWaiting = 10'000;

Services with_defaults(Services services) {
  if (!services.files) services.files = real_file_system();
  return services;
}

std::string escape_controls(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    byte < 0x20 || byte == 0x7f ? line += fmt::format("\\x{:02x}", byte) : line += c;
  }
  return line;
}

}  // namespace

Feature::Feature(Engine& engine) : engine_(engine), index_(engine.features().size()) {}

void Feature::subscribe(Hook hook, bool wanted) noexcept {
  engine_.features().subscribers(hook).set(index_, wanted);
}

ValueTypes Engine::types() const { return registry_.types; }

std::string_view Engine::redis_version() const {
  return redis_version_.empty() ? kRedisVersion : redis_version_;
}

Engine::Engine(const Registry& registry, Config config, Services services)
    : group_(services.group.get()),
      registry_(registry),
      own_commands_(registry.own_commands(config)),
      commands_(own_commands_ ? *own_commands_ : registry.commands),
      config_(std::move(config)),
      services_(with_defaults(std::move(services))),
      log_level_(config_.loglevel),
      random_(system_entropy()),
      heap_(system_entropy()),
      keyspace_(heap_, static_cast<std::size_t>(config_.databases)),
      run_id_(fmt::format("{:016x}{:016x}{:08x}", random_.next(), random_.next(),
                          random_.next() >> 32)),
      redis_version_(config_.redis_version),
      loop_(registry.make_event_loop(*this)),
      dispatcher_(std::make_unique<Dispatcher>(*this)),
      keys_(std::make_unique<Keys>(*this)) {
  std::unique_lock guard(lock_);
  clock_.refresh();
  if (services_.frozen_at) {
    clock_.freeze();
    clock_.set(*services_.frozen_at);
  }
  started_ = peak_time_ = clock_.now();
  for (const auto add_feature : registry.features) add_feature(*this);
  guard.unlock();
  start();
}

Engine::~Engine() { close(); }

std::span<Engine* const> Engine::nodes() const {
  if (group_ != nullptr) return group_->engines;
  return {&self_, 1};
}

Engine* Engine::find_node(std::string_view host, std::int64_t port) const {
  const auto is_host = [host](std::string_view bound) {
    if (bound.starts_with('-')) bound.remove_prefix(1);
    const bool is_loopback = host == "127.0.0.1" || host == "::1" || host == "localhost";
    return bound == host || (is_loopback && (bound == "127.0.0.1" || bound == "*" ||
                                             bound == "0.0.0.0" || bound.starts_with("::")));
  };
  for (Engine* node : nodes()) {
    const Config& config = node->config_;
    if (config.listen && config.port == port && std::ranges::any_of(config.bind, is_host)) {
      return node;
    }
  }
  return nullptr;
}

void Engine::attach(Session& session, Connection& connection) {
  session.connection = &connection;
  session.id = SessionId{++last_session_id_};
  session.created = session.last_active = clock_.roughly();
  session.closing = stopped_;
  sessions_.emplace(session.id, &session);
  session.is_counted = true;
  ++client_count_;
  ++stats_.connections_received;
  for (const auto& feature : features_) feature->attach(session);
}

void Engine::detach(Session& session) noexcept {
  for (const auto& feature : features_) feature->detach(session);
  session.closing = true;
  release_session(session);
  sessions_.erase(session.id);
  client_count_ -= std::exchange(session.is_counted, false);
}

void Engine::release_session(Session& session) noexcept {
  for (const auto& feature : features_) {
    if (feature->release(session) && session.closing) session.lost_state = true;
  }
}

void Engine::close_session(Session& session) noexcept {
  client_count_ -= std::exchange(session.is_counted, false);
  if (std::exchange(session.closing, true) || &session == dispatcher_->current()) return;
  session.drop_output = true;
  cancel_wait(session);
  session.connection->cut_off();
  session.connection->wake();
}

bool Engine::hang_up(Session& session) noexcept {
  for (const auto& feature : features_) {
    if (feature->run_held_command(session)) return true;
  }
  cancel_wait(session);
  session.closing = true;
  return false;
}

void Engine::cancel_wait(Session& session) noexcept {
  for (const auto& feature : features_) feature->cancel_wait(session);
}

void Engine::execute(Session& session, Args args) noexcept {
  const std::uint64_t given = keyspace_.deadlines_given();
  dispatcher_->dispatch(session, args, Attempt::first);
  if (keyspace_.deadlines_given() != given) keys_->keep_pace(keyspace_.deadlines_given() - given);
}

void Engine::reconfigure(Config config) {
  std::swap(config_, config);
  try {
    apply_config(config);
  } catch (...) {
    std::swap(config_, config);
    apply_config(config);
    throw;
  }
  if (config_.timeout != config.timeout) loop_->wake();
}

void Engine::apply_config(const Config& previous) {
  log_level_ = config_.loglevel;
  dispatcher_->follow_config();
  if (config_.listen != previous.listen || config_.port != previous.port ||
      config_.bind != previous.bind) {
    loop_->listen();
  }
  std::for_each(features_.rbegin(), features_.rend(), [](auto& f) { f->apply_config(); });
}

void Engine::reset_stats() {
  stats_.reset();
  keyspace_.reset_reclaimed();
  for (const auto& feature : features_) feature->reset_stats();
}

void Engine::enter() noexcept {
  lock_.lock();
  clock_.refresh();
}

void Engine::leave() noexcept {
  if (std::exchange(timed_peak_, heap_.peak()) != heap_.peak()) peak_time_ = clock_.roughly();
  if (alarm_moved_ || keyspace_.earliest_timer() < timer_asked_for_ ||
      keyspace_.may_have_garbage() || heap_.has_surplus() || heap_.has_spare_pages() ||
      group_ != nullptr) [[unlikely]] {
    set_alarms();
  }
  lock_.unlock();
  callbacks_.run();
}

void Engine::yield_while_busy() noexcept {
  Session* const current = dispatcher().exchange_current(nullptr);
  const Clock clock = clock_;
  lock_.unlock();
  loop_->poll_while_busy();
  lock_.lock();
  clock_ = clock;
  dispatcher().exchange_current(current);
}

void Engine::log(Verbosity level, std::string_view text) noexcept {
  if (!services_.log || level < log_level_.load(std::memory_order_relaxed)) return;
  try {
    // Whoever logs may hold the command lock, and so cannot wait for a slow callback.
    if (log_lines_waiting_ >= kMostLogLinesWaiting) {
      ++log_lines_dropped_;
      return;
    }
    callbacks_.add([this, level, line = escape_controls(text)] {
      const bool is_last = --log_lines_waiting_ <= 0;
      services_.log(level, line);
      if (const std::size_t dropped = is_last ? log_lines_dropped_.exchange(0) : 0; dropped > 0) {
        services_.log(Verbosity::warning,
                      fmt::format("{} lines were dropped, because the log fell behind", dropped));
      }
    });
    ++log_lines_waiting_;
    // The caller may be a thread that never takes the command lock.
    loop_->wake();
  } catch (const std::bad_alloc&) {
    // The line is lost.
  }
}

}  // namespace inlay::detail
