#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/config/release.hpp"
#include "storage/keyspace/collection.hpp"

namespace inlay::detail {

enum class EvictionPolicy : std::uint8_t {
  volatile_lru,
  volatile_lfu,
  volatile_random,
  volatile_ttl,
  volatile_lrm,
  allkeys_lru,
  allkeys_lfu,
  allkeys_random,
  allkeys_lrm,
  noeviction,
};

enum class Verbosity : std::uint8_t { debug, verbose, notice, warning, nothing };

struct EventMask {
  std::uint32_t bits = 0;
  constexpr bool has(EventClass kind) const {
    return (bits & static_cast<std::uint32_t>(kind)) != 0;
  }
};

struct OutputLimit {
  std::int64_t hard_bytes = 0;
  std::int64_t soft_bytes = 0;
  std::chrono::seconds soft_time{0};
};

// A size in bytes, or as a share of `maxmemory`.
struct MemoryShare {
  std::int64_t amount = 0;
  bool is_percent = false;
};

// Which clients may do something.
enum class Audience : std::uint8_t { nobody, everybody, local };

// The service manager that is told when the server is ready.
enum class Supervisor : std::uint8_t { none, upstart, systemd, automatic };

struct CommandRename {
  std::string from;
  std::string to;  // Empty: no client can call it.
};

enum class ServerMode : std::uint8_t { standalone, cluster, sentinel };

// As INFO and HELLO give it.
constexpr std::string_view mode_name(ServerMode mode) {
  if (mode == ServerMode::standalone) return "standalone";
  return mode == ServerMode::cluster ? "cluster" : "sentinel";
}

// The options of SHUTDOWN.
struct ShutdownFlags {
  bool save = false;
  bool nosave = false;
  bool now = false;
  bool force = false;
};

// Its address stands for the type.
template <class T>
inline constexpr char kTypeTag = 0;

// A server's settings, as plain values that the rest of the server reads. The defaults are those of
// an embedded server: a free port and no files. Read and changed under the command lock.
struct Config {
  // A feature's own settings: a struct of plain values, with its defaults. The reference is valid
  // until the next change.
  template <class Settings>
  const Settings& get() const {
    // Never destroyed, so that a server with static storage can outlive it safely.
    static const Settings* const defaults = new Settings;
    const auto found = own_settings.find(&kTypeTag<Settings>);
    return found != own_settings.end() ? *static_cast<const Settings*>(found->second.get())
                                       : *defaults;
  }
  // Copies of a Config share these structs, so a change makes a new one.
  template <class Settings>
  Settings& edit() {
    const auto copy = std::make_shared<Settings>(get<Settings>());
    own_settings[&kTypeTag<Settings>] = copy;
    return *copy;
  }

  // Network.
  bool listen = true;     // Off: no TCP port, whatever `port` says.
  std::int64_t port = 0;  // Zero asks for a free one; once listening, the one in use.
  std::vector<std::string> bind = {"127.0.0.1"};
  std::string unixsocket;
  std::int64_t unixsocketperm = 0;
  std::int64_t tcp_backlog = 511;
  std::chrono::seconds tcp_keepalive{300};
  std::chrono::seconds timeout{0};

  // Limits.
  std::int64_t databases = 16;
  std::int64_t maxclients = 10000;
  std::int64_t proto_max_bulk_len = 512 << 20;
  std::int64_t proto_max_args = 64 << 20;
  std::int64_t proto_max_inline_len = 64 << 10;
  std::int64_t client_query_buffer_limit = 1 << 30;
  std::int64_t max_reply_size = 1 << 30;
  MemoryShare maxmemory_clients;
  OutputLimit normal_output_limit;
  OutputLimit replica_output_limit{256 << 20, 64 << 20, std::chrono::seconds(60)};
  OutputLimit pubsub_output_limit{32 << 20, 8 << 20, std::chrono::seconds(60)};

  // Memory.
  std::int64_t maxmemory = 0;
  EvictionPolicy maxmemory_policy = EvictionPolicy::noeviction;
  std::int64_t lfu_log_factor = 10;
  std::int64_t lfu_decay_time = 1;
  PackLimits pack;

  // Observation.
  EventMask notify_keyspace_events;
  std::chrono::microseconds slowlog_log_slower_than{10000};
  std::chrono::milliseconds latency_monitor_threshold{0};
  bool latency_tracking = true;
  std::vector<double> latency_percentiles = {50, 99, 99.9};
  Verbosity loglevel = Verbosity::notice;

  // Which commands there are.
  std::string redis_version;  // Of three numbers; empty for Inlay's usual one.
  Release release = Release::newest;
  std::vector<CommandRename> renamed_commands;

  // The process.
  ServerMode mode = ServerMode::standalone;
  std::string dir;  // Empty: the working folder.
  Audience enable_protected_configs = Audience::nobody;
  std::string logfile;
  std::string config_file;
  bool daemonize = false;
  std::string pidfile;
  Supervisor supervised = Supervisor::none;
  bool exit_with_parent = false;
  ShutdownFlags shutdown_on_sigterm;
  ShutdownFlags shutdown_on_sigint;

  // Directives that are accepted for compatibility and have no effect, where they were set.
  std::map<std::string, std::string, std::less<>> inert;
  std::map<const char*, std::shared_ptr<const void>> own_settings;
};

}  // namespace inlay::detail
