// Commands on keys of any type, and on whole databases.

#include <algorithm>
#include <string>
#include <vector>

#include "server/commands/generic/commands.hpp"
#include "server/commands/scan.hpp"
#include "server/core/admin_commands.hpp"
#include "server/core/call.hpp"
#include "server/core/keys.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrSameObject = "ERR source and destination objects are the same";

Database& database_of(const Call& call) { return call.engine().keyspace()[call.db()]; }

std::int64_t to_int32(const Call& call, std::string_view arg, std::string_view error = {}) {
  return to_integer_in(call, arg, INT32_MIN, INT32_MAX, error);
}

DbIndex to_db(const Call& call, std::int64_t number) {
  if (number >= 0 && number < call.config().databases) return static_cast<DbIndex>(number);
  call.reject(kErrDbRange);
  return {};
}

void del(Call& call) {
  std::size_t removed = 0;
  for (const std::string_view name : call.args_from(1)) {
    if (KeyWrite key = call.write_any(name)) {
      key.remove();
      ++removed;
    }
  }
  call.reply().count(removed);
}

template <const Entry* (Call::*look)(std::string_view) const>
void count_existing(Call& call) {
  call.reply().integer(std::ranges::count_if(
      call.args_from(1), [&](std::string_view key) { return (call.*look)(key) != nullptr; }));
}

void type(Call& call) {
  const Entry* entry = call.inspect(call.key());
  call.reply().status(entry != nullptr ? entry->type().name : "none");
}

void keys(Call& call) {
  const ScanOptions options{.pattern = call.arg(1)};
  call.engine().keys().expire_if_frozen(call.db());
  std::vector<std::string_view> found;
  database_of(call).table().for_each([&](const Entry* entry) {
    if (options.matches(entry->key()) && !call.engine().keys().is_expired(*entry)) {
      found.push_back(entry->key());
    }
  });
  call.reply().bulks(found);
}

void scan(Call& call) {
  const std::uint64_t start = to_cursor(call, call.arg(1));
  const ScanOptions options = parse_scan_options(call, call.args_from(2), Scanned::keys);
  if (call.has_failed()) return;
  const auto has_type = [&](const Entry& entry) {
    return !options.type || is_keyword(*options.type, entry.type().name);
  };
  // Expiry moves no entry but the key's own, so only a key with a timer has to be copied.
  std::vector<std::string_view> found;
  std::vector<std::pair<std::size_t, std::string>> timed;
  const std::uint64_t next =
      scan_some(database_of(call).table(), start, options, [&](const Entry* entry) {
        if (!(entry->has_timer() || has_type(*entry)) || !options.matches(entry->key())) return;
        if (entry->has_timer()) timed.emplace_back(found.size(), entry->key());
        found.push_back(entry->key());
      });
  for (const auto& [index, key] : timed) {
    const Entry* entry = call.peek(key);
    found[index] =
        entry != nullptr && has_type(*entry) ? std::string_view(key) : std::string_view();
  }
  std::erase_if(found, [](std::string_view key) { return key.data() == nullptr; });
  begin_scan_reply(call.reply(), next, found.size());
  for (const std::string_view key : found) call.reply().bulk(key);
}

void randomkey(Call& call) {
  // During a pause and on a replica, keys past their deadline stay, and there may be no other kind.
  int tries_left = 100;
  while (const Entry* entry = database_of(call).table().random(call.random())) {
    const std::string key(entry->key());
    if (call.peek(key) != nullptr ||
        (call.engine().admission().keeps_due_keys() && --tries_left == 0)) {
      return call.reply().bulk(key);
    }
  }
  call.reply().null();
}

// False if the target exists and must be kept.
bool rename_key(Call& call, bool replace) {
  KeyWrite source = call.write_any(call.arg(1));
  if (!source) call.reply_error(kErrNoSuchKey);
  if (!source || call.arg(1) == call.arg(2)) return false;
  KeyWrite target = call.write_any(call.arg(2));
  if (target && !replace) return false;
  const ValueType* previous = target.type();
  target.move_from(source);
  source.changed(EventClass::generic, "rename_from", 0);
  target.changed(EventClass::generic, "rename_to");
  target.notify_overwrite(previous);
  return true;
}

void rename(Call& call) {
  rename_key(call, true);
  call.reply().ok();
}

void renamenx(Call& call) { call.reply().integer(rename_key(call, false) ? 1 : 0); }

void move_key(Call& call) {
  refuse_in_cluster(call);
  const DbIndex db = to_db(call, to_int32(call, call.arg(2)));
  if (db == call.db()) return call.reply_error(kErrSameObject);
  KeyWrite source = call.write_any(call.key());
  if (!source) return call.reply().integer(0);
  KeyWrite target(call.engine(), db, call.key());
  if (target) return call.reply().integer(0);
  target.move_from(source);
  source.changed(EventClass::generic, "move_from", 0);
  target.changed(EventClass::generic, "move_to");
  call.reply().integer(1);
}

void copy_key(Call& call) {
  DbIndex db = call.db();
  bool replace = false;
  for (ArgReader options(call, call.args_from(3)); options;) {
    if (options.accept("REPLACE")) {
      replace = true;
    } else if (options.accept("DB", 1)) {
      db = to_db(call, to_int32(call, options.next()));
    } else {
      return call.reply_error(kErrSyntax);
    }
  }
  if (db == call.db() && call.arg(1) == call.arg(2)) return call.reply_error(kErrSameObject);
  const Entry* source = call.read_any(call.arg(1));
  if (source == nullptr) return call.reply().integer(0);
  KeyWrite target(call.engine(), db, call.arg(2));
  if (target && !replace) return call.reply().integer(0);
  const ValueType* previous = target.type();
  target.copy_from(*source);
  target.changed(EventClass::generic, "copy_to");
  target.notify_overwrite(previous);
  call.reply().integer(1);
}

void dbsize(Call& call) {
  call.engine().keys().expire_if_frozen(call.db());
  call.reply().count(database_of(call).size());
}

// Whether the memory is to be free before the reply.
bool parse_flush_mode(const Call& call) {
  ArgReader options(call.args_from(1));
  const bool async = options.accept("ASYNC");
  if (!async) options.accept("SYNC");
  if (options) fail(kErrSyntax);
  return !async;
}

void flushdb(Call& call) {
  call.engine().keys().flush(call.db(), parse_flush_mode(call));
  call.log_as(call.args());
  call.reply().ok();
}

void flushall(Call& call) {
  const bool wait = parse_flush_mode(call);
  call.engine().keys().flush(std::nullopt, wait);
  call.log_as(call.args());
  call.reply().ok();
}

void swapdb(Call& call) {
  refuse_in_cluster(call);
  const std::int64_t first = to_int32(call, call.arg(1), "ERR invalid first DB index");
  const std::int64_t second = to_int32(call, call.arg(2), "ERR invalid second DB index");
  const DbIndex a = to_db(call, first);
  const DbIndex b = to_db(call, second);
  if (call.has_failed()) return;
  call.engine().keys().swap(a, b);
  call.engine().add_dirty(1);
  call.reply().ok();
}

constexpr std::string_view kSummed = "request_policy:multi_shard response_policy:agg_sum";
constexpr std::string_view kEverywhere = "request_policy:all_shards response_policy:all_succeeded";
constexpr KeySpec kRenamed = key_at(1, kRW | kAccess | kDelete);
constexpr Categories kSweeping = kAclKeyspace | kAclDangerous;

// clang-format off
constexpr Command kKeyCommands[] = {
    {.name = "del", .run = del, .arity = -2, .flags = kWrite, .keys = {key_range(1, -1, kRM | kDelete)},
     .tips = kSummed, .since = "1.0.0", .syntax = "key [key ...]", .summary = "Deletes keys.",
     .differs = "A large value is freed in the background, as by UNLINK."},
    {.name = "unlink", .run = del, .arity = -2, .flags = kWrite | kFast, .keys = {key_range(1, -1, kRM | kDelete)},
     .tips = kSummed, .since = "4.0.0", .syntax = "key [key ...]",
     .summary = "Deletes keys, and frees large values in the background."},
    {.name = "exists", .run = count_existing<&Call::inspect>, .arity = -2, .flags = kReadOnly | kFast,
     .keys = {key_range(1, -1, kRO)}, .tips = kSummed, .since = "1.0.0", .syntax = "key [key ...]",
     .summary = "Counts the keys that are there."},
    {.name = "touch", .run = count_existing<&Call::touch>, .arity = -2, .flags = kReadOnly | kFast,
     .keys = {key_range(1, -1, kRO)}, .tips = kSummed, .since = "3.2.1", .syntax = "key [key ...]",
     .summary = "Marks keys as used, and counts those that are there."},
    {.name = "type", .run = type, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "1.0.0", .syntax = "key", .summary = "Names the type of a key's value."},
    {.name = "keys", .run = keys, .arity = 2, .flags = kReadOnly, .categories = kSweeping,
     .tips = "request_policy:all_shards nondeterministic_output_order", .since = "1.0.0", .syntax = "pattern",
     .summary = "Lists the keys that match a pattern."},
    {.name = "scan", .run = scan, .arity = -2, .flags = kReadOnly,
     .tips = "nondeterministic_output request_policy:special response_policy:special", .since = "2.8.0",
     .syntax = "cursor [MATCH pattern] [COUNT count] [TYPE type]", .summary = "Lists the keys a few at a time."},
    {.name = "randomkey", .run = randomkey, .arity = 1, .flags = kReadOnly,
     .tips = "request_policy:all_shards response_policy:special nondeterministic_output", .since = "1.0.0",
     .summary = "Picks a key at random."},
    {.name = "rename", .run = rename, .arity = 3, .flags = kWrite, .keys = {kRenamed, key_at(2, kOW | kUpdate)},
     .since = "1.0.0", .syntax = "key newkey", .summary = "Gives a key another name, replacing any key of that name."},
    {.name = "renamenx", .run = renamenx, .arity = 3, .flags = kWrite | kFast,
     .keys = {kRenamed, key_at(2, kOW | kInsert)}, .since = "1.0.0", .syntax = "key newkey",
     .summary = "Gives a key another name, if that is free."},
    {.name = "move", .run = move_key, .arity = 3, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "1.0.0", .syntax = "key db", .summary = "Takes a key to another database, if its name is free there."},
    {.name = "copy", .run = copy_key, .arity = -3, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRO | kAccess), key_at(2, kOW | kUpdate)}, .since = "6.2.0",
     .syntax = "source destination [DB destination-db] [REPLACE]",
     .summary = "Duplicates a key's value and deadline under another name."},
};

constexpr Command kDatabaseCommands[] = {
    {.name = "dbsize", .run = dbsize, .arity = 1, .flags = kReadOnly | kFast, .categories = kAclKeyspace,
     .tips = "request_policy:all_shards response_policy:agg_sum", .since = "1.0.0",
     .summary = "Counts the keys of the selected database."},
    {.name = "flushdb", .run = flushdb, .arity = -1, .flags = kWrite, .categories = kSweeping, .tips = kEverywhere,
     .since = "1.0.0", .syntax = "[ASYNC | SYNC]", .summary = "Empties the selected database."},
    {.name = "flushall", .run = flushall, .arity = -1, .flags = kWrite, .categories = kSweeping, .tips = kEverywhere,
     .since = "1.0.0", .syntax = "[ASYNC | SYNC]", .summary = "Empties every database."},
    {.name = "swapdb", .run = swapdb, .arity = 3, .flags = kWrite | kFast, .categories = kSweeping,
     .since = "4.0.0", .syntax = "index1 index2", .summary = "Exchanges the contents of two databases."},
};
// clang-format on

}  // namespace

void add_key_commands(CommandTable& table) {
  table.add(Group::generic, kKeyCommands);
  table.add(Group::server, kDatabaseCommands);
}

}  // namespace inlay::detail
