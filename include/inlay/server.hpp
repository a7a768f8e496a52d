#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inlay/client.hpp"
#include "inlay/version.hpp"

namespace inlay {

namespace detail {
class Engine;
struct ServerAccess;
}  // namespace detail

enum class LogLevel : std::uint8_t { debug, verbose, notice, warning };

// How a server starts. The defaults give a free port on 127.0.0.1, no files and no log.
struct Options {
  // Zero picks a free one.
  std::uint16_t port = 0;
  std::string bind = "127.0.0.1";
  // Off: no TCP port, for a server that only `connect` or the Unix socket reaches.
  bool listen = true;
  std::string unixsocket{};

  // Where the data is kept. With one, the server makes the folder or loads it, logs every write,
  // saves snapshots by Redis's default rules and saves when it stops. Without one, it reads and
  // writes nothing unless told to.
  std::string dir{};
  // Whether to log every write, so that a crash loses none. It needs `dir`. Left unset, it is on
  // with a `dir`, unless a `save` directive is given.
  std::optional<bool> appendonly{};

  // Lines of redis.conf, such as "maxmemory 64mb". They override the fields above.
  std::vector<std::string> directives{};

  // Called for one line at a time, on the server's thread or on one that is calling it. It may use
  // an in-process client of its own, but must not block on it or destroy the server.
  std::function<void(LogLevel, std::string_view message)> log{};
  // With `backup-dir` set: called with each day's verified backup, to copy it elsewhere. It runs on
  // a thread of its own and may take long; stopping the server waits for it. Until it has returned
  // without throwing, it is called again: each minute, at the stop, and after a restart.
  std::function<void(const std::string& path)> on_daily_backup{};
};

// A Redis-compatible server inside this process. It serves from its construction, which throws
// StartError if it cannot, to its destruction. Servers share nothing. Any thread may use it.
class INLAY_API Server {
 public:
  Server();
  explicit Server(Options options);
  Server(Server&& other) noexcept;
  Server& operator=(Server&& other) noexcept;
  // Does what `close` does, but can only log a failure.
  ~Server();

  // Saves as SHUTDOWN does, wakes blocked callers with ConnectionError, and joins its threads. The
  // server stops even if the data cannot be saved, and then this throws SaveError. A later call
  // does nothing. Not for the server's own callbacks.
  void close();

  // Zero if it does not listen on TCP.
  std::uint16_t port() const;
  // An address for any Redis client: redis://host:port, or else unix:///path. It holds no password.
  // Empty if the server listens nowhere.
  std::string url() const;

  // A connection with no socket: its commands run on the calling thread.
  Client connect() const;

 private:
  friend struct detail::ServerAccess;

  std::shared_ptr<detail::Engine> engine_;
};

}  // namespace inlay
