// Reading an array by index, and describing it.

#include <algorithm>

#include "server/commands/array/commands.hpp"
#include "server/commands/array/syntax.hpp"

namespace inlay::detail {
namespace {

// ARGET and ARMGET.
template <bool Many>
void get_elements(Call& call) {
  const auto* array = call.read<Array>(call.key());
  if (Many) call.reply().array(call.arg_count() - 2);
  for (const std::string_view index : call.args_from(2)) {
    reply_element(call.reply(), array, to_array_index(call, index));
  }
}

void argetrange(Call& call) {
  constexpr std::uint64_t kMaxItems = 1'000'000;
  const ArrayRange range = to_array_range(call, call.args_from(2));
  const auto* array = call.read<Array>(call.key());
  if (call.has_failed()) return;
  const std::uint64_t count = range.high() - range.low() + 1;
  if (count > kMaxItems) return call.reply_error("ERR range exceeds maximum of 1000000 items");
  call.reply().array(count);
  for (std::uint64_t i = 0; i < count; ++i) {
    reply_element(call.reply(), array, range.start < range.end ? range.start + i : range.start - i);
  }
}

void arscan(Call& call) {
  const ArrayRange range = to_array_range(call, call.args_from(2));
  if (call.arg_count() != 4 && call.arg_count() != 6) return call.reply_error(call.arity_error());
  std::size_t limit = SIZE_MAX;
  if (ArgReader options(call, call.args_from(4)); options) {
    if (!options.accept("LIMIT")) return call.reply_error(kErrSyntax);
    limit = to_positive_limit(call, options.next());
  }
  const auto* array = call.read<Array>(call.key());
  if (array == nullptr) return call.reply().array(0);
  std::size_t count = 0;
  for (auto ahead = array->read(range); count < limit && ahead.next();) ++count;
  call.reply().array(count);
  for (auto item = array->read(range); count > 0 && item.next(); --count) {
    reply_index_and_value(call.reply(), item.index(), item.value());
  }
}

void arlastitems(Call& call) {
  const std::int64_t wanted = to_integer(call, call.arg(2), "ERR invalid COUNT");
  if (wanted <= 0) return call.reply().array(0);
  if (call.arg_count() > 4) return call.reply_error(call.arity_error());
  const bool newest_first = call.arg_count() == 4;
  if (newest_first && !is_keyword(call.arg(3), "REV")) return call.reply_error(kErrSyntax);
  const auto* array = call.read<Array>(call.key());
  if (array == nullptr) return call.reply().array(0);

  // It walks back from the cursor, gaps included, and from index 0 on to the array's end.
  const std::size_t count = std::min<std::size_t>(wanted, array->size());
  const std::uint64_t length = array->length();
  call.reply().array(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t steps = newest_first ? i + 1 : count - i;
    const ArrayIndex index = array->cursor - steps + (steps > array->cursor ? length : 0);
    reply_element(call.reply(), array, index);
  }
}

void arlen(Call& call) {
  const auto* array = call.read<Array>(call.key());
  reply_index(call.reply(), array != nullptr ? array->length() : 0);
}

void arnext(Call& call) {
  const auto* array = call.read<Array>(call.key());
  const ArrayIndex cursor = array != nullptr ? array->cursor : 0;
  cursor > kMaxArrayIndex ? call.reply().null() : reply_index(call.reply(), cursor);
}

void arinfo(Call& call) {
  ArgReader options(call, call.args_from(2));
  const bool full = options.accept("FULL");
  if (options) return call.reply_error(kErrSyntax);
  const auto* array = call.read<Array>(call.key());
  if (array == nullptr) return call.reply_error(kErrNoSuchKey);

  ReplyWriter& reply = call.reply();
  const auto number = [&](std::string_view name, std::uint64_t value) {
    reply.bulk(name);
    reply_index(reply, value);
  };
  const auto ratio = [&](std::string_view name, std::size_t total, std::size_t count) {
    reply.bulk(name);
    reply.real(count == 0 ? 0 : static_cast<double>(total) / static_cast<double>(count));
  };
  reply.map(full ? 12 : 7);
  number("count", array->size());
  number("len", array->length());
  number("next-insert-index", array->cursor > kMaxArrayIndex ? 0 : array->cursor);
  number("slices", array->slice_count());
  number("directory-size", array->slice_count());
  number("super-dir-entries", 0);
  number("slice-size", array->slice_size());
  if (!full) return;
  const Array::SliceTotals dense = array->slice_totals(false);
  const Array::SliceTotals sparse = array->slice_totals(true);
  number("dense-slices", dense.count);
  number("sparse-slices", sparse.count);
  ratio("avg-dense-size", dense.capacity, dense.count);
  ratio("avg-dense-fill", dense.elements, dense.capacity);
  ratio("avg-sparse-size", sparse.capacity, sparse.count);
}

constexpr KeySpec kReadArray = key_at(1, kRO | kAccess);

// clang-format off
constexpr Command kReadCommands[] = {
    {.name = "arget", .run = get_elements<false>, .arity = 3, .flags = kReadOnly | kFast, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key index", .summary = "Gives the element at an index."},
    {.name = "armget", .run = get_elements<true>, .arity = -3, .flags = kReadOnly | kFast, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key index [index ...]", .summary = "Gives the elements at several indexes."},
    {.name = "argetrange", .run = argetrange, .arity = 4, .flags = kReadOnly, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key start end", .summary = "Gives a range of up to a million indexes, with null for each gap."},
    {.name = "arscan", .run = arscan, .arity = -4, .flags = kReadOnly, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key start end [LIMIT limit]", .summary = "Gives the elements in a range with their indexes, without the gaps."},
    {.name = "arlastitems", .run = arlastitems, .arity = -3, .flags = kReadOnly, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key count [REV]", .summary = "Gives the elements that come just before the cursor."},
    {.name = "arlen", .run = arlen, .arity = 2, .flags = kReadOnly | kFast, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key", .summary = "Gives one more than the highest index in use."},
    {.name = "arcount", .run = count_elements<Array>, .arity = 2, .flags = kReadOnly | kFast, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key", .summary = "Counts the elements, without the gaps."},
    {.name = "arnext", .run = arnext, .arity = 2, .flags = kReadOnly | kFast, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key", .summary = "Gives the index that ARINSERT fills next."},
    {.name = "arinfo", .run = arinfo, .arity = -2, .flags = kReadOnly, .keys = {kReadArray},
     .since = "8.8.0", .syntax = "key [FULL]", .summary = "Describes an array and its slices.",
     .differs = "The slices are in one tree: directory-size is their count, and super-dir-entries is 0. "
                "A slice counts as dense if it has no gap between its elements."},
};
// clang-format on

}  // namespace

void add_array_read_commands(CommandTable& table) { table.add(Group::array, kReadCommands); }

}  // namespace inlay::detail
