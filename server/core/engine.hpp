#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "platform/home_process.hpp"
#include "server/config/config.hpp"
#include "server/core/admission.hpp"
#include "server/core/callbacks.hpp"
#include "server/core/clock.hpp"
#include "server/core/command_lock.hpp"
#include "server/core/connection.hpp"
#include "server/core/feature_list.hpp"
#include "server/core/journal.hpp"
#include "server/core/key_usage.hpp"
#include "server/core/session.hpp"
#include "server/core/stats.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

class CommandTable;
class Dispatcher;
class EventLoop;
class FileSystem;
class Keys;
struct Registry;

// What the nodes of a topology share. With one lock, a command on one node may use the others.
struct NodeGroup {
  CommandLock lock;
  Clock clock;
  std::vector<Engine*> engines;  // The newest is first.
};

// What a server takes from its surroundings. Each may be left empty. The callbacks run outside the
// command lock, one at a time.
struct Services {
  std::function<void(Verbosity, std::string_view)> log;
  std::function<void(const std::string& path)> on_daily_backup;
  std::function<void()> on_stopped;
  std::shared_ptr<FileSystem> files;     // The real one, if empty.
  std::optional<PreciseTime> frozen_at;  // Starts the clock frozen there.
  std::shared_ptr<NodeGroup> group;      // For a node of a topology.
  // For the first node, which is made last: the others. They listen and are closed along with it.
  std::vector<std::shared_ptr<Engine>> other_nodes;
};

// The core of one server: its data, settings, clock, timers and sessions. It owns the features, and
// knows them only by their hooks. Used inside a CommandScope, except where stated.
class Engine {
 public:
  // Loads the data and starts listening, or throws an error that names the cause. `registry` must
  // outlive it.
  Engine(const Registry& registry, Config config, Services services);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  // Without the command lock: does what SHUTDOWN does, if that has not been done, though it cannot
  // refuse. Then joins every thread and frees the data. The rest stays for clients that outlive the
  // server. Returns the reason if the data could not be saved.
  std::exception_ptr close() noexcept;
  // Stops serving, for good: sessions are closed and `on_stopped` is called. It saves nothing.
  // The nodes of a topology stop together.
  void stop() noexcept;
  bool is_stopped() const { return stopped_; }
  // Without the command lock. In a forked child nothing else may be called, not even the
  // destructor.
  bool is_inherited() const { return home_.is_forked(); }

  // For transports.
  void attach(Session& session, Connection& connection);
  void detach(Session& session) noexcept;
  // Runs or queues one command, whose arguments are not empty; or leaves the session waiting.
  void execute(Session& session, Args args) noexcept;
  // For a waiting client that has gone. True if its command has run all the same, so that the
  // transport goes on to the next; otherwise the session is closing.
  bool hang_up(Session& session) noexcept;

  const std::map<SessionId, Session*>& sessions() const { return sessions_; }
  // The sessions, less those that `close_session` has closed.
  std::size_t client_count() const { return client_count_; }
  // Drops it. A plain socket has ended on return, so a client's pool will not reuse it. During its
  // own command, the reply is still sent.
  void close_session(Session& session) noexcept;
  // Gives up what RESET gives up.
  void release_session(Session& session) noexcept;

  // Does what is due. It forgets all alarms first, so each feature that has more to do asks again.
  void tick() noexcept;
  void wake_at(PreciseTime when) noexcept;  // On the server's clock.
  void wake_at(RealTime when) noexcept;
  void wake_soon() noexcept { wake_at(RealTime()); }
  // After the clock was moved: returns once everything that is due has happened.
  void settle();
  // Changes the settings, all of them or none. Throws an error that names the cause.
  void reconfigure(Config config);
  void reset_stats();

  // For a command that has made the server busy: lets the others in, to be told so.
  void yield_while_busy() noexcept;

  // From any thread, with or without the command lock. Control characters are escaped. While too
  // many lines wait for the host's callback, further ones are only counted.
  void log(Verbosity level, std::string_view text) noexcept;
  // Under the command lock; `callback` then runs outside it.
  void defer(std::function<void()> callback) { callbacks_.add(std::move(callback)); }

  // Changes since the start. It only rises.
  std::uint64_t dirty() const { return dirty_; }
  void add_dirty(std::uint64_t changes) { dirty_ += changes; }

  // For a condition variable to wait on, within a CommandScope.
  CommandLock& lock() { return lock_; }
  Config& config() { return config_; }
  template <class Settings>
  const Settings& settings() const {
    return config_.get<Settings>();
  }
  const Services& services() const { return services_; }
  Clock& clock() { return clock_; }
  Random& random() { return random_; }
  Heap& heap() { return heap_; }
  Keyspace& keyspace() { return keyspace_; }
  Stats& stats() { return stats_; }
  const std::string& run_id() const { return run_id_; }
  UnixTime started() const { return started_; }

  // What it reports as its version of Redis.
  std::string_view redis_version() const;
  // As clients see them. Stored effects are looked up in the registry's table, which has them all.
  const CommandTable& commands() const { return commands_; }
  const Registry& registry() const { return registry_; }
  ValueTypes types() const;
  FeatureList& features() { return features_; }
  Journals& journals() { return journals_; }
  Admission& admission() { return admission_; }
  Dispatcher& dispatcher() { return *dispatcher_; }
  Keys& keys() { return *keys_; }
  KeyUsage& key_usage() { return key_usage_; }
  EventLoop& loop() { return *loop_; }
  // The nodes of its topology, itself included; or itself alone.
  std::span<Engine* const> nodes() const;
  bool is_first_node() const { return group_ == nullptr || !services_.other_nodes.empty(); }
  // The one of them that listens at this address, if any.
  Engine* find_node(std::string_view host, std::int64_t port) const;

  // The size of an empty server. With the data, it is what `maxmemory` is compared with.
  std::size_t startup_memory() const {
    return sizeof(Engine) + keyspace_.database_count() * sizeof(Database);
  }
  std::size_t used_memory() const { return heap_.used() + startup_memory(); }
  // When the data was last at its largest.
  UnixTime peak_time() const { return peak_time_; }
  bool is_over_maxmemory() const {
    return config_.maxmemory != 0 && used_memory() > static_cast<std::size_t>(config_.maxmemory);
  }

 private:
  friend class CommandScope;

  void apply_config(const Config& previous);
  void cancel_wait(Session& session) noexcept;
  void start();
  void enter() noexcept;
  void leave() noexcept;
  [[gnu::noinline]] void set_alarms() noexcept;
  void set_alarm() noexcept;
  void run_due();
  std::exception_ptr join() noexcept;

  Engine* const self_ = this;
  NodeGroup* const group_;
  CommandLock own_lock_;
  CommandLock& lock_ = group_ != nullptr ? group_->lock : own_lock_;
  HomeProcess home_;
  const Registry& registry_;
  std::unique_ptr<const CommandTable> own_commands_;
  const CommandTable& commands_;
  Journals journals_;
  Admission admission_{journals_};
  Config config_;
  Services services_;
  Callbacks callbacks_;
  std::atomic<Verbosity> log_level_;
  std::atomic<std::int64_t> log_lines_waiting_ = 0;
  std::atomic<std::size_t> log_lines_dropped_ = 0;
  Clock own_clock_;
  Clock& clock_ = group_ != nullptr ? group_->clock : own_clock_;
  Random random_;
  KeyUsage key_usage_{config_, clock_, random_};
  Heap heap_;
  Keyspace keyspace_;
  Stats stats_;
  std::uint64_t dirty_ = 0;
  std::map<SessionId, Session*> sessions_;
  std::size_t client_count_ = 0;
  std::int64_t last_session_id_ = 0;
  std::string run_id_;
  std::string redis_version_;  // A copy, since views of it outlive a change of the settings.
  UnixTime started_;
  UnixTime peak_time_;
  std::size_t timed_peak_ = 0;
  bool stopped_ = false;
  bool closed_ = false;

  // The earliest requests since the last tick.
  PreciseTime next_due_ = PreciseTime::max();
  UnixTime timer_asked_for_ = UnixTime::max();
  RealTime next_alarm_ = RealTime::max();
  bool alarm_moved_ = false;
  std::optional<RealTime> trim_due_;  // When the heap's spare pages go back to the system.

  std::unique_ptr<EventLoop> loop_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::unique_ptr<Keys> keys_;
  FeatureList features_;
};

// Holds the command lock for a batch of commands. At its end the alarms that the batch asked for
// are set and, outside the command lock, the host's callbacks run.
class CommandScope {
 public:
  explicit CommandScope(Engine& engine) noexcept : engine_(engine) { engine.enter(); }
  CommandScope(const CommandScope&) = delete;
  CommandScope& operator=(const CommandScope&) = delete;
  ~CommandScope() { engine_.leave(); }

 private:
  Engine& engine_;
};

// The project's own version.
std::string_view inlay_version();
constexpr std::string_view kRedisVersion = "8.8.0";

}  // namespace inlay::detail
