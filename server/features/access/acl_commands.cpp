// ACL: the users and their permissions. The rules are parsed in user.cpp and selector.cpp.

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "platform/process.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/categories.hpp"
#include "server/core/command_table.hpp"
#include "server/features/access/access_control.hpp"

namespace inlay::detail {
namespace {

AccessControl& access_of(const Call& call) { return call.feature<AccessControl>(); }

void whoami(Call& call) { call.reply().bulk(access_of(call).user_of(call.session()).name()); }

void users(Call& call) {
  call.reply().array(access_of(call).users().size());
  for (const auto& entry : access_of(call).users()) call.reply().bulk(entry.first);
}

void list(Call& call) {
  call.reply().array(access_of(call).users().size());
  for (const auto& entry : access_of(call).users()) {
    call.reply().bulk("user " + entry.second->describe());
  }
}

void setuser(Call& call) {
  try {
    access_of(call).set_user(call.arg(2), call.args_from(3));
  } catch (const RuleError& error) {
    fail(fmt::format("ERR {}", error.what()));
  }
  call.reply().ok();
}

void deluser(Call& call) {
  const Args names = call.args_from(2);
  if (std::ranges::count(names, kDefaultUser) > 0) fail("ERR The 'default' user cannot be removed");
  std::size_t removed = 0;
  for (const std::string_view name : names) removed += access_of(call).remove_user(name);
  call.reply().count(removed);
}

void reply_selector_fields(ReplyWriter& reply, const Selector& selector) {
  reply_field(reply, "commands", selector.describe_commands());
  reply_field(reply, "keys", selector.describe_keys());
  reply_field(reply, "channels", selector.describe_channels());
}

void getuser(Call& call) {
  ReplyWriter& reply = call.reply();
  const User* user = access_of(call).find(call.arg(2));
  if (user == nullptr) return reply.null();

  reply.map(6);
  reply.bulk("flags");
  reply.set(user->flags().size());
  for (const std::string_view flag : user->flags()) reply.bulk(flag);
  reply.bulk("passwords");
  reply.array(user->passwords().size());
  for (const PasswordHash& hash : user->passwords()) reply.bulk(hash.digits());
  const std::vector<Selector>& selectors = user->selectors();
  reply_selector_fields(reply, selectors.front());
  reply.bulk("selectors");
  reply.array(selectors.size() - 1);
  for (std::size_t i = 1; i < selectors.size(); ++i) {
    reply.map(3);
    reply_selector_fields(reply, selectors[i]);
  }
}

void cat(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  std::vector<std::string_view> names;
  if (call.arg_count() == 2) {
    for (const NamedCategory& known : kCategoryNames) names.push_back(known.name);
  } else if (const auto category = find_category(call.arg(2))) {
    for (const RegisteredCommand& command : call.engine().commands().all()) {
      if (command.acl.any(*category) && !command.is_too_new) names.push_back(command.name);
    }
  } else {
    fail(fmt::format("ERR Unknown category '{}'", call.arg(2).substr(0, 128)));
  }
  call.reply().bulks(names);
}

void dryrun(Call& call) {
  const User* user = access_of(call).find(call.arg(2));
  if (user == nullptr) fail(fmt::format("ERR User '{}' not found", call.arg(2)));
  const Args args = call.args_from(3);
  const RegisteredCommand* command = call.engine().commands().find(args);
  if (command == nullptr) fail(fmt::format("ERR Command '{}' not found", args[0]));
  if (!command->accepts(args.size())) fail(wrong_arity_error(command->name));
  const auto denial = user->check(*command, args);
  denial ? call.reply().bulk(explain(*denial, *user, *command, args)) : call.reply().ok();
}

// The server's own random source can be seeded, so it must not be used for secrets.
void genpass(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  const std::int64_t bits = call.arg_count() == 3 ? to_integer(call.arg(2)) : 256;
  if (bits <= 0 || bits > 4096) {
    fail(
        "ERR ACL GENPASS argument must be the number of bits for the output password, a positive "
        "number up to 4096");
  }
  const auto digits = static_cast<std::size_t>(bits + 3) / 4;
  std::string password;
  while (password.size() < digits) password += fmt::format("{:016x}", system_entropy());
  call.reply().bulk(password.substr(0, digits));
}

void reply_record(ReplyWriter& reply, const AccessLog::Record& record, UnixTime now) {
  constexpr std::string_view kReasons[] = {"command", "key", "channel", "auth"};
  constexpr std::string_view kContexts[] = {"toplevel", "multi", "lua"};
  reply.map(10);
  reply_field(reply, "count", record.count);
  reply_field(reply, "reason", kReasons[static_cast<std::size_t>(record.event.reason)]);
  reply_field(reply, "context", kContexts[static_cast<std::size_t>(record.event.context)]);
  reply_field(reply, "object", record.event.object);
  reply_field(reply, "username", record.event.username);
  reply.bulk("age-seconds");
  reply.real(static_cast<double>((now - record.updated).count()) / 1000);
  reply_field(reply, "client-info", record.client_report);
  reply_field(reply, "entry-id", record.id);
  reply_field(reply, "timestamp-created", to_unix_ms(record.created));
  reply_field(reply, "timestamp-last-updated", to_unix_ms(record.updated));
}

void log(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  AccessLog& denials = access_of(call).log();
  if (call.arg_count() == 3 && is_keyword(call.arg(2), "reset")) {
    denials.trim(0);
    return call.reply().ok();
  }
  const std::int64_t wanted = call.arg_count() == 3 ? to_integer(call.arg(2)) : 10;
  std::int64_t left = std::clamp<std::int64_t>(wanted, 0, std::ssize(denials.records()));
  call.reply().array(static_cast<std::size_t>(left));
  for (auto record = denials.records().begin(); left-- > 0; ++record) {
    reply_record(call.reply(), *record, call.now());
  }
}

template <auto action>
void use_file(Call& call) {
  if (call.config().get<AccessSettings>().aclfile.empty()) {
    fail(
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify "
        "users via the ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a "
        "Redis configuration file set) in order to store users in the Redis configuration.");
  }
  try {
    (access_of(call).*action)();
  } catch (const RuleError& error) {
    fail(fmt::format("ERR {}", error.what()));
  } catch (const std::system_error& error) {
    fail(fmt::format("ERR {}", error.what()));
  }
  call.reply().ok();
}

// clang-format off
constexpr Command kAclCommands[] = {
    {.name = "acl", .arity = -2, .since = "6.0.0", .summary = "Manages users and their permissions."},
    {.name = "acl|whoami", .run = whoami, .arity = 2, .flags = kOutsideScripts,
     .since = "6.0.0", .summary = "Gives the connection's user."},
    {.name = "acl|users", .run = users, .arity = 2, .flags = kServerAdmin,
     .since = "6.0.0", .summary = "Lists the users' names."},
    {.name = "acl|list", .run = list, .arity = 2, .flags = kServerAdmin,
     .since = "6.0.0", .summary = "Lists the users as lines of an ACL file."},
    {.name = "acl|setuser", .run = setuser, .arity = -3, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "6.0.0", .syntax = "username [rule [rule ...]]", .summary = "Creates a user, or applies rules to one.",
     .differs = "`skip-sanitize-payload` is kept and shown, but RESTORE validates every payload."},
    {.name = "acl|getuser", .run = getuser, .arity = 3, .flags = kServerAdmin,
     .since = "6.0.0", .syntax = "username", .summary = "Describes a user."},
    {.name = "acl|deluser", .run = deluser, .arity = -3, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "6.0.0", .syntax = "username [username ...]", .summary = "Removes users and closes their connections."},
    {.name = "acl|cat", .run = cat, .arity = -2, .flags = kOutsideScripts,
     .since = "6.0.0", .syntax = "[category]", .summary = "Lists the categories, or the commands in one."},
    {.name = "acl|dryrun", .run = dryrun, .arity = -4, .flags = kServerAdmin,
     .since = "7.0.0", .syntax = "username command [arg [arg ...]]", .summary = "Says whether a user may run a command."},
    {.name = "acl|genpass", .run = genpass, .arity = -2, .flags = kOutsideScripts,
     .since = "6.0.0", .syntax = "[bits]", .summary = "Makes a random password."},
    {.name = "acl|log", .run = log, .arity = -2, .flags = kServerAdmin,
     .since = "6.0.0", .syntax = "[count | RESET]", .summary = "Lists or clears the latest denials.",
     .differs = "Key, channel and user names are cut at 4,096 bytes."},
    {.name = "acl|load", .run = use_file<&AccessControl::load_file>, .arity = 2, .flags = kServerAdmin,
     .since = "6.0.0", .summary = "Replaces the users with those of the `aclfile`.",
     .differs = "If the file does not define `default`, that user keeps `requirepass`. Redis leaves it with no password."},
    {.name = "acl|save", .run = use_file<&AccessControl::save_file>, .arity = 2, .flags = kServerAdmin, .tips = kTipsForAllNodes,
     .since = "6.0.0", .summary = "Writes the users to the `aclfile`."},
    help_command("acl|help", "6.0.0"),
};
// clang-format on

}  // namespace

void add_acl_commands(CommandTable& table) { table.add(Group::server, kAclCommands); }

}  // namespace inlay::detail
