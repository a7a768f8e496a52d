// Strings as counters and as ranges of bytes.

#include <algorithm>
#include <cmath>
#include <string>

#include "protocol/copy_bytes.hpp"
#include "server/commands/string/commands.hpp"
#include "server/commands/string/string_reply.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

void add(Call& call, std::int64_t amount) {
  KeyWrite key = call.write_string(call.key());
  if (call.has_failed()) return;
  const auto old = parse_integer(key.string().value_or("0"));
  if (!old) return call.reply_error(kErrNotInteger);
  std::int64_t value = 0;
  if (__builtin_add_overflow(*old, amount, &value)) return call.reply_error(kErrOverflow);
  key.update_string(NumberText(value));
  key.changed(EventClass::string, "incrby");
  call.reply().integer(value);
}

void incr(Call& call) { add(call, 1); }
void decr(Call& call) { add(call, -1); }
void incrby(Call& call) { add(call, to_integer(call, call.arg(2))); }

void decrby(Call& call) {
  const std::int64_t amount = to_integer(call, call.arg(2));
  if (amount == INT64_MIN) return call.reply_error("ERR decrement would overflow");
  add(call, -amount);
}

void incrbyfloat(Call& call) {
  KeyWrite key = call.write_string(call.key());
  if (call.has_failed()) return;
  const auto value = parse_long_double(key.string().value_or("0"));
  const auto amount = parse_long_double(call.arg(2));
  if (!value || !amount) return call.reply_error(kErrNotFloat);
  if (!std::isfinite(*value + *amount)) return call.reply_error(kErrNanOrInfinity);
  const std::string text = format_long_double(*value + *amount);
  key.update_string(text);
  key.changed(EventClass::string, "incrbyfloat");
  // Another machine's long double might round otherwise.
  call.log_as({"SET", call.key(), text, "KEEPTTL"});
  call.reply().bulk(text);
}

// Returns the string's new length.
std::size_t write_at(const Call& call, KeyWrite& key, std::size_t offset, std::string_view bytes) {
  if (offset + bytes.size() > static_cast<std::size_t>(call.config().proto_max_bulk_len) &&
      !call.is_replayed()) {
    fail(kErrStringTooLong);
  }
  const std::span<char> text = key.edit_string(offset + bytes.size());
  copy_bytes(text.data() + offset, bytes);
  return text.size();
}

void append(Call& call) {
  KeyWrite key = call.write_string(call.key());
  if (call.has_failed()) return;
  if (const auto text = key.string()) {
    write_at(call, key, text->size(), call.arg(2));
  } else {
    key.set(call.arg(2));
  }
  key.changed(EventClass::string, "append");
  call.reply().count(key.string()->size());
}

void setrange(Call& call) {
  const std::int64_t offset = to_integer(call, call.arg(2));
  if (offset < 0) return call.reply_error("ERR offset is out of range");
  KeyWrite key = call.write_string(call.key());
  if (call.has_failed()) return;
  const std::size_t size = key.string().value_or("").size();
  if (call.arg(3).empty()) return call.reply().count(size);
  const std::size_t new_size = write_at(call, key, static_cast<std::size_t>(offset), call.arg(3));
  key.changed(EventClass::string, "setrange");
  call.reply().count(new_size);
}

void string_length(Call& call) {
  call.reply().count(call.read_string(call.key()).value_or("").size());
}

void getrange(Call& call) {
  const std::int64_t start = to_integer(call, call.arg(2));
  const std::int64_t stop = to_integer(call, call.arg(3));
  const Entry* entry = call.read_string_entry(call.key());
  const std::string_view text = entry != nullptr ? entry->string() : "";
  if (text.empty() || (start < 0 && stop < start)) return call.reply().bulk("");
  // Unlike a list's, an end before the beginning counts as the first byte.
  const IndexRange range =
      clamp_range(start, std::max<std::int64_t>(stop, -std::ssize(text)), text.size());
  reply_string(call.reply(), *entry, text.substr(range.first, range.count));
}

constexpr CommandFlags kCounts = kWrite | kDenyOom | kFast;
constexpr KeySpec kCounter = key_at(1, kRW | kAccess | kUpdate);

// clang-format off
constexpr Command kEditCommands[] = {
    {.name = "incr", .run = incr, .arity = 2, .flags = kCounts, .keys = {kCounter},
     .since = "1.0.0", .syntax = "key", .summary = "Adds one to a counter, which starts from zero."},
    {.name = "decr", .run = decr, .arity = 2, .flags = kCounts, .keys = {kCounter},
     .since = "1.0.0", .syntax = "key", .summary = "Takes one from a counter, which starts from zero."},
    {.name = "incrby", .run = incrby, .arity = 3, .flags = kCounts, .keys = {kCounter},
     .since = "1.0.0", .syntax = "key increment", .summary = "Adds an integer to a counter."},
    {.name = "decrby", .run = decrby, .arity = 3, .flags = kCounts, .keys = {kCounter},
     .since = "1.0.0", .syntax = "key decrement", .summary = "Takes an integer from a counter."},
    {.name = "incrbyfloat", .run = incrbyfloat, .arity = 3, .flags = kCounts, .keys = {kCounter},
     .since = "2.6.0", .syntax = "key increment", .summary = "Adds a decimal number to a counter."},
    {.name = "append", .run = append, .arity = 3, .flags = kCounts, .keys = {key_at(1, kRW | kInsert)},
     .since = "2.0.0", .syntax = "key value", .summary = "Adds bytes to the end of a string."},
    {.name = "setrange", .run = setrange, .arity = 4, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kUpdate)}, .since = "2.2.0", .syntax = "key offset value",
     .summary = "Overwrites bytes of a string, padding it with zeros as needed."},
    {.name = "strlen", .run = string_length, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "2.2.0", .syntax = "key", .summary = "Counts a string's bytes."},
    {.name = "getrange", .run = getrange, .arity = 4, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "2.4.0", .syntax = "key start end", .summary = "Gives a range of a string's bytes."},
    {.name = "substr", .run = getrange, .arity = 4, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "1.0.0", .syntax = "key start end", .summary = "The older name of GETRANGE."},
};
// clang-format on

}  // namespace

void add_string_edit_commands(CommandTable& table) { table.add(Group::string, kEditCommands); }

}  // namespace inlay::detail
