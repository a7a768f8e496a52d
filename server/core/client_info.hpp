#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::detail {

// The fields of CLIENT LIST that features fill in.
struct ClientInfo {
  ClientInfo(Engine& engine, const Session& client);

  // The bytes that the client's buffers and queued or blocked commands take.
  std::size_t memory() const;
  // Its line of CLIENT LIST, without the line break.
  std::string line(UnixTime now) const;

  const Session& session;
  ConnectionInfo connection;
  std::string flags;  // In any order.
  std::size_t sub = 0;
  std::size_t psub = 0;
  std::size_t ssub = 0;
  std::int64_t multi = -1;
  std::size_t watch = 0;
  std::size_t argv_mem = 0;
  std::string_view user;
  std::int64_t redir = -1;
};

// As the TYPE filters of CLIENT name them.
enum class ClientType : std::uint8_t { normal, pubsub, replica, primary };

// Fails the command for an unknown name.
ClientType to_client_type(std::string_view name);
inline ClientType type_of(const Session& client) {
  if (client.peer == PeerRole::primary) return ClientType::primary;
  if (client.peer != PeerRole::client) return ClientType::replica;
  return client.subscribed ? ClientType::pubsub : ClientType::normal;
}

}  // namespace inlay::detail
