#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "server/commands/collections.hpp"
#include "server/commands/list/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

using enum ListEnd;

ListEnd to_side(const Call& call, std::string_view arg) {
  if (is_keyword(arg, "LEFT")) return front;
  if (!is_keyword(arg, "RIGHT")) call.reject(kErrSyntax);
  return back;
}

// Both the event and the command that is logged for a pop.
constexpr std::string_view pop_name(ListEnd side) { return side == front ? "lpop" : "rpop"; }

std::optional<Millis> timeout_at(const Call& call, std::size_t index) {
  return to_timeout(call, call.arg(index), TimeUnit::seconds);
}

// Items are written to the reply before they are removed, so a reply that fails loses none.

void pop_one(Call& call, Write<List>& list, ListEnd side) {
  call.reply().bulk(list.view().peek(side));
  list->pop(side);
  list.changed(pop_name(side));
}

[[gnu::noinline]] std::size_t pop_many(Call& call, Write<List>& list, ListEnd side,
                                       std::size_t most) {
  const List& items = list.view();
  const std::size_t count = std::min(most, items.size());
  call.reply().array(count);
  if (count == 0) return 0;
  List::Iterator item = items.at(side == front ? 0 : items.size() - 1);
  for (std::size_t i = 0; i < count; ++i, side == front ? ++item : --item) call.reply().bulk(*item);
  list->pop(side, count);
  list.changed(pop_name(side), count);
  return count;
}

template <ListEnd Side>
[[gnu::flatten]] void pop(Call& call) {
  if (call.arg_count() > 3) return call.reply_error(call.arity_error());
  const bool counted = call.arg_count() == 3;
  const std::size_t count = counted ? to_count(call, call.arg(2)) : 1;
  auto list = call.write<List>(call.key());
  if (!list) return counted ? call.reply().null_array() : call.reply().null();
  if (!counted) return pop_one(call, list, Side);
  pop_many(call, list, Side, count);
}

template <ListEnd Side>
void blocking_pop(Call& call) {
  const std::optional<Millis> timeout = timeout_at(call, call.arg_count() - 1);
  const Args keys = call.args().subspan(1, call.arg_count() - 2);
  for (const std::string_view key : keys) {
    auto list = call.write<List>(key);
    if (!list) continue;
    call.reply().array(2);
    call.reply().bulk(key);
    pop_one(call, list, Side);
    return call.log_as({pop_name(Side), key});
  }
  if (!call.can_block()) return call.reply().null_array();
  call.block({.keys = keys, .type = &kListType, .timeout = timeout});
}

// False, with no reply, if none of the keys exists.
bool pop_from_first_list(Call& call, const MultiPop& request) {
  const ListEnd side = request.from_first ? front : back;
  for (const std::string_view key : request.keys) {
    auto list = call.write<List>(key);
    if (!list) continue;
    call.reply().array(2);
    call.reply().bulk(key);
    const std::uint64_t count = pop_many(call, list, side, request.count);
    call.log_as({pop_name(side), key, NumberText(count)});
    return true;
  }
  return false;
}

MultiPop parse_list_pop(const Call& call, Args args) {
  return parse_multi_pop(call, args, "LEFT", "RIGHT");
}

void lmpop(Call& call) {
  if (!pop_from_first_list(call, parse_list_pop(call, call.args_from(1))))
    call.reply().null_array();
}

void blmpop(Call& call) {
  const MultiPop request = parse_list_pop(call, call.args_from(2));
  const std::optional<Millis> timeout = timeout_at(call, 1);
  if (pop_from_first_list(call, request)) return;
  if (!call.can_block()) return call.reply().null_array();
  call.block({.keys = request.keys, .type = &kListType, .timeout = timeout});
}

struct Move {
  ListEnd from = back;
  ListEnd to = front;
};

Move parse_move(const Call& call) {
  return {to_side(call, call.arg(3)), to_side(call, call.arg(4))};
}

// False, with no reply, if the source is missing. The item leaves it only once it has arrived.
bool move_item(Call& call, Move move) {
  auto source = call.write<List>(call.key());
  if (!source) return false;
  const auto deliver = [&](Write<List>& target, std::string_view item) {
    call.reply().bulk(item);
    target.ensure().push(move.to, item, call.limits());
    source->pop(move.from);
    target.changed(move.to == front ? "lpush" : "rpush", 0);
    source.changed(pop_name(move.from));
  };
  if (call.arg(2) == call.key()) {
    deliver(source, std::string(source.view().peek(move.from)));
  } else {
    auto target = call.write<List>(call.arg(2));
    if (!call.has_failed()) deliver(target, source.view().peek(move.from));
  }
  return true;
}

void lmove(Call& call) {
  if (!move_item(call, parse_move(call))) call.reply().null();
}

void rpoplpush(Call& call) {
  if (!move_item(call, {})) call.reply().null();
}

void move_or_block(Call& call, Move move) {
  const std::optional<Millis> timeout = timeout_at(call, call.arg_count() - 1);
  if (move_item(call, move)) {
    const auto arg = [](ListEnd side) { return side == front ? "LEFT" : "RIGHT"; };
    return call.log_as({"LMOVE", call.key(), call.arg(2), arg(move.from), arg(move.to)});
  }
  if (!call.can_block()) return call.reply().null();
  call.block({.keys = call.args().subspan(1, 1), .type = &kListType, .timeout = timeout});
}

void blmove(Call& call) { move_or_block(call, parse_move(call)); }

void brpoplpush(Call& call) { move_or_block(call, {}); }

constexpr KeyFlags kPopped = kRW | kAccess | kDelete;
constexpr std::array<KeySpec, 3> kMoveKeys = {key_at(1, kPopped), key_at(2, kRW | kInsert)};

// clang-format off
constexpr Command kPopCommands[] = {
    {.name = "lpop", .run = pop<front>, .arity = -2, .flags = kWrite | kFast, .keys = {key_at(1, kPopped)},
     .since = "1.0.0", .syntax = "key [count]", .summary = "Takes items from the head of a list."},
    {.name = "rpop", .run = pop<back>, .arity = -2, .flags = kWrite | kFast, .keys = {key_at(1, kPopped)},
     .since = "1.0.0", .syntax = "key [count]", .summary = "Takes items from the tail of a list."},
    {.name = "blpop", .run = blocking_pop<front>, .arity = -3, .flags = kWrite | kBlocking,
     .keys = {key_range(1, -2, kPopped)}, .since = "2.0.0", .syntax = "key [key ...] timeout",
     .summary = "Takes the head of the first list that has one, waiting if none does."},
    {.name = "brpop", .run = blocking_pop<back>, .arity = -3, .flags = kWrite | kBlocking,
     .keys = {key_range(1, -2, kPopped)}, .since = "2.0.0", .syntax = "key [key ...] timeout",
     .summary = "Takes the tail of the first list that has one, waiting if none does."},
    {.name = "lmpop", .run = lmpop, .arity = -4, .flags = kWrite, .keys = {counted_keys(1, kPopped)},
     .since = "7.0.0", .syntax = "numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "Takes items from one end of the first list that has any."},
    {.name = "blmpop", .run = blmpop, .arity = -5, .flags = kWrite | kBlocking,
     .keys = {counted_keys(2, kPopped)},
     .since = "7.0.0", .syntax = "timeout numkeys key [key ...] <LEFT | RIGHT> [COUNT count]",
     .summary = "As LMPOP, but waits while all of the lists are empty."},
    {.name = "lmove", .run = lmove, .arity = 5, .flags = kWrite | kDenyOom, .keys = kMoveKeys,
     .since = "6.2.0", .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT>",
     .summary = "Moves an item from an end of one list to an end of another, and returns it."},
    {.name = "blmove", .run = blmove, .arity = 6, .flags = kWrite | kDenyOom | kBlocking, .keys = kMoveKeys,
     .since = "6.2.0", .syntax = "source destination <LEFT | RIGHT> <LEFT | RIGHT> timeout",
     .summary = "As LMOVE, but waits while the source is empty."},
    {.name = "rpoplpush", .run = rpoplpush, .arity = 3, .flags = kWrite | kDenyOom, .keys = kMoveKeys,
     .since = "1.2.0", .syntax = "source destination",
     .summary = "Moves the tail of one list to the head of another, and returns it."},
    {.name = "brpoplpush", .run = brpoplpush, .arity = 4, .flags = kWrite | kDenyOom | kBlocking,
     .keys = kMoveKeys, .since = "2.2.0", .syntax = "source destination timeout",
     .summary = "As RPOPLPUSH, but waits while the source is empty."},
};
// clang-format on

}  // namespace

void add_list_pop_commands(CommandTable& table) { table.add(Group::list, kPopCommands); }

}  // namespace inlay::detail
