#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/list/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

using enum ListEnd;

enum class IfMissing : bool { create, skip };

// All of the items are pushed, or none.
template <ListEnd Side, IfMissing Missing>
[[gnu::flatten]] void push(Call& call) {
  auto list = call.write<List>(call.key());
  if (call.has_failed()) return;
  if (!list && Missing == IfMissing::skip) return call.reply().integer(0);

  List& items = list.ensure();
  const std::size_t old_size = items.size();
  try {
    for (const std::string_view item : call.args_from(2)) items.push(Side, item, call.limits());
  } catch (...) {
    items.pop(Side, items.size() - old_size);
    throw;
  }
  list.changed(Side == front ? "lpush" : "rpush", items.size() - old_size);
  call.reply().count(items.size());
}

std::optional<std::size_t> to_index(const Call& call, std::string_view arg, const List& list) {
  const auto size = static_cast<std::int64_t>(list.size());
  const std::int64_t index = to_integer(call, arg);
  if (call.has_failed() || index >= size || index < -size) return std::nullopt;
  return index < 0 ? size + index : index;
}

void lindex(Call& call) {
  const List* list = call.read<List>(call.key());
  const auto index = list != nullptr ? to_index(call, call.arg(2), *list) : std::nullopt;
  if (!index) return call.reply().null();
  call.reply().bulk(*list->at(*index));
}

void lset(Call& call) {
  auto list = call.write<List>(call.key());
  if (!list) return call.reply_error(kErrNoSuchKey);
  const std::optional<std::size_t> index = to_index(call, call.arg(2), list.view());
  if (!index) return call.reply_error("ERR index out of range");
  list->replace(*index, call.arg(3), call.limits());
  list.changed("lset");
  call.reply().ok();
}

void lrange(Call& call) {
  const std::int64_t start = to_integer(call, call.arg(2));
  const std::int64_t stop = to_integer(call, call.arg(3));
  const List* list = call.read<List>(call.key());
  const IndexRange range = list != nullptr ? clamp_range(start, stop, list->size()) : IndexRange{};
  call.reply().array(range.count);
  if (range.count == 0) return;
  List::Iterator item = list->at(range.first);
  for (std::size_t i = 0; i < range.count; ++i, ++item) call.reply().bulk(*item);
}

void ltrim(Call& call) {
  const std::int64_t start = to_integer(call, call.arg(2));
  const std::int64_t stop = to_integer(call, call.arg(3));
  if (auto list = call.write<List>(call.key())) {
    const std::size_t size = list.view().size();
    const IndexRange kept = clamp_range(start, stop, size);
    const std::size_t leading = kept.count > 0 ? kept.first : 0;
    list->pop(front, leading);
    list->pop(back, size - leading - kept.count);
    list.changed("ltrim", size - kept.count);
  }
  call.reply().ok();
}

void linsert(Call& call) {
  const bool after = is_keyword(call.arg(2), "AFTER");
  if (!after && !is_keyword(call.arg(2), "BEFORE")) return call.reply_error(kErrSyntax);
  auto list = call.write<List>(call.key());
  if (!list) return call.reply().integer(0);

  std::size_t index = 0;
  for (const std::string_view item : list.view()) {
    if (item == call.arg(3)) break;
    ++index;
  }
  if (index == list.view().size()) return call.reply().integer(-1);
  list->insert(after ? index + 1 : index, call.arg(4), call.limits());
  list.changed("linsert");
  call.reply().count(list.view().size());
}

void lrem(Call& call) {
  const std::int64_t count = to_symmetric_integer(call, call.arg(2));
  auto list = call.write<List>(call.key());
  if (!list) return call.reply().integer(0);

  const std::size_t most = count == 0 ? INT64_MAX : std::max(count, -count);
  const std::size_t removed =
      list->remove(call.arg(3), count < 0 ? back : front, most, call.limits());
  if (removed > 0) list.changed("lrem", removed);
  call.reply().count(removed);
}

struct Search {
  ListEnd from = front;
  std::size_t skipped_matches = 0;
  std::optional<std::size_t> count;
  std::size_t max_items = SIZE_MAX;
};

Search parse_search(const Call& call, Args args) {
  Search search;
  for (ArgReader options(call, args); options;) {
    if (options.accept("RANK", 1)) {
      const std::int64_t rank = to_symmetric_integer(call, options.next());
      if (rank == 0) {
        call.reject(
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... "
            "or use negative to start from the end of the list");
      }
      search.from = rank < 0 ? back : front;
      search.skipped_matches = std::max(rank, -rank) - 1;
    } else if (options.accept("COUNT", 1)) {
      search.count = to_limit(call, options.next(), "ERR COUNT can't be negative");
    } else if (options.accept("MAXLEN", 1)) {
      search.max_items = to_limit(call, options.next(), "ERR MAXLEN can't be negative");
    } else {
      call.reject(kErrSyntax);
    }
  }
  return search;
}

std::vector<std::size_t> find_positions(const List& list, std::string_view wanted, Search search) {
  const bool forward = search.from == front;
  const std::size_t last = list.size() - 1;
  std::vector<std::size_t> positions;
  List::Iterator item = list.at(forward ? 0 : last);
  for (std::size_t i = 0; i <= last && i < search.max_items; ++i, forward ? ++item : --item) {
    if (*item != wanted) continue;
    if (search.skipped_matches > 0) {
      --search.skipped_matches;
      continue;
    }
    positions.push_back(forward ? i : last - i);
    if (positions.size() == search.count.value_or(1)) break;
  }
  return positions;
}

void lpos(Call& call) {
  const Search search = parse_search(call, call.args_from(3));
  std::vector<std::size_t> positions;
  if (const List* list = call.read<List>(call.key())) {
    positions = find_positions(*list, call.arg(2), search);
  }
  if (search.count) {
    call.reply().array(positions.size());
  } else if (positions.empty()) {
    call.reply().null();
  }
  for (const std::size_t position : positions) call.reply().count(position);
}

constexpr CommandFlags kPushes = kWrite | kDenyOom | kFast;
constexpr std::string_view kPushSyntax = "key element [element ...]";

// clang-format off
constexpr Command kListCommands[] = {
    {.name = "lpush", .run = push<front, IfMissing::create>, .arity = -3, .flags = kPushes,
     .keys = {key_at(1, kRW | kInsert)}, .since = "1.0.0", .syntax = kPushSyntax,
     .summary = "Adds items at the head of a list, one after another."},
    {.name = "rpush", .run = push<back, IfMissing::create>, .arity = -3, .flags = kPushes,
     .keys = {key_at(1, kRW | kInsert)}, .since = "1.0.0", .syntax = kPushSyntax,
     .summary = "Adds items at the tail of a list."},
    {.name = "lpushx", .run = push<front, IfMissing::skip>, .arity = -3, .flags = kPushes,
     .keys = {key_at(1, kRW | kInsert)}, .since = "2.2.0", .syntax = kPushSyntax,
     .summary = "As LPUSH, but creates no list."},
    {.name = "rpushx", .run = push<back, IfMissing::skip>, .arity = -3, .flags = kPushes,
     .keys = {key_at(1, kRW | kInsert)}, .since = "2.2.0", .syntax = kPushSyntax,
     .summary = "As RPUSH, but creates no list."},
    {.name = "llen", .run = count_elements<List>, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "1.0.0", .syntax = "key", .summary = "Counts the items of a list."},
    {.name = "lindex", .run = lindex, .arity = 3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "1.0.0", .syntax = "key index", .summary = "Reads the item at an index."},
    {.name = "lset", .run = lset, .arity = 4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kUpdate)},
     .since = "1.0.0", .syntax = "key index element", .summary = "Replaces the item at an index.",
     .differs = "An index beyond 32 bits is out of range; in a short list Redis drops its high bits."},
    {.name = "lrange", .run = lrange, .arity = 4, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "1.0.0", .syntax = "key start stop", .summary = "Reads the items from one index to another."},
    {.name = "ltrim", .run = ltrim, .arity = 4, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "1.0.0", .syntax = "key start stop",
     .summary = "Keeps only the items from one index to another."},
    {.name = "linsert", .run = linsert, .arity = 5, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kInsert)}, .since = "2.2.0", .syntax = "key <BEFORE | AFTER> pivot element",
     .summary = "Adds an item beside the first one that equals the pivot."},
    {.name = "lrem", .run = lrem, .arity = 4, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "1.0.0", .syntax = "key count element",
     .summary = "Removes equal items: so many from the head, from the tail if negative, or all if zero."},
    {.name = "lpos", .run = lpos, .arity = -3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "6.0.6", .syntax = "key element [RANK rank] [COUNT num-matches] [MAXLEN len]",
     .summary = "Finds the indexes at which an item occurs."},
};
// clang-format on

}  // namespace

void add_list_commands(CommandTable& table) {
  table.add(Group::list, kListCommands);
  add_list_pop_commands(table);
}

}  // namespace inlay::detail
