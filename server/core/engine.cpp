#include "server/core/engine.hpp"

#include <fmt/core.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "server/core/dispatcher.hpp"
#include "server/core/event_loop.hpp"
#include "server/core/keys.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/blocking/pause.hpp"
#include "server/features/eviction/eviction.hpp"
#include "server/features/monitoring/monitoring.hpp"
#include "server/features/monitoring/slowlog.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/pubsub/pubsub.hpp"
#include "server/features/scripting/scripting.hpp"
#include "server/features/test_controls/test_controller.hpp"
#include "server/features/tracking/tracking.hpp"
#include "server/features/transactions/transactions.hpp"
#include "server/net/reactor_loop.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {
namespace {

// Each keeps a slice of background work well under a millisecond.
constexpr std::size_t kExpiriesPerTick = 500;
constexpr std::size_t kReclaimsPerTick = 2000;
constexpr std::size_t kBytesGivenBackPerTick = std::size_t{2} << 20;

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

std::uint64_t fresh_seed() {
  std::uint64_t seed = 0;
  if (::getentropy(&seed, sizeof(seed)) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot get a random seed");
  }
  return seed;
}

// While these are being constructed, none may use another.
struct Engine::Parts {
  Engine& engine;
  Dispatcher dispatcher{engine};
  Keys keys{engine};
  Blocking blocking{engine};
  Watches watches{engine};
  PubSub pubsub{engine};
  Tracking tracking{engine};
  Monitors monitors{engine};
  SlowLog slowlog{engine};
  Pause pause{engine};
  Eviction eviction{engine};
  AccessControl access{engine};
  Scripting scripting{engine};
  TestController test_controller{engine};
  Persistence persistence{engine};
};

Engine::Engine(Config config, Services services)
    : config_(std::move(config)),
      services_(with_defaults(std::move(services))),
      log_level_(config_.loglevel),
      random_(fresh_seed()),
      heap_(fresh_seed()),
      keyspace_(heap_, static_cast<std::size_t>(config_.databases)),
      run_id_(fmt::format("{:016x}{:016x}{:08x}", random_.next(), random_.next(),
                          random_.next() >> 32)),
      loop_(make_event_loop(*this)) {
  clock_.refresh();
  if (services_.frozen_at) {
    clock_.freeze();
    clock_.set(*services_.frozen_at);
  }
  started_ = clock_.now();
  parts_.reset(new Parts{*this});  // NOLINT(modernize-make-unique): an aggregate
  start();
}

Engine::~Engine() { close(); }

void Engine::attach(Session& session, Connection& connection) {
  session.connection = &connection;
  session.id = SessionId{++last_session_id_};
  session.created = session.last_active = clock_.roughly();
  session.closing = stopped_ || test_controller().is_in_outage();
  access().attach(session);
  sessions_.emplace(session.id, &session);
  ++stats_.connections_received;
}

void Engine::detach(Session& session) noexcept {
  blocking().forget(session);
  pause().forget(session);
  test_controller().forget(session);
  release_session(session);
  sessions_.erase(session.id);
}

void Engine::release_session(Session& session) noexcept {
  session.transaction = {};
  watches().forget(session);
  pubsub().forget(session);
  tracking().forget(session);
  monitors().forget(session);
}

void Engine::close_session(Session& session) noexcept {
  if (std::exchange(session.closing, true) || &session == dispatcher().current()) return;
  session.drop_output = true;
  blocking().forget(session);
  session.connection->wake();
}

void Engine::execute(Session& session, Args args) noexcept {
  const std::uint64_t given = keyspace_.deadlines_given();
  dispatcher().execute(session, args);
  if (keyspace_.deadlines_given() != given) keys().keep_pace(keyspace_.deadlines_given() - given);
}

bool Engine::commit() noexcept { return persistence().commit(); }

void Engine::apply_config(const Config& previous) {
  log_level_ = config_.loglevel;
  if (config_.listen != previous.listen || config_.port != previous.port ||
      config_.bind != previous.bind) {
    loop_->listen();
  }
  persistence().apply_config(previous);
  // Last of all that can fail, since the passwords that it replaces cannot be put back.
  access().apply_config();
  eviction().apply_config(previous);
}

void Engine::enter() noexcept {
  lock_.lock();
  clock_.refresh();
}

void Engine::leave() noexcept {
  if (alarm_moved_ || keyspace_.earliest_timer() < timer_asked_for_ ||
      keyspace_.may_have_garbage() || heap_.has_surplus()) [[unlikely]] {
    set_alarm();
  }
  lock_.unlock();
  callbacks_.run();
}

void Engine::wake_at(PreciseTime when) noexcept {
  if (when >= next_due_) return;
  next_due_ = when;
  // The real clock is asked again each day, which also keeps the arithmetic in range.
  const Micros delay = std::min<Micros>(when - clock_.precise(), std::chrono::days(1));
  if (delay <= Micros(0)) {
    wake_soon();
  } else if (!clock_.is_frozen()) {
    wake_at(std::chrono::steady_clock::now() + delay);
  }
}

void Engine::wake_at(RealTime when) noexcept {
  if (when >= next_alarm_) return;
  next_alarm_ = when;
  alarm_moved_ = true;
}

void Engine::set_alarm() noexcept {
  if (stopped_) return;
  // A busy script's ticks do nothing, so they are not asked for until it ends.
  if (scripting().is_busy()) return;
  if (keyspace_.earliest_timer() < timer_asked_for_ && !pause().active()) {
    timer_asked_for_ = keyspace_.earliest_timer();
    clock_.refresh();
    const UnixTime due =
        std::clamp(timer_asked_for_, clock_.now() - Millis(1), clock_.now() + std::chrono::days(1));
    wake_at(PreciseTime(due + Millis(clock_.is_frozen() ? 0 : 1)));
  }
  if (keyspace_.pending_reclaims() > 0 || heap_.has_surplus()) wake_soon();
  if (std::exchange(alarm_moved_, false)) loop_->set_alarm(next_alarm_);
}

void Engine::tick() noexcept {
  next_due_ = PreciseTime::max();
  timer_asked_for_ = UnixTime::max();
  next_alarm_ = RealTime::max();
  alarm_moved_ = false;
  if (stopped_) return;
  if (scripting().is_busy()) return wake_soon();
  try {
    run_due();
  } catch (const std::exception& error) {
    log(Verbosity::warning, error.what());
    wake_at(std::chrono::steady_clock::now() + Millis(100));
  }
  // A failure is the persistence's to report; no reply depends on this one.
  static_cast<void>(commit());
}

void Engine::run_due() {
  pause().tick();
  test_controller().tick();
  keys().expire_due(kExpiriesPerTick);
  eviction().tick();
  persistence().end_unit();
  tracking().command_finished(nullptr);
  blocking().serve();
  blocking().tick();
  keyspace_.reclaim(kReclaimsPerTick);
  heap_.give_back(kBytesGivenBackPerTick);
  persistence().tick();
}

void Engine::settle() {
  Session* const current = dispatcher().exchange_current(nullptr);
  do {
    tick();
  } while (!stopped_ && !pause().active() && keyspace_.earliest_timer() <= clock_.now());
  persistence().settle();
  dispatcher().exchange_current(current);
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
    // The caller may be a thread that never takes a turn.
    loop_->wake();
  } catch (const std::bad_alloc&) {
    // The line is lost.
  }
}

AccessControl& Engine::access() { return parts_->access; }
Blocking& Engine::blocking() { return parts_->blocking; }
Dispatcher& Engine::dispatcher() { return parts_->dispatcher; }
Eviction& Engine::eviction() { return parts_->eviction; }
Keys& Engine::keys() { return parts_->keys; }
Monitors& Engine::monitors() { return parts_->monitors; }
Pause& Engine::pause() { return parts_->pause; }
Persistence& Engine::persistence() { return parts_->persistence; }
PubSub& Engine::pubsub() { return parts_->pubsub; }
Scripting& Engine::scripting() { return parts_->scripting; }
SlowLog& Engine::slowlog() { return parts_->slowlog; }
TestController& Engine::test_controller() { return parts_->test_controller; }
Tracking& Engine::tracking() { return parts_->tracking; }
Watches& Engine::watches() { return parts_->watches; }

}  // namespace inlay::detail
