#include "server/core/client_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "server/features/access/user.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/tracking/tracking.hpp"

namespace inlay::detail {
namespace {

std::string flag_letters(const Session& client, const ConnectionInfo& info) {
  const TrackingState* tracking = client.tracking.get();
  std::string letters;
  if (client.monitoring) letters += 'O';
  if (client.is_subscribed()) letters += 'P';
  if (client.transaction.open || client.transaction.running) letters += 'x';
  if (client.is_waiting()) letters += 'b';
  if (tracking != nullptr) letters += 't';
  if (tracking != nullptr && tracking->redirect_broken) letters += 'R';
  if (tracking != nullptr && tracking->mode == TrackingMode::broadcast) letters += 'B';
  if (client.watch_broken) letters += 'd';
  if (client.closing) letters += 'c';
  if (info.unix_socket) letters += 'U';
  if (client.no_evict) letters += 'e';
  if (client.no_touch) letters += 'T';
  return letters.empty() ? "N" : letters;
}

std::size_t held_command_bytes(const Session& client) {
  return client.is_waiting() ? client.wait->args.memory_usage() : 0;
}

}  // namespace

std::size_t session_memory(const Session& client, const ConnectionInfo& info) {
  return sizeof(Session) + info.input_capacity + info.output_capacity +
         client.transaction.queued_bytes + held_command_bytes(client);
}

std::string client_info(const Session& client, UnixTime now) {
  const ConnectionInfo info = client.connection->describe();
  const auto seconds_since = [&](UnixTime time) {
    return std::max<std::int64_t>(std::chrono::floor<std::chrono::seconds>(now - time).count(), 0);
  };
  const auto subscriptions = [&](ChannelKind kind) {
    return client.subscriptions[static_cast<std::size_t>(kind)].size();
  };
  const Transaction& transaction = client.transaction;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} watch={} qbuf={} qbuf-free={} argv-mem={} multi-mem={} rbs={} rbp={} obl=0 oll=0 "
      "omem={} tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={} "
      "io-thread=0 tot-net-in={} tot-net-out={} tot-cmds={}",
      static_cast<std::int64_t>(client.id), info.address, info.local_address, info.descriptor,
      client.name, seconds_since(client.created), seconds_since(client.last_active),
      flag_letters(client, info), to_number(client.db), subscriptions(ChannelKind::channel),
      subscriptions(ChannelKind::pattern), subscriptions(ChannelKind::shard),
      transaction.open ? std::ssize(transaction.queue) : -1, client.watched.size(),
      info.input_bytes, info.input_capacity - std::min(info.input_bytes, info.input_capacity),
      held_command_bytes(client), transaction.queued_bytes, info.output_capacity,
      info.output_capacity, info.output_bytes, session_memory(client, info),
      info.output_bytes > 0 ? "rw" : "r",
      client.last_command != nullptr ? client.last_command->name : "NULL", client.user->name(),
      redirect_number(client), static_cast<int>(client.protocol), client.library_name,
      client.library_version, info.bytes_received, info.bytes_sent, client.command_count);
}

}  // namespace inlay::detail
