#pragma once

// A replica's side of Redis's replication protocol, apart from sockets and from the data. The
// primary is not trusted: memory follows the bytes that have arrived, not the sizes that they
// declare. Used by one thread at a time.

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "protocol/byte_buffer.hpp"
#include "protocol/request_parser.hpp"
#include "server/features/replication/history.hpp"
#include "server/features/replication/settings.hpp"

namespace inlay::detail {

// The primary has refused the replica, or has sent something that it cannot take.
class ReplicationError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct SyncRequest {
  std::string user;
  std::string password;
  Endpoint announced;
  std::optional<StreamPosition> position;  // Of the data that the replica has.
  bool is_failover = false;                // The other end is a replica, and is to take over.
};

struct SyncAnswer {
  bool is_full = false;  // A snapshot follows.
  StreamPosition position;
};

// The start of a link, up to the first byte of the stream. Its calls throw ReplicationError, and
// pass on what the channel throws.
class SyncHandshake {
 public:
  struct Channel {
    std::function<void(std::string_view)> send;
    std::function<void(ByteBuffer&)> receive;  // Appends at least one byte.
  };

  // What arrives and is not taken stays in `input`.
  SyncHandshake(Channel channel, ByteBuffer& input) : channel_(std::move(channel)), input_(input) {}

  SyncAnswer negotiate(const SyncRequest& request);
  ByteBuffer receive_snapshot();

 private:
  std::string ask(std::initializer_list<std::string_view> command);
  std::string read_line();

  Channel channel_;
  ByteBuffer& input_;
};

// Cuts the stream into units: a single command, or all from a MULTI to its EXEC.
class UnitReader {
 public:
  // If `input` starts with a whole unit, returns its size. Otherwise the next input must start with
  // the same bytes, though they may have moved. Throws ProtocolError.
  std::optional<std::size_t> next(std::string_view input);
  // Calls `visit(Args)` for each command of some whole units, MULTI and EXEC aside.
  void for_each_command(std::string_view units, const std::function<void(Args)>& visit);

 private:
  RequestParser parser_;
  RequestBatch batch_;
  std::size_t scanned_ = 0;  // Of a transaction that has not ended.
};

}  // namespace inlay::detail
