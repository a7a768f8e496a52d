#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "protocol/reply_writer.hpp"
#include "server/core/owned_args.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

struct RegisteredCommand;
struct TrackingState;
struct Wait;
class User;

// What CLIENT LIST tells of a transport.
struct ConnectionInfo {
  std::string address;
  std::string local_address;
  int descriptor = -1;
  bool unix_socket = false;
  bool loopback = false;
  std::size_t input_bytes = 0;
  std::size_t input_capacity = 0;
  std::size_t output_bytes = 0;
  std::size_t output_capacity = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_sent = 0;
};

// The transport under a session: a socket, or an in-process client. The engine calls it under the
// gate, from any thread, and it must not call back into the engine from there.
class Connection {
 public:
  virtual ~Connection() = default;

  virtual ReplyWriter& replies() = 0;
  // For what comes unasked: messages, invalidations, MONITOR lines. Each is written whole, between
  // replies, so this may be the same writer.
  virtual ReplyWriter& pushes() = 0;
  // Outside the session's own `execute`: there is new output, or the wait is over, or `closing` was
  // set. The transport looks again, under the command lock, and commits before it sends.
  virtual void wake() noexcept = 0;
  virtual ConnectionInfo describe() const = 0;
  // The program that embeds the server needs no password.
  virtual bool is_in_process() const { return false; }
};

enum class SessionId : std::int64_t {};

enum class Origin : std::uint8_t { client, script, replay };

enum class ReplyMode : std::uint8_t { on, off, skip_next, skip };

enum class ChannelKind : std::uint8_t { channel, pattern, shard };

struct Transaction {
  struct Queued {
    const RegisteredCommand* command;
    OwnedArgs args;
  };

  bool open = false;
  bool running = false;
  bool refused = false;  // A command could not be queued.
  std::vector<Queued> queue;
  std::size_t queued_bytes = 0;
};

struct WatchedKey {
  DbIndex db;
  std::string key;
};

// The state of one client, or of the script or AOF replay that runs commands as one. Its transport
// owns it, between the engine's `attach` and `detach`. Used under the command lock.
struct Session {
  Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  // While true, the transport holds back this client's next command.
  bool is_waiting() const { return wait != nullptr; }
  std::set<std::string, std::less<>>& channels(ChannelKind kind) {
    return subscriptions[static_cast<std::size_t>(kind)];
  }
  bool is_subscribed() const { return subscription_count != 0; }
  // The client on whose behalf this session runs commands.
  Session& client() { return caller != nullptr ? *caller : *this; }

  Connection* connection = nullptr;  // Null unless the origin is a client.
  Session* caller = nullptr;         // For a script.
  Origin origin = Origin::client;
  DbIndex db{};
  Protocol protocol = Protocol::resp2;
  ReplyMode reply_mode = ReplyMode::on;
  // The transport runs nothing more, sends what it has (unless `drop_output`), and detaches.
  bool closing = false;
  bool drop_output = false;
  bool authenticated = true;
  bool restricted = false;  // Its user may not do everything, so each command is checked.
  bool monitoring = false;
  bool no_touch = false;
  bool no_evict = false;
  bool watch_broken = false;
  bool unlogged = false;  // A script has asked that its effects stay out of the AOF.
  std::size_t subscription_count = 0;
  std::unique_ptr<Wait> wait;
  std::shared_ptr<TrackingState> tracking;  // Null while tracking is off.
  const RegisteredCommand* last_command = nullptr;
  UnixTime last_active;
  std::uint64_t command_count = 0;
  Transaction transaction;

  SessionId id{};
  UnixTime created;
  std::shared_ptr<User> user;
  std::string name;
  std::string library_name;
  std::string library_version;
  std::vector<WatchedKey> watched;
  std::array<std::set<std::string, std::less<>>, 3> subscriptions;
};

}  // namespace inlay::detail
