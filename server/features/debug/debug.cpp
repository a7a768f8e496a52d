#include "server/features/debug/debug.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <string>
#include <thread>

#include "server/config/codecs.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/dispatcher.hpp"
#include "server/core/key_description.hpp"
#include "server/features/persistence/data_digest.hpp"
#include "server/features/persistence/persistence.hpp"
#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

void debug_sleep(Call& call) {
  constexpr double kLongest = 365.0 * 24 * 3600;
  const double seconds = std::clamp(parse_double(call.arg(2)).value_or(0), 0.0, kLongest);
  std::this_thread::sleep_for(std::chrono::duration<double>(seconds));
  call.reply().ok();
}

template <class Reload>
void reload_with(Call& call, Reload reload) {
  if (call.origin() != Origin::client) fail("ERR Command not allowed inside a transaction");
  try {
    reload(call.feature<Persistence>());
  } catch (const std::runtime_error& error) {
    fail(fmt::format("ERR Error trying to reload the data: {}", error.what()));
  }
  call.reply().ok();
}

void debug_reload(Call& call) {
  for (const std::string_view option : call.args_from(2)) {
    if (!is_keyword(option, "NOSAVE")) fail("ERR DEBUG RELOAD only supports the NOSAVE option.");
  }
  reload_with(call, [&](Persistence& files) { files.reload_snapshot(call.arg_count() == 2); });
}

void debug_loadaof(Call& call) {
  reload_with(call, [](Persistence& files) { files.reload_aof(); });
}

// It shows a key that is due, and leaves it there.
const Entry* stored_entry(const Call& call, std::string_view key) {
  return call.engine().keyspace()[call.db()].find(key).entry;
}

void debug_object(Call& call) {
  // The type's byte before the value, and the version and checksum after it.
  constexpr std::size_t kPayloadFraming = 11;
  const Entry* entry = stored_entry(call, call.arg(2));
  if (entry == nullptr) fail(kErrNoSuchKey);
  const Millis idle = call.engine().key_usage().idle_time(*entry);
  call.reply().status(fmt::format(
      "Value at:{} refcount:1 encoding:{} serializedlength:{} lru:{} lru_seconds_idle:{}",
      fmt::ptr(entry), encoding_of(*entry), dump_value(*entry).size() - kPayloadFraming,
      lru_clock(call.now() - idle), idle / std::chrono::seconds(1)));
}

void debug_set_active_expire(Call& call) {
  call.engine().admission().active_expiry = parse_integer(call.arg(2)).value_or(0) != 0;
  call.engine().wake_soon();
  call.reply().ok();
}

void reply_digest(Call& call, std::uint64_t digest) {
  call.reply().status(fmt::format("{:040x}", digest));
}

void debug_digest(Call& call) {
  reply_digest(call, data_digest(call.engine(), call.feature<Scripting>()));
}

void debug_digest_value(Call& call) {
  const auto digest = [&](const Entry& entry) {
    const std::uint64_t value = entry.is_string()
                                    ? digest_of(entry.string())
                                    : entry.type().digest(entry.collection(), call.now());
    return digest_of(entry.type().name, value, std::uint64_t{entry.deadline().has_value()});
  };
  call.reply().array(call.arg_count() - 2);
  for (const std::string_view key : call.args_from(2)) {
    const Entry* entry = stored_entry(call, key);
    reply_digest(call, entry != nullptr ? digest(*entry) : 0);
  }
}

void debug_populate(Call& call) {
  const std::size_t count = to_count(call.arg(2));
  const std::string_view prefix = call.arg_count() > 3 ? call.arg(3) : "key";
  const std::size_t size = call.arg_count() > 4 ? to_count(call.arg(4)) : 0;
  if (std::cmp_greater(size, call.config().proto_max_bulk_len)) fail(kErrStringTooLong);
  for (std::size_t i = 0; i < count; ++i) {
    const std::string name = fmt::format("{}:{}", prefix, i);
    std::string value = fmt::format("value:{}", i);
    if (size > 0) value.resize(size);
    KeyWrite key = call.write_any(name);
    if (key) continue;
    key.set(value);
    key.changed(EventClass::string, "set");
    call.log_as({"SET", name, value});
  }
  call.reply().ok();
}

void debug_error(Call& call) { fail(call.arg(2)); }

void debug_log(Call& call) {
  call.engine().log(Verbosity::warning, fmt::format("DEBUG LOG: {}", call.arg(2)));
  call.reply().ok();
}

// Client libraries compare these replies with fixed values.
void debug_protocol(Call& call) {
  ReplyWriter& reply = call.reply();
  const auto is = [&](std::string_view type) { return is_keyword(call.arg(2), type); };
  if (is("string")) return reply.bulk("Hello World");
  if (is("integer")) return reply.integer(12345);
  if (is("double")) return reply.real_text("3.141");
  if (is("bignum")) return reply.big_number("1234567999999999999999999999999999999");
  if (is("null")) return reply.null();
  if (is("verbatim")) return reply.verbatim("This is a verbatim\nstring");
  if (is("true") || is("false")) return reply.boolean(is("true"));
  if (is("array") || is("set") || is("map")) {
    is("array") ? reply.array(3) : is("set") ? reply.set(3) : reply.map(3);
    for (int i = 0; i < 3; ++i) {
      reply.integer(i);
      if (is("map")) reply.boolean(i == 1);
    }
    return;
  }
  if (!is("push")) {
    fail(
        "ERR Wrong protocol type name. Please use one of the following: "
        "string|integer|double|bignum|null|array|set|map|push|verbatim|true|false");
  }
  if (!reply.resp3()) fail("ERR RESP2 is not supported by this command");
  reply.bulk("Some real reply following the push reply");
  call.engine().dispatcher().push(call.session(), [](ReplyWriter& out) {
    out.push(2);
    out.bulk("server-cpu-usage");
    out.integer(42);
  });
}

void tune_nothing(Call& call) { call.reply().ok(); }
void debug_help(Call& call);

// Redis keeps these out of its command table, so ACL rules and COMMAND know only DEBUG itself.
struct DebugSubcommand {
  std::string_view name;
  void (*run)(Call&);
  std::size_t least_args;
  std::size_t most_args;
  std::string_view syntax;
  std::string_view summary;
};

constexpr std::string_view kNothingToTune =
    "Accepted, though Inlay has nothing of the kind to tune.";

// clang-format off
constexpr DebugSubcommand kSubcommands[] = {
    {"DICT-RESIZING", tune_nothing, 1, 1, "<0 | 1>", kNothingToTune},
    {"DIGEST", debug_digest, 0, 0, "", "Gives a hash of all the data."},
    {"DIGEST-VALUE", debug_digest_value, 0, SIZE_MAX, "[key ...]", "Gives a hash of each key's value."},
    {"ERROR", debug_error, 1, 1, "text", "Replies with this error."},
    {"LOADAOF", debug_loadaof, 0, 0, "", "Replaces the data with that of the AOF."},
    {"LOG", debug_log, 1, 1, "text", "Writes a line to the log."},
    {"OBJECT", debug_object, 1, 1, "key", "Describes how a key is kept."},
    {"POPULATE", debug_populate, 1, 3, "count [prefix [size]]", "Creates numbered string keys."},
    {"PROTOCOL", debug_protocol, 1, 1, "type", "Replies with a sample of a RESP3 type."},
    {"QUICKLIST-PACKED-THRESHOLD", tune_nothing, 1, 1, "size", kNothingToTune},
    {"RELOAD", debug_reload, 0, SIZE_MAX, "[NOSAVE]", "Saves a snapshot, and replaces the data with it."},
    {"REPLYBUFFER", tune_nothing, 2, 2, "setting value", kNothingToTune},
    {"SET-ACTIVE-EXPIRE", debug_set_active_expire, 1, 1, "<0 | 1>", "With 0, a key expires only when it is looked up."},
    {"SLEEP", debug_sleep, 1, 1, "seconds", "Holds up the whole server."},
    {"HELP", debug_help, 0, 0, "", "Lists the subcommands."},
};
// clang-format on

void debug_help(Call& call) {
  ReplyWriter& reply = call.reply();
  reply.array(1 + 2 * std::size(kSubcommands));
  reply.status("DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
  for (const DebugSubcommand& row : kSubcommands) {
    reply.status(fmt::format("{}{}{}", row.name, row.syntax.empty() ? "" : " ", row.syntax));
    reply.status(fmt::format("    {}", row.summary));
  }
}

void debug(Call& call) {
  if (!is_from(call, call.engine().settings<DebugSettings>().enable_debug_command)) {
    fail(
        "ERR DEBUG command not allowed. If the enable-debug-command option is set to \"local\", "
        "you can run it from a local connection, otherwise you need to set this option in the "
        "configuration file, and then restart the server.");
  }
  const std::size_t count = call.arg_count() - 2;
  for (const DebugSubcommand& row : kSubcommands) {
    if (is_keyword(call.arg(1), row.name) && count >= row.least_args && count <= row.most_args) {
      return row.run(call);
    }
  }
  fail(call.subcommand_syntax_error());
}

// clang-format off
constexpr Command kDebugCommands[] = {
    {.name = "debug", .run = debug, .arity = -2, .flags = kServerAdmin,
     .since = "1.0.0", .syntax = "subcommand [arg [arg ...]]", .summary = "Helps with tests, under enable-debug-command.",
     .differs = "It has the subcommands that monitoring.md lists. While it is off, one inside MULTI fails at EXEC, not when it is queued."},
};
// clang-format on

}  // namespace

void Debug::add_commands(CommandTable& table) { table.add(Group::server, kDebugCommands); }

void Debug::add_directives(DirectiveTable& table) {
  static constexpr Directive kRows[] = {
      {"enable-debug-command", codec::choice<&DebugSettings::enable_debug_command>("no|yes|local"),
       "Allow DEBUG; local allows it only over loopback, the Unix socket and in-process.",
       Change::never},
  };
  table.effective.push_back({"Debugging", kRows});
}

}  // namespace inlay::detail
