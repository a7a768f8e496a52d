// Sorted sets, member by member.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/partial_change.hpp"
#include "server/commands/scan.hpp"
#include "server/commands/sorted_set/commands.hpp"

namespace inlay::detail {
namespace {

enum class Outcome : std::uint8_t { refused, unchanged, updated, added };

bool has_conditions(const AddOptions& options) {
  return options.only_new || options.only_existing || options.only_greater || options.only_less;
}

// Leaves the resulting score in `entry`.
Outcome add_member(SortedSet& zset, ScoredMember& entry, const AddOptions& options,
                   const PackLimits& limits) {
  if (has_conditions(options) || options.increment) {
    const std::optional<double> old = zset.score(entry.member);
    if (old ? options.only_new : options.only_existing) return Outcome::refused;
    if (old) {
      if (options.increment) entry.score += *old;
      if (std::isnan(entry.score)) fail("ERR resulting score is not a number (NaN)");
      if (options.only_greater && entry.score <= *old) return Outcome::refused;
      if (options.only_less && entry.score >= *old) return Outcome::refused;
    }
  }
  const std::optional<double> old = zset.put(entry.member, entry.score, limits);
  if (!old) return Outcome::added;
  return *old == entry.score ? Outcome::unchanged : Outcome::updated;
}

void log_scores(Call& call, const SortedSet& zset, std::span<const ScoredMember> members) {
  for (const ScoredMember& entry : members) {
    if (const auto score = zset.score(entry.member)) {
      call.log_as({"ZADD", call.key(), NumberText(*score), entry.member});
    }
  }
}

void reply_score(ReplyWriter& reply, std::optional<double> score) {
  score ? reply.real(*score) : reply.null();
}

// ZINCRBY reads options too, as in Redis, and then finds too few arguments.
template <bool kIncrement>
void zadd(Call& call) {
  AddOptions options{.increment = kIncrement};
  ArgReader args(call, call.args_from(2));
  while (
      accept_flag(args, "NX", options.only_new) || accept_flag(args, "XX", options.only_existing) ||
      accept_flag(args, "GT", options.only_greater) || accept_flag(args, "LT", options.only_less) ||
      accept_flag(args, "CH", options.count_changed) ||
      accept_flag(args, "INCR", options.increment)) {
  }

  const Args pairs = args.rest();
  if (pairs.empty() || pairs.size() % 2 != 0) return call.reply_error(kErrSyntax);
  if (options.only_new && options.only_existing) {
    return call.reply_error("ERR XX and NX options at the same time are not compatible");
  }
  if (options.only_new + options.only_greater + options.only_less > 1) {
    return call.reply_error("ERR GT, LT, and/or NX options at the same time are not compatible");
  }
  if (pairs.size() == 2) {
    const ScoredMember only{to_double(call, pairs[0]), pairs[1]};
    return add_members(call, options, {&only, 1});
  }
  if (options.increment) {
    return call.reply_error("ERR INCR option supports a single increment-element pair");
  }

  std::vector<ScoredMember> members;
  members.reserve(pairs.size() / 2);
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    members.push_back({to_double(call, pairs[i]), pairs[i + 1]});
  }
  add_members(call, options, members);
}

std::optional<double> score_in(const SortedSet* zset, std::string_view member) {
  return zset != nullptr ? zset->score(member) : std::nullopt;
}

void zscore(Call& call) {
  reply_score(call.reply(), score_in(call.read<SortedSet>(call.key()), call.arg(2)));
}

void zmscore(Call& call) {
  const auto* zset = call.read<SortedSet>(call.key());
  call.reply().array(call.arg_count() - 2);
  for (const std::string_view member : call.args_from(2)) {
    reply_score(call.reply(), score_in(zset, member));
  }
}

template <SortOrder kOrder>
void zrank(Call& call) {
  if (call.arg_count() > 4) return call.reply_error(call.arity_error());
  const bool with_score = call.arg_count() == 4;
  if (with_score && !is_keyword(call.arg(3), "WITHSCORE")) return call.reply_error(kErrSyntax);

  ReplyWriter& reply = call.reply();
  const auto* zset = call.read<SortedSet>(call.key());
  const auto rank = zset != nullptr ? zset->rank(call.arg(2)) : std::nullopt;
  if (!rank) return with_score ? reply.null_array() : reply.null();

  if (with_score) reply.array(2);
  reply.count(kOrder == SortOrder::ascending ? *rank : zset->size() - 1 - *rank);
  if (with_score) reply_score(reply, zset->score(call.arg(2)));
}

void zrandmember(Call& call) {
  const bool counted = call.arg_count() > 2;
  const RandomPicks picks =
      counted ? parse_random_picks(call, call.args_from(2), "WITHSCORES") : RandomPicks{1};
  const auto* zset = call.read<SortedSet>(call.key());
  ReplyWriter& reply = call.reply();
  if (zset == nullptr) return counted ? reply.array(0) : reply.null();
  if (!counted) return reply.bulk(zset->at(call.random().below(zset->size())).member);

  const std::uint64_t count = picks.count_among(zset->size(), call);
  zset->sample(call.random(), count, picks.repeats,
               MemberReply(reply, count, picks.with_values ? Scores::standard : Scores::none));
}

void zscan(Call& call) {
  std::uint64_t cursor = to_cursor(call, call.arg(2));
  const auto* zset = call.read<SortedSet>(call.key());
  if (zset == nullptr) return begin_scan_reply(call.reply(), 0, 0);

  const ScanOptions options = parse_scan_options(call, call.args_from(3), Scanned::members);
  if (call.has_failed()) return;
  std::vector<ScoredMember> found;
  cursor = scan_some(*zset, cursor, options, [&](ScoredMember entry) {
    if (options.matches(entry.member)) found.push_back(entry);
  });

  begin_scan_reply(call.reply(), cursor, 2 * found.size());
  for (const auto& [score, member] : found) {
    call.reply().bulk(member);
    // A small whole number is written alike either way, and the first is quicker.
    if (zset->is_packed() || (std::abs(score) < 1e6 && score == std::trunc(score))) {
      call.reply().bulk(NumberText(score));
    } else {
      call.reply().bulk(fmt::format("{:.17g}", score));  // Redis does not shorten these.
    }
  }
}

// clang-format off
constexpr Command kMemberCommands[] = {
    {.name = "zadd", .run = zadd<false>, .arity = -4, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .prefetch = prefetch_element<SortedSet, ElementAt::end>,
     .since = "1.2.0", .syntax = "key [NX | XX] [GT | LT] [CH] [INCR] score member [score member ...]",
     .summary = "Adds members, or changes their scores."},
    {.name = "zincrby", .run = zadd<true>, .arity = 4, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .prefetch = prefetch_element<SortedSet, ElementAt::end>,
     .since = "1.2.0", .syntax = "key increment member",
     .summary = "Adds to a member's score, which starts at zero."},
    {.name = "zrem", .run = remove_elements<SortedSet>, .arity = -3, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kDelete)},
     .prefetch = prefetch_element<SortedSet>,
     .since = "1.2.0", .syntax = "key member [member ...]", .summary = "Removes members."},
    {.name = "zcard", .run = count_elements<SortedSet>, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "1.2.0", .syntax = "key", .summary = "Counts the members."},
    {.name = "zscore", .run = zscore, .arity = 3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .prefetch = prefetch_element<SortedSet>,
     .since = "1.2.0", .syntax = "key member", .summary = "Returns a member's score."},
    {.name = "zmscore", .run = zmscore, .arity = -3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .prefetch = prefetch_element<SortedSet>,
     .since = "6.2.0", .syntax = "key member [member ...]", .summary = "Returns several members' scores."},
    {.name = "zrank", .run = zrank<SortOrder::ascending>, .arity = -3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .prefetch = prefetch_element<SortedSet>,
     .since = "2.0.0", .syntax = "key member [WITHSCORE]",
     .summary = "Returns a member's position, counted from the lowest score."},
    {.name = "zrevrank", .run = zrank<SortOrder::descending>, .arity = -3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .prefetch = prefetch_element<SortedSet>,
     .since = "2.0.0", .syntax = "key member [WITHSCORE]",
     .summary = "Returns a member's position, counted from the highest score."},
    {.name = "zrandmember", .run = zrandmember, .arity = -2, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .tips = "nondeterministic_output",
     .since = "6.2.0", .syntax = "key [count [WITHSCORES]]",
     .summary = "Picks members at random; with a negative count they may repeat."},
    {.name = "zscan", .run = zscan, .arity = -3, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .tips = "nondeterministic_output",
     .since = "2.8.0", .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks the members and their scores, a few at a time."},
};
// clang-format on

}  // namespace

void add_members(Call& call, const AddOptions& options, std::span<const ScoredMember> members) {
  auto zset = call.write<SortedSet>(call.key());
  if (call.has_failed()) return;
  if (!zset && options.only_existing) {
    return options.increment ? call.reply().null() : call.reply().integer(0);
  }

  SortedSet& set = zset.ensure();
  const PackLimits& limits = call.limits();
  set.expect(members.size(), limits);

  std::size_t done = 0;
  std::size_t added = 0;
  std::size_t changed = 0;
  std::optional<double> last_score;
  const auto add_all = [&] {
    for (; done < members.size(); ++done) {
      ScoredMember entry = members[done];
      const Outcome outcome = add_member(set, entry, options, limits);
      added += outcome == Outcome::added;
      changed += outcome == Outcome::added || outcome == Outcome::updated;
      if (outcome != Outcome::refused) last_score = entry.score;
    }
  };
  change_then_declare(add_all, [&] {
    if (changed == 0) return;
    zset.changed(options.increment ? "zincr" : "zadd", changed);
    if (done < members.size()) log_scores(call, set, members.first(done));
  });

  if (options.increment) return reply_score(call.reply(), last_score);
  call.reply().count(options.count_changed ? changed : added);
}

void store_members(Call& call, std::string_view key, std::span<ScoredMember> members,
                   std::string_view event) {
  auto result = make_collection<SortedSet>(call.heap());
  result->fill(members, call.limits());
  call.reply().count(call.write_any(key).store(std::move(result), event));
}

void add_sorted_set_commands(CommandTable& table) {
  table.add(Group::sorted_set, kMemberCommands);
  add_sorted_set_range_commands(table);
  add_sorted_set_pop_commands(table);
  add_sorted_set_algebra_commands(table);
  add_geo_commands(table);
}

}  // namespace inlay::detail
