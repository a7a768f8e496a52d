// CLIENT: a connection's own settings, and the operator's view of all connections.

#include <fmt/core.h>

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "server/commands/families.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/client_info.hpp"
#include "server/features/access/access_control.hpp"
#include "server/features/blocking/blocking.hpp"
#include "server/features/blocking/pause.hpp"
#include "server/features/tracking/commands.hpp"

namespace inlay::detail {
namespace {

enum class ClientType : std::uint8_t { normal, pubsub, replication };

ClientType to_client_type(std::string_view arg) {
  if (is_keyword(arg, "normal")) return ClientType::normal;
  if (is_keyword(arg, "pubsub")) return ClientType::pubsub;
  if (is_keyword(arg, "master") || is_keyword(arg, "replica") || is_keyword(arg, "slave")) {
    return ClientType::replication;
  }
  fail(fmt::format("ERR Unknown client type '{}'", arg));
}

// Picks clients. Each part that is set must match.
struct ClientFilter {
  std::optional<SessionId> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> address;
  std::optional<std::string_view> local_address;
  const User* user = nullptr;
  std::optional<std::chrono::seconds> min_age;
  const Session* except = nullptr;

  bool matches(const Session& client, UnixTime now) const {
    const ClientType its_type = client.is_subscribed() ? ClientType::pubsub : ClientType::normal;
    return !client.closing && &client != except && (!id || client.id == *id) &&
           (!type || its_type == *type) && (user == nullptr || client.user.get() == user) &&
           (!min_age ||
            std::chrono::floor<std::chrono::seconds>(now - client.created) >= *min_age) &&
           (!address || client.connection->describe().address == *address) &&
           (!local_address || client.connection->describe().local_address == *local_address);
  }

  std::vector<Session*> select(Call& call) const {
    std::vector<Session*> clients;
    for (const auto& entry : call.engine().sessions()) {
      if (matches(*entry.second, call.now())) clients.push_back(entry.second);
    }
    return clients;
  }
};

bool to_switch(std::string_view arg, std::string_view on, std::string_view off) {
  if (!is_keyword(arg, on) && !is_keyword(arg, off)) fail(kErrSyntax);
  return is_keyword(arg, on);
}

void id(Call& call) { call.reply().integer(static_cast<std::int64_t>(call.session().id)); }

void getname(Call& call) {
  const std::string& name = call.session().name;
  name.empty() ? call.reply().null() : call.reply().bulk(name);
}

void setname(Call& call) {
  check_client_name(call.arg(2));
  call.session().name = call.arg(2);
  call.reply().ok();
}

void setinfo(Call& call) {
  const bool is_name = is_keyword(call.arg(2), "lib-name");
  if (!is_name && !is_keyword(call.arg(2), "lib-ver")) {
    fail(fmt::format("ERR Unrecognized option '{}'", call.arg(2)));
  }
  check_printable(call.arg(3), call.arg(2));
  (is_name ? call.session().library_name : call.session().library_version) = call.arg(3);
  call.reply().ok();
}

void info(Call& call) { call.reply().verbatim(client_info(call.session(), call.now()) + '\n'); }

void list(Call& call) {
  std::vector<Session*> clients;
  ArgReader options(call.args_from(2));
  if (!options) {
    clients = ClientFilter{}.select(call);
  } else if (call.arg_count() == 4 && options.accept("TYPE")) {
    clients = ClientFilter{.type = to_client_type(options.next())}.select(call);
  } else if (options.accept("ID", 1)) {
    for (const std::string_view arg : options.rest()) {
      Session* client = find_client(call, to_integer(arg, "ERR Invalid client ID"));
      if (client != nullptr) clients.push_back(client);
    }
  } else {
    fail(kErrSyntax);
  }
  std::string text;
  for (const Session* client : clients) text += client_info(*client, call.now()) + '\n';
  call.reply().verbatim(text);
}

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
      filter.user = call.engine().access().find(name);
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
  const std::vector<Session*> clients =
      (by_address ? ClientFilter{.address = call.arg(2)} : to_kill_filter(call)).select(call);
  if (by_address && clients.empty()) fail("ERR No such client");
  for (Session* client : clients) call.engine().close_session(*client);
  by_address ? call.reply().ok() : call.reply().count(clients.size());
}

void unblock(Call& call) {
  if (call.arg_count() > 4) call.fail_subcommand_syntax();
  const std::string_view how = call.arg_count() == 4 ? call.arg(3) : "timeout";
  if (!is_keyword(how, "timeout") && !is_keyword(how, "error")) {
    fail("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  Session* client = find_client(call, to_integer(call.arg(2)));
  if (client == nullptr || client == &call.session() || !client->is_waiting() ||
      client->wait->postponed) {
    return call.reply().integer(0);
  }
  if (is_keyword(how, "timeout")) {
    call.engine().blocking().time_out(*client);
  } else {
    call.engine().blocking().interrupt(
        *client, [](Call&) { fail("UNBLOCKED client unblocked via CLIENT UNBLOCK"); });
  }
  call.reply().integer(1);
}

void pause(Call& call) {
  if (call.arg_count() > 4) call.fail_subcommand_syntax();
  const std::string_view mode = call.arg_count() == 4 ? call.arg(3) : "all";
  if (!is_keyword(mode, "all") && !is_keyword(mode, "write")) {
    fail("ERR CLIENT PAUSE mode must be WRITE or ALL");
  }
  const auto time = to_timeout(call.arg(2), TimeUnit::milliseconds, call.now());
  call.engine().pause().begin(
      is_keyword(mode, "all") ? Pause::Scope::everything : Pause::Scope::writes,
      time.value_or(Millis(0)));
  call.reply().ok();
}

void unpause(Call& call) {
  call.engine().pause().end();
  call.reply().ok();
}

void reply(Call& call) {
  if (is_keyword(call.arg(2), "on")) return resume_replies(call).ok();
  Session& session = call.session();
  const bool off = to_switch(call.arg(2), "off", "skip") || session.reply_mode == ReplyMode::off;
  session.reply_mode = off ? ReplyMode::off : ReplyMode::skip_next;
  // EXEC has promised an element for each of its commands.
  if (session.transaction.running) call.reply().ok();
}

template <bool Session::* setting>
void set_switch(Call& call) {
  call.session().*setting = to_switch(call.arg(2), "on", "off");
  call.reply().ok();
}

constexpr CommandFlags kOwn = kOutsideScripts;
constexpr CommandFlags kOthers = kOutsideScripts | kAdmin;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "client", .arity = -2, .since = "2.4.0", .summary = "Inspects and controls connections."},
    {.name = "client|id", .run = id, .arity = 2, .flags = kOwn,
     .since = "5.0.0", .summary = "Gives the connection's number."},
    {.name = "client|getname", .run = getname, .arity = 2, .flags = kOwn,
     .since = "2.6.9", .summary = "Gives the connection's name."},
    {.name = "client|setname", .run = setname, .arity = 3, .flags = kOwn, .tips = kTipsForAllNodes,
     .since = "2.6.9", .syntax = "connection-name", .summary = "Names the connection."},
    {.name = "client|setinfo", .run = setinfo, .arity = 4, .flags = kOwn, .tips = kTipsForAllNodes,
     .since = "7.2.0", .syntax = "<LIB-NAME libname | LIB-VER libver>",
     .summary = "Records the name or version of the client library."},
    {.name = "client|info", .run = info, .arity = 2, .flags = kOwn, .tips = kTipVaries,
     .since = "6.2.0", .summary = "Gives the connection's line of CLIENT LIST."},
    {.name = "client|list", .run = list, .arity = -2, .flags = kOthers, .tips = kTipVaries,
     .since = "2.4.0", .syntax = "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
     .summary = "Describes the connections, one to a line.",
     .differs = "The buffer figures are Inlay's own: unsent output is all in `omem`, and `obl` and `oll` are 0."},
    {.name = "client|kill", .run = kill, .arity = -3, .flags = kOthers, .since = "2.4.0",
     .syntax = "<ip:port | [ID client-id] [TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [USER username] "
               "[ADDR ip:port] [LADDR ip:port] [SKIPME <YES | NO>] [MAXAGE seconds]>",
     .summary = "Closes the connections that match."},
    {.name = "client|unblock", .run = unblock, .arity = -3, .flags = kOthers,
     .since = "5.0.0", .syntax = "client-id [TIMEOUT | ERROR]", .summary = "Ends another connection's blocking command."},
    {.name = "client|pause", .run = pause, .arity = -3, .flags = kOthers,
     .since = "3.0.0", .syntax = "milliseconds [WRITE | ALL]",
     .summary = "Holds back all commands, or all writes, for a time.",
     .differs = "Reading a hash removes its expired fields even during a pause."},
    {.name = "client|unpause", .run = unpause, .arity = 2, .flags = kOthers,
     .since = "6.2.0", .summary = "Ends a pause."},
    {.name = "client|reply", .run = reply, .arity = 3, .flags = kOwn,
     .since = "3.2.0", .syntax = "<ON | OFF | SKIP>", .summary = "Turns replies off or on, or skips the next one.",
     .differs = "Inside MULTI it takes effect after EXEC, whose reply stays whole."},
    {.name = "client|no-evict", .run = set_switch<&Session::no_evict>, .arity = 3, .flags = kOthers,
     .since = "7.0.0", .syntax = "<ON | OFF>", .summary = "Exempts the connection from `maxmemory-clients`."},
    {.name = "client|no-touch", .run = set_switch<&Session::no_touch>, .arity = 3, .flags = kOwn,
     .since = "7.2.0", .syntax = "<ON | OFF>", .summary = "Keeps the connection's commands from counting as uses of keys."},
    help_command("client|help", "5.0.0"),
};
// clang-format on

}  // namespace

void add_client_commands(CommandTable& table) {
  table.add(Group::connection, kCommands);
  add_client_tracking_commands(table);
}

}  // namespace inlay::detail
