#include <fmt/format.h>

#include "server/config/codecs.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {
namespace {

using namespace codec;
using Settings = ReplicationSettings;

void parse_replicaof(const Directive&, Codec::ArgList args, Config& config) {
  std::optional<Endpoint>& primary = config.edit<Settings>().replicaof;
  primary.reset();
  if (args.empty()) return;
  if (args.size() != 2) throw ConfigError("it takes a host and a port, or `no one`");
  if (is_keyword(args[0], "no") && is_keyword(args[1], "one")) return;
  primary = {read_path(args[0]), static_cast<std::uint16_t>(read_integer(args[1], 0, UINT16_MAX))};
}

std::string print_replicaof(const Directive&, const Config& config) {
  const std::optional<Endpoint>& primary = config.get<Settings>().replicaof;
  return primary ? print_args(std::array{primary->host, std::to_string(primary->port)}) : "";
}

}  // namespace

void Replication::add_directives(DirectiveTable& table) {
  using enum Change;
  static constexpr Directive kRows[] = {
      {"replicaof",
       {"host port", parse_replicaof, print_replicaof, true},
       "Follow that primary. The command REPLICAOF changes it.",
       never,
       "slaveof"},
      {"masteruser", text<&Settings::masteruser>("name"),
       "The user as which a replica logs in to its primary."},
      {.name = "masterauth",
       .codec = text<&Settings::masterauth>("password"),
       .summary = "The password with which it logs in.",
       .is_secret = true},
      {"replica-read-only", flag<&Settings::replica_read_only>(),
       "A replica refuses its clients' writes.", any_time, "slave-read-only"},
      {"replica-serve-stale-data", flag<&Settings::replica_serve_stale_data>(),
       "A replica answers reads while its link is down.", any_time, "slave-serve-stale-data"},
      {"replica-priority", integer<&Settings::replica_priority, 0, kInt32Max>(),
       "A sentinel promotes the replica with the lowest, but never one with 0.", any_time,
       "slave-priority"},
      {"replica-announce-ip", text<&Settings::replica_announce_ip>("host"),
       "The address that a replica gives its primary.", any_time, "slave-announce-ip"},
      {"replica-announce-port", integer<&Settings::replica_announce_port, 0, UINT16_MAX>("port"),
       "The port that it gives; 0 is its own.", any_time, "slave-announce-port"},
      {"repl-backlog-size", bytes<&Settings::repl_backlog_size, 1>(),
       "How much of the stream is kept for replicas that reconnect."},
      {"repl-backlog-ttl", integer<&Settings::repl_backlog_ttl, 0, kInt32Max>("seconds"),
       "How long a primary with no replica keeps that backlog; 0 is for ever."},
      {"repl-ping-replica-period",
       integer<&Settings::repl_ping_replica_period, 1, kInt32Max>("seconds"),
       "How often a primary pings its replicas.", any_time, "repl-ping-slave-period"},
      {"repl-timeout", integer<&Settings::repl_timeout, 1, kInt32Max>("seconds"),
       "Either end closes a replication link that has been silent for this long."},
      {"min-replicas-to-write", integer<&Settings::min_replicas_to_write, 0, kInt32Max>(),
       "A primary refuses writes while it has fewer replicas that keep up.", any_time,
       "min-slaves-to-write"},
      {"min-replicas-max-lag", integer<&Settings::min_replicas_max_lag, 0, kInt32Max>("seconds"),
       "The most that such a replica may lag.", any_time, "min-slaves-max-lag"},
  };
  table.effective.push_back({"Replication", kRows});
}

}  // namespace inlay::detail
