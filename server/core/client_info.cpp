#include "server/core/client_info.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "server/core/command.hpp"
#include "server/core/errors.hpp"

namespace inlay::detail {

ClientInfo::ClientInfo(Engine& engine, const Session& client)
    : session(client), connection(client.connection->describe()) {
  if (type_of(client) == ClientType::replica) flags += 'S';
  if (type_of(client) == ClientType::primary) flags += 'M';
  if (client.waiting) flags += 'b';
  if (client.closing) flags += 'c';
  if (connection.unix_socket) flags += 'U';
  if (client.no_evict) flags += 'e';
  if (client.no_touch) flags += 'T';
  for (const auto& feature : engine.features()) feature->describe(client, *this);
}

std::size_t ClientInfo::memory() const {
  return sizeof(Session) + connection.input_capacity + connection.output_capacity +
         session.queued_bytes + argv_mem;
}

std::string ClientInfo::line(UnixTime now) const {
  const auto seconds_since = [&](UnixTime time) {
    return std::max<std::int64_t>(std::chrono::floor<std::chrono::seconds>(now - time).count(), 0);
  };
  constexpr std::string_view kFlagOrder = "OSMPxbtRBdcUreT";
  std::string letters = flags.empty() ? "N" : flags;
  std::ranges::sort(letters, {}, [&](char letter) { return kFlagOrder.find(letter); });
  const ConnectionInfo& info = connection;
  return fmt::format(
      "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} "
      "multi={} watch={} qbuf={} qbuf-free={} argv-mem={} multi-mem={} rbs={} rbp={} obl=0 oll=0 "
      "omem={} tot-mem={} events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={} "
      "io-thread=0 tot-net-in={} tot-net-out={} tot-cmds={}",
      static_cast<std::int64_t>(session.id), info.address, info.local_address, info.descriptor,
      session.name, seconds_since(session.created), seconds_since(session.last_active), letters,
      to_number(session.db), sub, psub, ssub, multi, watch, info.input_bytes,
      info.input_capacity - std::min(info.input_bytes, info.input_capacity), argv_mem,
      session.queued_bytes, info.output_capacity, info.output_capacity, info.output_bytes, memory(),
      info.output_bytes > 0 ? "rw" : "r",
      session.last_command != nullptr ? session.last_command->name : "NULL", user, redir,
      static_cast<int>(session.protocol), session.library_name, session.library_version,
      info.bytes_received, info.bytes_sent, session.command_count);
}

ClientType to_client_type(std::string_view name) {
  if (is_keyword(name, "normal")) return ClientType::normal;
  if (is_keyword(name, "pubsub")) return ClientType::pubsub;
  if (is_keyword(name, "master")) return ClientType::primary;
  if (is_keyword(name, "replica") || is_keyword(name, "slave")) return ClientType::replica;
  fail(fmt::format("ERR Unknown client type '{}'", name));
}

}  // namespace inlay::detail
