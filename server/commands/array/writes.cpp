// Setting, inserting and deleting the elements of an array.

#include <algorithm>
#include <utility>
#include <vector>

#include "server/commands/array/commands.hpp"
#include "server/commands/array/syntax.hpp"
#include "server/commands/partial_change.hpp"

namespace inlay::detail {
namespace {

// Calls `put` with each group of `width` arguments from `first` on. The event is the command's
// name.
template <class Put>
void put_each(Call& call, Write<Array>& array, std::size_t first, std::size_t width, Put put) {
  std::size_t done = 0;
  change_each(
      call, width,
      [&](Args args) {
        put(args);
        ++done;
      },
      [&] { array.changed(call.command().name, done); }, first);
}

bool has_room(ArrayIndex first, std::size_t count) {
  return first <= kMaxArrayIndex && count - 1 <= kMaxArrayIndex - first;
}

void arset(Call& call) {
  ArrayIndex index = to_array_index(call, call.arg(2));
  if (!has_room(index, call.arg_count() - 3)) return call.reply_error("ERR array index overflow");
  auto array = call.write<Array>(call.key());
  if (call.has_failed()) return;
  array.ensure();
  const std::size_t old_size = array.view().size();
  put_each(call, array, 3, 1, [&](Args value) { array->set(index++, value[0], call.limits()); });
  call.reply().count(array->size() - old_size);
}

void armset(Call& call) {
  if (call.arg_count() % 2 != 0) return call.reply_error(call.arity_error());
  for (std::size_t i = 2; i < call.arg_count(); i += 2) to_array_index(call, call.arg(i));
  auto array = call.write<Array>(call.key());
  if (call.has_failed()) return;
  array.ensure();
  const std::size_t old_size = array.view().size();
  put_each(call, array, 2, 2,
           [&](Args pair) { array->set(to_array_index(call, pair[0]), pair[1], call.limits()); });
  call.reply().count(array->size() - old_size);
}

void insert_at(const Call& call, Array& array, ArrayIndex index, std::string_view value) {
  array.set(index, value, call.limits());
  array.cursor = index + 1;
}

void arinsert(Call& call) {
  auto array = call.write<Array>(call.key());
  if (call.has_failed()) return;
  array.ensure();
  if (!has_room(array.view().cursor, call.arg_count() - 2)) {
    return call.reply_error("ERR insert index overflow");
  }
  put_each(call, array, 2, 1,
           [&](Args value) { insert_at(call, *array, array->cursor, value[0]); });
  reply_index(call.reply(), array->cursor - 1);
}

// A ring does not record its size. It has shrunk if it reaches past `size`, and it has grown if it
// has wrapped around before `size`.
bool ring_was_resized(const Array& array, std::uint64_t size) {
  const std::uint64_t length = array.length();
  return length > size || (length < size && array.cursor != 0 && array.cursor < length);
}

// The newest elements of a ring, up to `size` and back to the first gap, from index 0 on.
Owned<Array> unwrapped_ring(const Call& call, const Array& ring, std::uint64_t size) {
  const std::uint64_t length = ring.length();
  const auto before = [length](ArrayIndex index) { return (index == 0 ? length : index) - 1; };
  ArrayElement::Scratch scratch;
  ArrayIndex oldest = ring.cursor == 0 ? 0 : (ring.cursor - 1) % length + 1;
  std::uint64_t kept = 0;
  for (; kept < std::min(size, length) && ring.get(before(oldest), scratch); ++kept) {
    oldest = before(oldest);
  }
  auto result = make_collection<Array>(call.heap());
  for (; result->cursor < kept; oldest = (oldest + 1) % length) {
    insert_at(call, *result, result->cursor, *ring.get(oldest, scratch));
  }
  return result;
}

void arring(Call& call) {
  const std::int64_t wanted = to_integer(call, call.arg(2), "ERR invalid size");
  if (wanted <= 0) return call.reply_error("ERR size must be positive");
  const auto size = static_cast<std::uint64_t>(wanted);
  auto ring = call.write<Array>(call.key());
  if (call.has_failed()) return;
  ring.ensure();
  Owned<Array> resized;
  if (ring_was_resized(ring.view(), size)) resized = unwrapped_ring(call, ring.view(), size);
  put_each(call, ring, 3, 1, [&](Args value) {
    // The resize takes effect together with the first value, so that both are logged or neither.
    Array& target = resized ? *resized : *ring;
    insert_at(call, target, target.cursor % size, value[0]);
    if (!resized) return;
    ring->swap(*resized);
    call.engine().keyspace().discard(std::move(resized));
  });
  reply_index(call.reply(), ring->cursor - 1);
}

void arseek(Call& call) {
  const ArrayIndex cursor = to_array_index(call, call.arg(2), kMaxArrayIndex + 1);
  auto array = call.write<Array>(call.key());
  if (!array) return call.reply().integer(0);
  array->cursor = cursor;
  array.changed("arseek");
  call.reply().integer(1);
}

// Each range is `Width` arguments: one index, or two.
template <std::size_t Width>
void erase_ranges(Call& call) {
  if ((call.arg_count() - 2) % Width != 0) return call.reply_error(call.arity_error());
  std::vector<ArrayRange> ranges;
  for (std::size_t i = 2; i < call.arg_count(); i += Width) {
    ranges.push_back(
        {to_array_index(call, call.arg(i)), to_array_index(call, call.arg(i + Width - 1))});
  }
  auto array = call.write<Array>(call.key());
  if (!array) return call.reply().integer(0);
  std::size_t erased = 0;
  for (const ArrayRange range : ranges) erased += array->erase(range);
  if (erased > 0) array.changed(call.command().name, erased);
  call.reply().count(erased);
}

constexpr KeySpec kUpdatedArray = key_at(1, kRW | kUpdate);

// clang-format off
constexpr Command kWriteCommands[] = {
    {.name = "arset", .run = arset, .arity = -4, .flags = kWrite | kDenyOom | kFast, .keys = {kUpdatedArray},
     .since = "8.8.0", .syntax = "key index value [value ...]",
     .summary = "Sets elements from an index on, and counts those that are new."},
    {.name = "armset", .run = armset, .arity = -4, .flags = kWrite | kDenyOom | kFast, .keys = {kUpdatedArray},
     .since = "8.8.0", .syntax = "key index value [index value ...]",
     .summary = "Sets the elements at any indexes, and counts those that are new."},
    {.name = "arinsert", .run = arinsert, .arity = -3, .flags = kWrite | kDenyOom | kFast, .keys = {kUpdatedArray},
     .since = "8.8.0", .syntax = "key value [value ...]",
     .summary = "Sets elements from the array's cursor on, and returns the last one's index."},
    {.name = "arring", .run = arring, .arity = -4, .flags = kWrite | kDenyOom, .keys = {kUpdatedArray},
     .since = "8.8.0", .syntax = "key size value [value ...]",
     .summary = "As ARINSERT, but the cursor wraps around at a size. A new size keeps the newest elements."},
    {.name = "arseek", .run = arseek, .arity = 3, .flags = kWrite | kFast, .keys = {kUpdatedArray},
     .since = "8.8.0", .syntax = "key index", .summary = "Moves the cursor of ARINSERT and ARRING."},
    {.name = "ardel", .run = erase_ranges<1>, .arity = -3, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.8.0", .syntax = "key index [index ...]", .summary = "Deletes elements, and leaves gaps."},
    {.name = "ardelrange", .run = erase_ranges<2>, .arity = -4, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.8.0", .syntax = "key start end [start end ...]", .summary = "Deletes the elements in ranges of indexes."},
};
// clang-format on

}  // namespace

void add_array_write_commands(CommandTable& table) { table.add(Group::array, kWriteCommands); }

}  // namespace inlay::detail
