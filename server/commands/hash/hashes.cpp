#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/hash/commands.hpp"
#include "server/commands/partial_change.hpp"
#include "server/commands/scan.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// Returns how many of the fields are new.
std::size_t set_pairs(Call& call) {
  if (call.arg_count() % 2 != 0) call.reply_error(wrong_arity_error(call.command().name));
  auto hash = call.write<Hash>(call.key());
  if (call.has_failed()) return 0;
  hash.ensure().expect(call.arg_count() / 2 - 1, call.limits());
  std::size_t added = 0;
  std::size_t written = 0;
  change_each(
      call, 2,
      [&](Args pair) {
        added += hash->put({pair[0], pair[1], std::nullopt}, call.limits()) ? 1 : 0;
        ++written;
      },
      [&] { hash.changed("hset", Subkeys{call.args().subspan(2, 2 * written), 2}); });
  return added;
}

void hset(Call& call) { call.reply().count(set_pairs(call)); }

void hmset(Call& call) {
  set_pairs(call);
  call.reply().ok();
}

Subkeys named_field(const Call& call) { return {call.args().subspan(2, 1)}; }

void hdel(Call& call) {
  if (!call.config().notify_keyspace_events.has(EventClass::any_subkey_channel)) {
    return remove_elements<Hash>(call);
  }
  auto hash = call.write<Hash>(call.key());
  std::vector<std::string_view> removed;
  removed.reserve(call.arg_count());
  for (const std::string_view name : call.args_from(2)) {
    if (hash && hash->erase(name)) removed.push_back(name);
  }
  if (!removed.empty()) hash.changed("hdel", Subkeys{removed});
  call.reply().count(removed.size());
}

void hsetnx(Call& call) {
  auto hash = call.write<Hash>(call.key());
  if (call.has_failed()) return;
  if (hash && hash.view().find(call.arg(2))) return call.reply().integer(0);
  hash.ensure().put({call.arg(2), call.arg(3), std::nullopt}, call.limits());
  hash.changed("hset", named_field(call));
  call.reply().integer(1);
}

// The field that an increment starts from, and whose deadline it keeps.
HashField counter(const Call& call, const Write<Hash>& hash) {
  const std::optional<HashField> field = hash ? hash.view().find(call.arg(2)) : std::nullopt;
  return field.value_or(HashField{call.arg(2), "0", std::nullopt});
}

void hincrby(Call& call) {
  const std::int64_t increment = to_integer(call, call.arg(3));
  auto hash = call.write<Hash>(call.key());
  if (call.has_failed()) return;
  const HashField old = counter(call, hash);
  const auto number = parse_integer(old.value);
  if (!number) return call.reply_error("ERR hash value is not an integer");
  std::int64_t value = 0;
  if (__builtin_add_overflow(*number, increment, &value)) return call.reply_error(kErrOverflow);
  hash.ensure().put({call.arg(2), NumberText(value), old.deadline}, call.limits());
  hash.changed("hincrby", named_field(call));
  call.reply().integer(value);
}

void hincrbyfloat(Call& call) {
  const std::optional<long double> increment = parse_long_double(call.arg(3));
  if (!increment) return call.reply_error(kErrNotFloat);
  if (!std::isfinite(*increment)) return call.reply_error("ERR value is NaN or Infinity");
  auto hash = call.write<Hash>(call.key());
  if (call.has_failed()) return;
  const HashField old = counter(call, hash);
  const std::optional<long double> value = parse_long_double(old.value);
  if (!value) return call.reply_error("ERR hash value is not a float");
  if (!std::isfinite(*value + *increment)) return call.reply_error(kErrNanOrInfinity);

  const std::string sum = format_long_double(*value + *increment);
  hash.ensure().put({call.arg(2), sum, old.deadline}, call.limits());
  hash.changed("hincrbyfloat", named_field(call));
  // The result is logged, since another machine may round the sum differently.
  if (old.deadline) {
    call.log_as({"HSETEX", call.key(), "KEEPTTL", "FIELDS", "1", call.arg(2), sum});
  } else {
    call.log_as({"HSET", call.key(), call.arg(2), sum});
  }
  call.reply().bulk(sum);
}

std::optional<std::string_view> read_value(const Call& call) {
  const Hash* hash = call.read<Hash>(call.key());
  const std::optional<HashField> field = hash != nullptr ? hash->find(call.arg(2)) : std::nullopt;
  return field ? std::optional(field->value) : std::nullopt;
}

void hget(Call& call) { call.reply().bulk_or_null(read_value(call)); }

void hexists(Call& call) { call.reply().integer(read_value(call) ? 1 : 0); }

void hstrlen(Call& call) { call.reply().count(read_value(call).value_or("").size()); }

void hmget(Call& call) { reply_values(call, call.read<Hash>(call.key()), call.args_from(2)); }

template <std::string_view HashField::* Part>
void list_parts(Call& call) {
  const Hash* hash = call.read<Hash>(call.key());
  if (hash == nullptr) return call.reply().array(0);
  call.reply().array(hash->size());
  hash->for_each([&](const HashField& field) { call.reply().bulk(field.*Part); });
}

void hgetall(Call& call) {
  const Hash* hash = call.read<Hash>(call.key());
  if (hash == nullptr) return call.reply().map(0);
  call.reply().map(hash->size());
  hash->for_each([&](const HashField& field) {
    call.reply().bulk(field.name);
    call.reply().bulk(field.value);
  });
}

void hrandfield(Call& call) {
  const bool counted = call.arg_count() > 2;
  const RandomPicks picks =
      counted ? parse_random_picks(call, call.args_from(2), "WITHVALUES") : RandomPicks{1};
  const Hash* hash = call.read<Hash>(call.key());
  ReplyWriter& reply = call.reply();
  if (hash == nullptr) return counted ? reply.array(0) : reply.null();

  const std::uint64_t count = picks.count_among(hash->size(), call);
  if (counted) reply.array(picks.with_values && !reply.resp3() ? 2 * count : count);
  hash->sample(call.random(), count, picks.repeats, [&](const HashField& field) {
    if (picks.with_values && reply.resp3()) reply.array(2);
    reply.bulk(field.name);
    if (picks.with_values) reply.bulk(field.value);
  });
}

void hscan(Call& call) {
  const std::uint64_t start = to_cursor(call, call.arg(2));
  const Hash* hash = call.read<Hash>(call.key());
  if (hash == nullptr) return begin_scan_reply(call.reply(), 0, 0);
  const ScanOptions options = parse_scan_options(call, call.args_from(3), Scanned::fields);
  if (call.has_failed()) return;

  std::vector<std::string_view> args;
  const std::uint64_t next = scan_some(*hash, start, options, [&](const HashField& field) {
    if (!options.matches(field.name)) return;
    args.push_back(field.name);
    if (!options.no_values) args.push_back(field.value);
  });
  begin_scan_reply(call.reply(), next, args.size());
  for (const std::string_view arg : args) call.reply().bulk(arg);
}

constexpr CommandFlags kStores = kWrite | kDenyOom | kFast;
constexpr std::array<KeySpec, 3> kReadKey = {key_at(1, kRO | kAccess)};
constexpr std::string_view kAnyOrder = "nondeterministic_output_order";
constexpr std::string_view kPairsSyntax = "key field value [field value ...]";

// clang-format off
constexpr Command kHashCommands[] = {
    {.name = "hset", .run = hset, .arity = -4, .flags = kStores, .keys = {key_at(1, kRW | kUpdate)},
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = kPairsSyntax,
     .summary = "Sets fields, taking away their deadlines, and counts those that were new."},
    {.name = "hmset", .run = hmset, .arity = -4, .flags = kStores, .keys = {key_at(1, kRW | kUpdate)},
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = kPairsSyntax, .summary = "As HSET, but answers OK."},
    {.name = "hsetnx", .run = hsetnx, .arity = 4, .flags = kStores, .keys = {key_at(1, kRW | kInsert)},
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field value", .summary = "Sets a field unless it exists."},
    {.name = "hdel", .run = hdel, .arity = -3, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kDelete)},
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field [field ...]",
     .summary = "Removes fields, and counts those that were there."},
    {.name = "hincrby", .run = hincrby, .arity = 4, .flags = kStores,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field increment",
     .summary = "Adds an integer to a field, which starts at zero."},
    {.name = "hincrbyfloat", .run = hincrbyfloat, .arity = 4, .flags = kStores,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .prefetch = prefetch_element<Hash>,
     .since = "2.6.0", .syntax = "key field increment",
     .summary = "Adds a decimal number to a field, which starts at zero."},
    {.name = "hget", .run = hget, .arity = 3, .flags = kReadOnly | kFast, .keys = kReadKey,
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field", .summary = "Reads a field."},
    {.name = "hmget", .run = hmget, .arity = -3, .flags = kReadOnly | kFast, .keys = kReadKey,
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field [field ...]", .summary = "Reads several fields."},
    {.name = "hexists", .run = hexists, .arity = 3, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .prefetch = prefetch_element<Hash>,
     .since = "2.0.0", .syntax = "key field", .summary = "Tells whether a hash has a field."},
    {.name = "hstrlen", .run = hstrlen, .arity = 3, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .prefetch = prefetch_element<Hash>,
     .since = "3.2.0", .syntax = "key field", .summary = "Counts the bytes of a field's value."},
    {.name = "hlen", .run = count_elements<Hash>, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "2.0.0", .syntax = "key", .summary = "Counts the fields of a hash.",
     .differs = "Never counts a field that has expired; Redis does until it has removed it."},
    {.name = "hkeys", .run = list_parts<&HashField::name>, .arity = 2, .flags = kReadOnly, .keys = kReadKey,
     .tips = kAnyOrder, .since = "2.0.0", .syntax = "key", .summary = "Lists the names of a hash's fields."},
    {.name = "hvals", .run = list_parts<&HashField::value>, .arity = 2, .flags = kReadOnly, .keys = kReadKey,
     .tips = kAnyOrder, .since = "2.0.0", .syntax = "key", .summary = "Lists the values of a hash's fields."},
    {.name = "hgetall", .run = hgetall, .arity = 2, .flags = kReadOnly, .keys = kReadKey,
     .tips = kAnyOrder, .since = "2.0.0", .syntax = "key", .summary = "Reads a whole hash."},
    {.name = "hrandfield", .run = hrandfield, .arity = -2, .flags = kReadOnly, .keys = kReadKey,
     .tips = "nondeterministic_output", .since = "6.2.0", .syntax = "key [count [WITHVALUES]]",
     .summary = "Picks fields at random; a negative count allows repeats."},
    {.name = "hscan", .run = hscan, .arity = -3, .flags = kReadOnly, .keys = kReadKey,
     .tips = "nondeterministic_output", .since = "2.8.0",
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .summary = "Walks a hash a few fields at a time."},
};
// clang-format on

}  // namespace

void add_hash_commands(CommandTable& table) {
  table.add(Group::hash, kHashCommands);
  add_field_expiry_commands(table);
}

}  // namespace inlay::detail
