#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "protocol/resp_writer.hpp"
#include "storage/keyspace/keyspace.hpp"

namespace inlay::detail {

class Connection;
struct RegisteredCommand;

enum class SessionId : std::int64_t {};

enum class ReplyMode : std::uint8_t { on, off, skip_next, skip };

// What the other end of a connection is to this server.
enum class PeerRole : std::uint8_t { client, syncing_replica, replica, primary };

// Some of a server's features, by their positions in its list.
class FeatureSet {
 public:
  static constexpr std::size_t kCapacity = 32;

  bool empty() const { return bits_ == 0; }
  bool has(std::size_t index) const { return (bits_ >> index & 1) != 0; }
  void set(std::size_t index, bool member) {
    bits_ = member ? bits_ | 1U << index : bits_ & ~(1U << index);
  }
  std::size_t take_first() {
    const auto index = static_cast<std::size_t>(std::countr_zero(bits_));
    bits_ &= bits_ - 1;
    return index;
  }
  FeatureSet operator|(FeatureSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  std::uint32_t bits_ = 0;
};

// What the core knows of one client, or of the script or replay that runs commands as one. Each
// feature keeps its own part in a SessionSlot. A client's transport owns it, between the engine's
// `attach` and `detach`. Used under the command lock.
struct Session {
  // The client on whose behalf this session runs commands.
  Session& client() { return caller != nullptr ? *caller : *this; }

  Connection* connection = nullptr;  // Null unless it is a client's.
  Session* caller = nullptr;         // For a script.
  FeatureSet hooks;                  // Those that see each of its commands first.
  DbIndex db{};
  Protocol protocol = Protocol::resp2;
  ReplyMode reply_mode = ReplyMode::on;
  bool no_touch = false;
  bool unlogged = false;  // Its effects stay out of the journals.

  // What its transport must know.

  // The transport runs nothing more, sends what it has (unless `drop_output`), and detaches.
  bool closing = false;
  bool drop_output = false;
  bool lost_state = false;  // It was closed with something that a new connection would lack.
  bool waiting = false;     // Its command has no reply yet, so the next is held back.
  bool queueing = false;    // Its commands are stored to run later, in `queued_bytes`.
  bool authenticated = true;
  bool subscribed = false;
  bool monitoring = false;
  bool no_evict = false;
  bool is_counted = false;  // In `Engine::client_count`.
  PeerRole peer = PeerRole::client;
  std::size_t queued_bytes = 0;

  // The dispatcher's.
  const RegisteredCommand* last_command = nullptr;
  UnixTime last_active;
  std::uint64_t command_count = 0;
  std::unique_ptr<RespWriter> held_pushes;  // To follow the reply of its running command.

  SessionId id{};
  UnixTime created;
  std::string name;
  std::string library_name;
  std::string library_version;
  std::vector<std::shared_ptr<void>> slots;  // By feature.
};

}  // namespace inlay::detail
