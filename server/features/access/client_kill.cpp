// CLIENT KILL.

#include <fmt/core.h>
#include <limits>
#include <optional>
#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/client_info.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

// The filters of CLIENT KILL. Each one that is set must match.
struct ClientFilter {
  std::optional<SessionId> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> address;
  std::optional<std::string_view> local_address;
  const User* user = nullptr;
  std::optional<std::chrono::seconds> min_age;
  const Session* except = nullptr;

  bool matches(const Session& client, const Call& call) const {
    return !client.closing && &client != except && (!id || client.id == *id) &&
           (!type || type_of(client) == *type) &&
           (user == nullptr || &call.feature<AccessControl>().user_of(client) == user) &&
           (!min_age ||
            std::chrono::floor<std::chrono::seconds>(call.now() - client.created) >= *min_age) &&
           (!address || client.connection->describe().address == *address) &&
           (!local_address || client.connection->describe().local_address == *local_address);
  }
};

ClientFilter to_kill_filter(Call& call) {
  constexpr std::int64_t kMax = std::numeric_limits<std::int64_t>::max();
  ClientFilter filter{.except = &call.session()};
  for (ArgReader options(call.args_from(2)); options;) {
    if (options.accept("ID", 1)) {
      filter.id = SessionId{
          to_integer_in(options.next(), 1, kMax, "ERR client-id should be greater than 0")};
    } else if (options.accept("MAXAGE", 1)) {
      filter.min_age = std::chrono::seconds(
          to_integer(options.next(), "ERR maxage is not an integer or out of range"));
      if (filter.min_age->count() <= 0) fail("ERR maxage should be greater than 0");
    } else if (options.accept("TYPE", 1)) {
      filter.type = to_client_type(options.next());
    } else if (options.accept("ADDR", 1)) {
      filter.address = options.next();
    } else if (options.accept("LADDR", 1)) {
      filter.local_address = options.next();
    } else if (options.accept("USER", 1)) {
      const std::string_view name = options.next();
      filter.user = call.feature<AccessControl>().find(name);
      if (filter.user == nullptr) fail(fmt::format("ERR No such user '{}'", name));
    } else if (options.accept("SKIPME", 1)) {
      filter.except = to_switch(options.next(), "yes", "no") ? &call.session() : nullptr;
    } else {
      fail(kErrSyntax);
    }
  }
  return filter;
}

void kill(Call& call) {
  const bool by_address = call.arg_count() == 3;
  const auto filter = by_address ? ClientFilter{.address = call.arg(2)} : to_kill_filter(call);
  std::vector<Session*> clients;
  const auto& all = call.engine().sessions();
  const auto [first, last] =
      filter.id ? all.equal_range(*filter.id) : std::pair(all.begin(), all.end());
  for (auto each = first; each != last; ++each) {
    if (filter.matches(*each->second, call)) clients.push_back(each->second);
  }
  if (by_address && clients.empty()) fail("ERR No such client");
  for (Session* client : clients) call.engine().close_session(*client);
  by_address ? call.reply().ok() : call.reply().count(clients.size());
}

// clang-format off
constexpr Command kClientKillCommands[] = {
    {.name = "client|kill", .run = kill, .arity = -3, .flags = kServerAdmin, .since = "2.4.0",
     .syntax = "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] "
               "[ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>",
     .summary = "Closes the connections that match."},
};
// clang-format on

}  // namespace

void add_client_kill_command(CommandTable& table) {
  table.add(Group::connection, kClientKillCommands);
}

}  // namespace inlay::detail
