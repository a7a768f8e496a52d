// Strings as HyperLogLog sketches.

#include "server/commands/string/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/keys.hpp"
#include "storage/types/string/hyperloglog.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrCorrupt = "INVALIDOBJ Corrupted HLL object detected";

std::optional<std::string_view> as_sketch(const Call& call, std::optional<std::string_view> bytes) {
  if (!bytes || is_hyperloglog(*bytes)) return bytes;
  call.reject("WRONGTYPE Key is not a valid HyperLogLog string value.");
  return std::nullopt;
}

HyperLogLog edit_sketch(const Call& call, KeyWrite& key) {
  return {as_sketch(call, key.string()) ? key.edit_string() : std::span<char>(),
          static_cast<std::size_t>(call.limits().hll_sparse_bytes)};
}

void store(KeyWrite& key, const HyperLogLog& sketch, std::size_t changes) {
  if (const auto bytes = sketch.replacement()) key.update_string(*bytes);
  key.changed(EventClass::string, "pfadd", changes);
}

HyperLogLogUnion read_union(const Call& call) {
  HyperLogLogUnion all;
  for (const std::string_view key : call.args_from(1)) {
    const auto bytes = as_sketch(call, call.read_string(key));
    if (bytes && !all.add(*bytes)) call.reject(kErrCorrupt);
  }
  return all;
}

void pfadd(Call& call) {
  auto key = call.write_string(call.key());
  std::size_t changes = key ? 0 : 1;
  HyperLogLog sketch = edit_sketch(call, key);
  if (call.has_failed()) return;
  for (const std::string_view element : call.args_from(2)) {
    const HyperLogLog::Outcome outcome = sketch.add(element);
    if (outcome == HyperLogLog::Outcome::corrupt) return call.reply_error(kErrCorrupt);
    changes += outcome == HyperLogLog::Outcome::changed;
  }
  if (changes > 0) store(key, sketch, changes);
  call.reply().integer(changes > 0);
}

void pfcount(Call& call) {
  if (call.arg_count() > 2) {
    const HyperLogLogUnion all = read_union(call);
    return call.reply().count(call.has_failed() ? 0 : all.cardinality());
  }

  const auto bytes = as_sketch(call, call.read_string(call.key()));
  if (!bytes) return call.reply().integer(0);
  if (const auto cached = cached_cardinality(*bytes)) return call.reply().count(*cached);

  HyperLogLogUnion sketch;
  if (!sketch.add(*bytes)) return call.reply_error(kErrCorrupt);
  const std::uint64_t cardinality = sketch.cardinality();
  auto key = call.write_any(call.key());
  cache_cardinality(key.edit_string(), cardinality);
  call.log_as(call.args());
  key.changed_quietly();
  call.engine().keys().signal(call.db(), call.key(), KeyChange::by_client);
  call.reply().count(cardinality);
}

void pfmerge(Call& call) {
  const HyperLogLogUnion all = read_union(call);
  if (call.has_failed()) return;
  auto key = call.write_any(call.key());
  HyperLogLog sketch = edit_sketch(call, key);
  sketch.assign(all);
  store(key, sketch, 1);
  call.reply().ok();
}

// clang-format off
constexpr Command kHyperLogLogCommands[] = {
    {.name = "pfadd", .run = pfadd, .arity = -2, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kInsert)}, .since = "2.8.9", .syntax = "key [element ...]",
     .summary = "Notes elements in a sketch, and says whether that changed it.",
     .differs = "On finding a sparse sketch corrupt it changes nothing; Redis keeps the elements before."},
    {.name = "pfcount", .run = pfcount, .arity = -2, .flags = kReadOnly | kMayReplicate,
     .keys = {key_range(1, -1, kRW | kAccess)}, .since = "2.8.9", .syntax = "key [key ...]",
     .summary = "Estimates how many distinct elements the sketches have seen between them."},
    {.name = "pfmerge", .run = pfmerge, .arity = -2, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kAccess | kInsert), key_range(2, -1, kRO | kAccess)},
     .since = "2.8.9", .syntax = "destkey [sourcekey ...]",
     .summary = "Adds to one sketch all that the others have seen."},
};
// clang-format on

}  // namespace

void add_hyperloglog_commands(CommandTable& table) {
  table.add(Group::hyperloglog, kHyperLogLogCommands);
}

}  // namespace inlay::detail
