#include "server/core/admin_commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace inlay::detail {

void check_printable(std::string_view text, std::string_view what) {
  if (std::ranges::all_of(text, [](char c) { return c >= '!' && c <= '~'; })) return;
  fail(fmt::format("ERR {} cannot contain spaces, newlines or special characters.", what));
}

bool is_from(const Call& call, Audience audience) {
  if (audience != Audience::local) return audience == Audience::everybody;
  const ConnectionInfo peer = call.session().connection->describe();
  return peer.descriptor < 0 || peer.unix_socket || peer.loopback;
}

void refuse_in_cluster(const Call& call) {
  if (call.config().mode != ServerMode::cluster) return;
  fail(fmt::format("ERR {} is not allowed in cluster mode", to_upper(call.command().name)));
}

Session* find_client(const Call& call, std::int64_t id) {
  const auto& sessions = call.engine().sessions();
  const auto found = sessions.find(SessionId{id});
  return found != sessions.end() && !found->second->closing ? found->second : nullptr;
}

ReplyWriter& resume_replies(Call& call) {
  Session& session = call.session();
  const bool was_on = std::exchange(session.reply_mode, ReplyMode::on) == ReplyMode::on;
  // In a transaction the reply is a part of EXEC's, and goes where that goes.
  if (was_on || call.origin() == Origin::transaction) return call.reply();
  ReplyWriter& reply = session.connection->replies();
  reply.begin_reply();
  return reply;
}

}  // namespace inlay::detail
