// Taking members from either end of a sorted set, at once or when they come.

#include <algorithm>
#include <optional>

#include "server/commands/collections.hpp"
#include "server/commands/sorted_set/commands.hpp"

namespace inlay::detail {
namespace {

constexpr SortOrder kMin = SortOrder::ascending;
constexpr SortOrder kMax = SortOrder::descending;

// `count` is above zero and at most the size. The members are written first, so that a reply that
// fails loses none. Every form is logged as the plain one, which cannot block on replay.
template <class Visit>
void pop(Call& call, Write<SortedSet>& zset, SortOrder order, std::size_t count, Visit&& write) {
  const std::size_t size = zset.view().size();
  const RankRange ranks = order == kMin ? RankRange{0, count} : RankRange{size - count, size};
  zset.view().for_each(ranks, order, write);

  const std::string_view name = order == kMin ? "zpopmin" : "zpopmax";
  zset->erase(ranks);
  zset.changed(name, count);
  if (call.is_logging()) call.log_as({name, zset.key(), NumberText(std::uint64_t{count})});
}

template <SortOrder kOrder>
void zpop(Call& call) {
  if (call.arg_count() > 3) return call.reply_error(kErrSyntax);
  const bool counted = call.arg_count() == 3;
  const std::size_t wanted = counted ? to_count(call, call.arg(2)) : 1;

  auto zset = call.write<SortedSet>(call.key());
  const std::size_t count = zset ? std::min(wanted, zset.view().size()) : 0;
  const MemberReply reply(call.reply(), count, counted ? Scores::standard : Scores::flat);
  if (count > 0) pop(call, zset, kOrder, count, reply);
}

void wait_or_give_up(Call& call, Args keys, std::optional<Millis> timeout) {
  if (!call.can_block()) return call.reply().null_array();
  call.block({.keys = keys, .type = &kSortedSetType, .timeout = timeout});
}

template <SortOrder kOrder>
void bzpop(Call& call) {
  const auto timeout = to_timeout(call, call.args().back(), TimeUnit::seconds);
  const Args keys = call.args().subspan(1, call.arg_count() - 2);
  for (const std::string_view key : keys) {
    auto zset = call.write<SortedSet>(key);
    if (!zset) continue;
    return pop(call, zset, kOrder, 1, [&](ScoredMember entry) {
      call.reply().array(3);
      call.reply().bulk(key);
      call.reply().bulk(entry.member);
      call.reply().real(entry.score);
    });
  }
  wait_or_give_up(call, keys, timeout);
}

// False when all of the keys are missing.
bool pop_from_first_key(Call& call, const MultiPop& request) {
  for (const std::string_view key : request.keys) {
    auto zset = call.write<SortedSet>(key);
    if (!zset) continue;
    const std::size_t count = std::min(request.count, zset.view().size());
    call.reply().array(2);
    call.reply().bulk(key);
    pop(call, zset, request.from_first ? kMin : kMax, count,
        MemberReply(call.reply(), count, Scores::paired));
    return true;
  }
  return false;
}

void zmpop(Call& call) {
  const MultiPop request = parse_multi_pop(call, call.args_from(1), "MIN", "MAX");
  if (!pop_from_first_key(call, request)) call.reply().null_array();
}

void bzmpop(Call& call) {
  const MultiPop request = parse_multi_pop(call, call.args_from(2), "MIN", "MAX");
  const auto timeout = to_timeout(call, call.arg(1), TimeUnit::seconds);
  if (!pop_from_first_key(call, request)) wait_or_give_up(call, request.keys, timeout);
}

constexpr KeyFlags kPops = kRW | kAccess | kDelete;

// clang-format off
constexpr Command kPopCommands[] = {
    {.name = "zpopmin", .run = zpop<kMin>, .arity = -2, .flags = kWrite | kFast, .keys = {key_at(1, kPops)},
     .since = "5.0.0", .syntax = "key [count]", .summary = "Removes and returns the lowest members."},
    {.name = "zpopmax", .run = zpop<kMax>, .arity = -2, .flags = kWrite | kFast, .keys = {key_at(1, kPops)},
     .since = "5.0.0", .syntax = "key [count]", .summary = "Removes and returns the highest members."},
    {.name = "bzpopmin", .run = bzpop<kMin>, .arity = -3, .flags = kWrite | kBlocking | kFast,
     .keys = {key_range(1, -2, kPops)}, .since = "5.0.0", .syntax = "key [key ...] timeout",
     .summary = "Pops the lowest member of the first key that exists, or waits for one."},
    {.name = "bzpopmax", .run = bzpop<kMax>, .arity = -3, .flags = kWrite | kBlocking | kFast,
     .keys = {key_range(1, -2, kPops)}, .since = "5.0.0", .syntax = "key [key ...] timeout",
     .summary = "Pops the highest member of the first key that exists, or waits for one."},
    {.name = "zmpop", .run = zmpop, .arity = -4, .flags = kWrite, .keys = {counted_keys(1, kPops)},
     .since = "7.0.0", .syntax = "numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Pops members from the first key that exists."},
    {.name = "bzmpop", .run = bzmpop, .arity = -5, .flags = kWrite | kBlocking,
     .keys = {counted_keys(2, kPops)},
     .since = "7.0.0", .syntax = "timeout numkeys key [key ...] <MIN | MAX> [COUNT count]",
     .summary = "Pops members from the first key that exists, or waits for one."},
};
// clang-format on

}  // namespace

void add_sorted_set_pop_commands(CommandTable& table) {
  table.add(Group::sorted_set, kPopCommands);
}

}  // namespace inlay::detail
