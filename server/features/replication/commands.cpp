// The commands that set up replication, and those that ask about it.

#include <fmt/format.h>

#include <algorithm>

#include "server/core/admin_commands.hpp"
#include "server/features/replication/replication.hpp"

namespace inlay::detail {
namespace {

// A host goes into INFO's lines and into the log.
std::string to_host(std::string_view arg) {
  constexpr std::size_t kLongestHost = 255;
  check_printable(arg, "A host");
  if (arg.size() > kLongestHost) fail("ERR A host has at most 255 bytes");
  return std::string(arg);
}

std::uint16_t to_port(std::string_view arg, std::string_view error = {}) {
  return static_cast<std::uint16_t>(to_integer_in(arg, 0, UINT16_MAX, error));
}

void replicaof(Call& call) {
  auto& replication = call.feature<Replication>();
  if (call.config().mode == ServerMode::cluster) fail("ERR REPLICAOF not allowed in cluster mode.");
  if (replication.is_failing_over()) fail("ERR REPLICAOF not allowed while failing over.");
  if (is_keyword(call.arg(1), "no") && is_keyword(call.arg(2), "one")) {
    replication.promote();
    return call.reply().ok();
  }
  const Endpoint primary{to_host(call.arg(1)), to_port(call.arg(2), "ERR Invalid master port")};
  if (replication.is_replica() && replication.primary() == primary) {
    return call.reply().status("OK Already connected to specified master");
  }
  replication.follow(primary);
  call.reply().ok();
}

void sync(Call& call) { call.feature<Replication>().serve(call.session(), false, std::nullopt); }

void psync(Call& call) {
  auto& replication = call.feature<Replication>();
  const std::int64_t next = to_integer(call.arg(2));
  if (call.arg_count() > 3 && is_keyword(call.arg(3), "FAILOVER"))
    replication.take_over(call.arg(1));
  std::optional<StreamPosition> position;
  if (const auto id = ReplicationId::parse(call.arg(1)); id && next > 0) position = {*id, next - 1};
  replication.serve(call.session(), true, position);
}

void replconf(Call& call) {
  if (call.arg_count() % 2 == 0) fail(kErrSyntax);
  auto& replication = call.feature<Replication>();
  for (ArgReader args(call.args_from(1)); args;) {
    // These two have no reply.
    if (args.accept("GETACK")) return;
    if (args.accept("ACK")) {
      return replication.acknowledge(call.session(), parse_integer(args.next()).value_or(0));
    }
    if (call.session().peer != PeerRole::client) return;
    ReplicaOptions& options = replication.socket_replicas().options_of(call.session());
    if (args.accept("listening-port")) {
      options.announced.port = to_port(args.next());
    } else if (args.accept("ip-address")) {
      options.announced.host = to_host(args.next());
    } else if (args.accept("rdb-only")) {
      options.wants_only_snapshot = to_integer_in(args.next(), 0, 1) == 1;
    } else if (args.accept("capa")) {
      const std::string_view capability = args.next();
      options.takes_end_mark |= is_keyword(capability, "eof");
      options.takes_new_id |= is_keyword(capability, "psync2");
      options.is_inlay |= is_keyword(capability, "inlay");
    } else {
      fail(fmt::format("ERR Unrecognized REPLCONF option: {}", args.next()));
    }
  }
  call.reply().ok();
}

void role(Call& call) {
  constexpr std::string_view kLinkStates[] = {"connect", "connecting", "sync", "connected"};
  const auto& replication = call.feature<Replication>();
  ReplyWriter& reply = call.reply();
  if (replication.is_replica()) {
    const LinkState state = replication.link_state();
    reply.array(5);
    reply.bulk("slave");
    reply.bulk(replication.primary().host);
    reply.integer(replication.primary().port);
    reply.bulk(kLinkStates[static_cast<std::size_t>(state)]);
    return reply.integer(state == LinkState::connected ? replication.offset() : -1);
  }
  std::vector<ReplicaStatus> replicas = replication.replicas();
  std::erase_if(replicas, [](const ReplicaStatus& replica) { return !replica.is_online(); });
  reply.array(3);
  reply.bulk("master");
  reply.integer(replication.offset());
  reply.array(replicas.size());
  for (const ReplicaStatus& replica : replicas) {
    reply.bulks(std::array{replica.address.host, std::to_string(replica.address.port),
                           std::to_string(replica.offset)});
  }
}

void reply_acknowledgements(Call& call) {
  call.reply().count(call.feature<Replication>().count_acknowledgements(call));
}

void wait(Call& call) {
  auto& replication = call.feature<Replication>();
  if (replication.is_replica()) {
    fail(
        "ERR WAIT cannot be used with replica instances. Please also note that since Redis 4.0 if "
        "a replica is configured to be writable (which is not the default) writes to replicas are "
        "just local and are not propagated.");
  }
  const std::int64_t wanted = to_integer(call.arg(1));
  const auto timeout = to_timeout(call, call.arg(2), TimeUnit::milliseconds);
  const std::size_t count = replication.count_acknowledgements(call);
  if (std::cmp_greater_equal(count, wanted) || !call.can_block()) return call.reply().count(count);
  if (call.attempt() != Attempt::retry) replication.await_acknowledgements(call.session());
  call.block({.timeout = timeout, .on_timeout = reply_acknowledgements});
}

void failover(Call& call) {
  if (call.config().mode == ServerMode::cluster) {
    fail("ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
  }
  auto& replication = call.feature<Replication>();
  if (call.arg_count() == 2 && is_keyword(call.arg(1), "ABORT")) {
    replication.abort_failover();
    return call.reply().ok();
  }
  FailoverRequest request;
  for (ArgReader options(call.args_from(1)); options;) {
    if (!request.timeout && options.accept("TIMEOUT", 1)) {
      request.timeout = Millis(to_integer(options.next()));
      if (*request.timeout <= Millis(0)) fail("ERR FAILOVER timeout must be greater than 0");
    } else if (!request.target && options.accept("TO", 2)) {
      const Args address = options.take(2);
      request.target = {std::string(address[0]), to_port(address[1])};
    } else if (!request.force && options.accept("FORCE")) {
      request.force = true;
    } else {
      fail(kErrSyntax);
    }
  }
  replication.begin_failover(request);
  call.reply().ok();
}

constexpr CommandFlags kChangesLinks = kAdmin | kNoScript | kNoAsyncLoading;
constexpr std::string_view kFollowSyntax = "<host port | NO ONE>";

// clang-format off
constexpr Command kCommands[] = {
    {.name = "replicaof", .run = replicaof, .arity = 3, .flags = kChangesLinks | kStale,
     .since = "5.0.0", .syntax = kFollowSyntax, .summary = "Makes the server a replica of another, or a primary.",
     .differs = "A replica that cannot run a command of its primary breaks the link and syncs again."},
    {.name = "slaveof", .run = replicaof, .arity = 3, .flags = kChangesLinks | kStale,
     .since = "1.0.0", .syntax = kFollowSyntax, .summary = "The old name of REPLICAOF."},
    {.name = "sync", .run = sync, .arity = 1, .flags = kChangesLinks | kNoMulti,
     .since = "1.0.0", .summary = "Sends a snapshot, and then every write."},
    {.name = "psync", .run = psync, .arity = -3, .flags = kChangesLinks | kNoMulti,
     .since = "2.8.0", .syntax = "replicationid offset", .summary = "Sends a replica the writes that it has missed, or else a snapshot, and then every write."},
    {.name = "replconf", .run = replconf, .arity = -1, .flags = kServerAdmin | kAllowBusy,
     .since = "3.0.0", .summary = "Tells a primary about its replica.",
     .differs = "There is no second channel for the snapshot, and no `rdb-filter-only`."},
    {.name = "role", .run = role, .arity = 1, .flags = kOutsideScripts | kFast, .categories = kAclAdmin | kAclDangerous,
     .since = "2.8.12", .summary = "Gives the server's role, and its replicas or its primary."},
    {.name = "failover", .run = failover, .arity = -1, .flags = kAdmin | kNoScript | kStale,
     .since = "6.2.0", .syntax = "[TO host port [FORCE]] [ABORT] [TIMEOUT milliseconds]",
     .summary = "Makes a primary change places with a replica, with no write lost."},
};

constexpr Command kGenericCommands[] = {
    {.name = "wait", .run = wait, .arity = 3, .flags = kBlocking, .categories = kAclConnection,
     .tips = "request_policy:all_shards response_policy:agg_min",
     .since = "3.0.0", .syntax = "numreplicas timeout", .summary = "Waits until some replicas have the connection's writes."},
};
// clang-format on

}  // namespace

void Replication::add_commands(CommandTable& table) {
  table.add(Group::server, kCommands);
  table.add(Group::generic, kGenericCommands);
}

}  // namespace inlay::detail
