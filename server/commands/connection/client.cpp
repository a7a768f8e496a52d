// CLIENT: a connection's own settings, and the operator's view of all connections.

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <vector>

#include "server/commands/connection/commands.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/client_info.hpp"

namespace inlay::detail {
namespace {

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

std::string line_of(const Call& call, const Session& client) {
  return ClientInfo(call.engine(), client).line(call.now()) + '\n';
}

void info(Call& call) { call.reply().verbatim(line_of(call, call.session())); }

void list(Call& call) {
  std::vector<Session*> clients;
  ArgReader options(call.args_from(2));
  const bool by_type = call.arg_count() == 4 && options.accept("TYPE");
  if (by_type || !options) {
    const ClientType type = by_type ? to_client_type(options.next()) : ClientType::normal;
    for (const auto& [id, client] : call.engine().sessions()) {
      if (!client->closing && (!by_type || type_of(*client) == type)) clients.push_back(client);
    }
  } else if (options.accept("ID", 1)) {
    for (const std::string_view arg : options.rest()) {
      Session* client = find_client(call, to_integer(arg, "ERR Invalid client ID"));
      if (client != nullptr) clients.push_back(client);
    }
  } else {
    fail(kErrSyntax);
  }
  std::string text;
  for (const Session* client : clients) text += line_of(call, *client);
  call.reply().verbatim(text);
}

void reply(Call& call) {
  if (is_keyword(call.arg(2), "on")) return resume_replies(call).ok();
  Session& session = call.session();
  const bool off = to_switch(call.arg(2), "off", "skip") || session.reply_mode == ReplyMode::off;
  session.reply_mode = off ? ReplyMode::off : ReplyMode::skip_next;
  // EXEC's reply needs one element for each queued command.
  if (call.origin() == Origin::transaction) call.reply().ok();
}

template <bool Session::* setting>
void set_switch(Call& call) {
  call.session().*setting = to_switch(call.arg(2), "on", "off");
  call.reply().ok();
}

// clang-format off
constexpr Command kClientCommands[] = {
    {.name = "client", .arity = -2, .since = "2.4.0", .summary = "Inspects and controls connections."},
    {.name = "client|id", .run = id, .arity = 2, .flags = kOutsideScripts,
     .since = "5.0.0", .summary = "Gives the connection's ID."},
    {.name = "client|getname", .run = getname, .arity = 2, .flags = kOutsideScripts,
     .since = "2.6.9", .summary = "Gives the connection's name."},
    {.name = "client|setname", .run = setname, .arity = 3, .flags = kOutsideScripts, .tips = kTipsForAllNodes,
     .since = "2.6.9", .syntax = "connection-name", .summary = "Names the connection."},
    {.name = "client|setinfo", .run = setinfo, .arity = 4, .flags = kOutsideScripts, .tips = kTipsForAllNodes,
     .since = "7.2.0", .syntax = "<LIB-NAME libname | LIB-VER libver>",
     .summary = "Records the name or version of the client library."},
    {.name = "client|info", .run = info, .arity = 2, .flags = kOutsideScripts, .tips = kTipVaries,
     .since = "6.2.0", .summary = "Gives the connection's line of CLIENT LIST."},
    {.name = "client|list", .run = list, .arity = -2, .flags = kServerAdmin, .tips = kTipVaries,
     .since = "2.4.0", .syntax = "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB>] [ID client-id [client-id ...]]",
     .summary = "Describes the connections, one to a line.",
     .differs = "The buffer figures are Inlay's own: unsent output is all in `omem`, and `obl` and `oll` are 0."},
    {.name = "client|reply", .run = reply, .arity = 3, .flags = kOutsideScripts,
     .since = "3.2.0", .syntax = "<ON | OFF | SKIP>", .summary = "Turns replies off or on, or skips the next one.",
     .differs = "Inside MULTI it takes effect after EXEC, whose reply stays whole."},
    {.name = "client|no-evict", .run = set_switch<&Session::no_evict>, .arity = 3, .flags = kServerAdmin,
     .since = "7.0.0", .syntax = "<ON | OFF>", .summary = "Exempts the connection from `maxmemory-clients`."},
    {.name = "client|no-touch", .run = set_switch<&Session::no_touch>, .arity = 3, .flags = kOutsideScripts,
     .since = "7.2.0", .syntax = "<ON | OFF>", .summary = "Keeps the connection's commands from updating keys' LRU and LFU data."},
    help_command("client|help", "5.0.0"),
};
// clang-format on

}  // namespace

void add_client_commands(CommandTable& table) { table.add(Group::connection, kClientCommands); }

}  // namespace inlay::detail
