#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace inlay::detail {

struct Endpoint {
  bool operator==(const Endpoint&) const = default;

  std::string host;
  std::uint16_t port = 0;
};

struct ReplicationSettings {
  std::optional<Endpoint> replicaof;
  std::string masteruser;
  std::string masterauth;
  bool replica_read_only = true;
  bool replica_serve_stale_data = true;
  std::int64_t replica_priority = 100;
  std::string replica_announce_ip;
  std::int64_t replica_announce_port = 0;
  std::int64_t repl_backlog_size = 1 << 20;
  std::chrono::seconds repl_backlog_ttl{3600};
  std::chrono::seconds repl_ping_replica_period{10};
  std::chrono::seconds repl_timeout{60};
  std::int64_t min_replicas_to_write = 0;
  std::chrono::seconds min_replicas_max_lag{10};
};

}  // namespace inlay::detail
