// Sorted sets by range of ranks, of scores or of members.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>

#include "protocol/up_to_nul.hpp"
#include "server/commands/sorted_set/commands.hpp"

namespace inlay::detail {
namespace {

enum class By : std::uint8_t { rank, score, lex };

enum class End : std::uint8_t { low, high };

Ties ties_at(End end, bool exclusive) {
  return exclusive == (end == End::low) ? Ties::after : Ties::before;
}

// "5", "(5" or "-inf".
class ScoreBound {
 public:
  ScoreBound(const Call& call, std::string_view arg, End end)
      : ties_(ties_at(end, arg.starts_with('('))) {
    const auto score = parse_loose_double(arg.substr(arg.starts_with('(') ? 1 : 0));
    if (!score) call.reject("ERR min or max is not a float");
    score_ = score.value_or(0);
  }

  std::size_t rank_in(const SortedSet& zset) const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (score_ == -kInfinity && ties_ == Ties::before) return 0;
    if (score_ == kInfinity && ties_ == Ties::after) return zset.size();
    return zset.rank_of_score(score_, ties_);
  }

 private:
  Ties ties_;
  double score_;
};

// "[a", "(a", "-" or "+".
class LexBound {
 public:
  LexBound(const Call& call, std::string_view arg, End end)
      : ties_(ties_at(end, arg.starts_with('('))) {
    const std::string_view sign = up_to_nul(arg);
    if (arg.starts_with('(') || arg.starts_with('[')) {
      member_ = arg.substr(1);
    } else if (sign != "-" && sign != "+") {
      call.reject("ERR min or max not valid string range item");
    }
    is_top_ = sign == "+";
  }

  std::size_t rank_in(const SortedSet& zset) const {
    if (member_) return zset.rank_of_member(*member_, ties_);
    return is_top_ ? zset.size() : 0;
  }

 private:
  Ties ties_;
  std::optional<std::string_view> member_;
  bool is_top_;
};

template <class Bound>
struct Interval {
  Interval(const Call& call, std::string_view min, std::string_view max)
      : low(call, min, End::low), high(call, max, End::high) {}

  RankRange ranks_in(const SortedSet& zset) const {
    const std::size_t begin = low.rank_in(zset);
    return {begin, std::max(begin, high.rank_in(zset))};
  }

  Bound low;
  Bound high;
};

using ScoreRange = Interval<ScoreBound>;
using LexRange = Interval<LexBound>;

// Positions as LRANGE takes them.
struct PositionRange {
  PositionRange(const Call& call, std::string_view from, std::string_view to)
      : start(to_integer(call, from)), stop(to_integer(call, to)) {}

  RankRange ranks_in(const SortedSet& zset) const {
    const IndexRange range = clamp_range(start, stop, zset.size());
    return {range.first, range.first + range.count};
  }

  std::int64_t start;
  std::int64_t stop;
};

// `part` counts from the end of `whole` at which a walk in `order` starts.
RankRange within(RankRange whole, RankRange part, SortOrder order) {
  if (order == SortOrder::ascending) return {whole.begin + part.begin, whole.begin + part.end};
  return {whole.end - part.end, whole.end - part.begin};
}

struct Limit {
  std::int64_t offset = 0;
  std::int64_t count = -1;

  // A negative offset leaves nothing, and a negative count takes all.
  RankRange of(std::size_t size) const {
    const std::size_t begin = std::min(static_cast<std::size_t>(offset), size);
    return {begin, begin + std::min(static_cast<std::size_t>(count), size - begin)};
  }
};

// The older commands fix some of what ZRANGE takes as options.
struct RangeQuery {
  std::optional<By> by;
  std::optional<SortOrder> order;
  bool may_have_scores = true;
  Scores scores = Scores::none;
  Limit limit;

  void read_options(const Call& call, Args options) {
    for (ArgReader args(call, options); args;) {
      if (args.accept("LIMIT", 2)) {
        limit = {to_integer(call, args.next()), to_integer(call, args.next())};
      } else if (may_have_scores && args.accept("WITHSCORES")) {
        scores = Scores::standard;
      } else if (!order && args.accept("REV")) {
        order = SortOrder::descending;
      } else if (!by && args.accept("BYSCORE")) {
        by = By::score;
      } else if (!by && args.accept("BYLEX")) {
        by = By::lex;
      } else {
        call.reject(kErrSyntax);
      }
    }
    if (limit.count != -1 && by.value_or(By::rank) == By::rank) {
      call.reject(
          "ERR syntax error, LIMIT is only supported in combination with either BYSCORE or BYLEX");
    }
    if (scores != Scores::none && by == By::lex) {
      call.reject("ERR syntax error, WITHSCORES not supported in combination with BYLEX");
    }
  }
};

struct Selection {
  const SortedSet* zset = nullptr;
  RankRange ranks;
  SortOrder order = SortOrder::ascending;

  template <class Visit>
  void for_each(Visit&& visit) const {
    if (zset != nullptr) zset->for_each(ranks, order, visit);
  }
};

// `args` are the key, the two ends and the options.
Selection select(Call& call, Args args, RangeQuery& query) {
  query.read_options(call, args.subspan(3));
  const SortOrder order = query.order.value_or(SortOrder::ascending);

  if (query.by.value_or(By::rank) == By::rank) {
    const PositionRange range(call, args[1], args[2]);
    const auto* zset = call.read<SortedSet>(args[0]);
    if (zset == nullptr) return {};
    return {zset, within(zset->all(), range.ranks_in(*zset), order), order};
  }

  const auto select_in = [&](const auto& range) -> Selection {
    const auto* zset = call.read<SortedSet>(args[0]);
    if (zset == nullptr) return {};
    const RankRange ranks = range.ranks_in(*zset);
    return {zset, within(ranks, query.limit.of(ranks.size()), order), order};
  };
  const std::string_view min = args[order == SortOrder::ascending ? 1 : 2];
  const std::string_view max = args[order == SortOrder::ascending ? 2 : 1];
  return query.by == By::score ? select_in(ScoreRange(call, min, max))
                               : select_in(LexRange(call, min, max));
}

void reply_range(Call& call, RangeQuery query) {
  const Selection selection = select(call, call.args_from(1), query);
  selection.for_each(MemberReply(call.reply(), selection.ranks.size(), query.scores));
}

void zrange(Call& call) { reply_range(call, {}); }

template <By kBy, SortOrder kOrder>
void zrange_by(Call& call) {
  reply_range(call, {.by = kBy, .order = kOrder});
}

void zrangestore(Call& call) {
  RangeQuery query{.may_have_scores = false};
  const Selection selection = select(call, call.args_from(2), query);
  auto result = make_collection<SortedSet>(call.heap());
  if (!query.by) result->expect(selection.ranks.size(), call.limits());
  selection.for_each(
      [&](ScoredMember entry) { result->put(entry.member, entry.score, call.limits()); });
  call.reply().count(call.write_any(call.key()).store(std::move(result), "zrangestore"));
}

template <class Range>
void count_range(Call& call) {
  const Range range(call, call.arg(2), call.arg(3));
  const auto* zset = call.read<SortedSet>(call.key());
  call.reply().count(zset != nullptr ? range.ranks_in(*zset).size() : 0);
}

// Its event has the command's name.
template <class Range>
void remove_range(Call& call) {
  const Range range(call, call.arg(2), call.arg(3));
  auto zset = call.write<SortedSet>(call.key());
  const RankRange ranks = zset ? range.ranks_in(zset.view()) : RankRange();
  if (ranks.empty()) return call.reply().integer(0);

  // Among unequal scores, what a range of names takes depends on a layout that a replay lacks.
  const SortedSet& members = zset.view();
  const bool is_arbitrary = std::is_same_v<Range, LexRange> && call.is_logging() &&
                            members.at(0).score != members.at(members.size() - 1).score;
  zset->erase(ranks);
  zset.changed(call.command().name, ranks.size());
  if (is_arbitrary) {
    call.log_as({"ZREMRANGEBYRANK", call.key(), NumberText(std::uint64_t{ranks.begin}),
                 NumberText(std::uint64_t{ranks.end - 1})});
  }
  call.reply().count(ranks.size());
}

constexpr SortOrder kUp = SortOrder::ascending;
constexpr SortOrder kDown = SortOrder::descending;
constexpr KeySpec kReads = key_at(1, kRO | kAccess);
constexpr KeySpec kDeletes = key_at(1, kRW | kDelete);

// clang-format off
constexpr Command kRangeCommands[] = {
    {.name = "zrange", .run = zrange, .arity = -4, .flags = kReadOnly, .keys = {kReads},
     .since = "1.2.0", .syntax = "key start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count] [WITHSCORES]",
     .summary = "Returns the members in a range of positions, of scores or of names."},
    {.name = "zrangestore", .run = zrangestore, .arity = -5, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kOW | kUpdate), key_at(2, kRO | kAccess)},
     .since = "6.2.0", .syntax = "destination source start stop [BYSCORE | BYLEX] [REV] [LIMIT offset count]",
     .summary = "Stores what ZRANGE would return."},
    {.name = "zrevrange", .run = zrange_by<By::rank, kDown>, .arity = -4, .flags = kReadOnly,
     .keys = {kReads}, .since = "1.2.0", .syntax = "key start stop [WITHSCORES]",
     .summary = "Returns the members in a range of positions, counted from the highest score."},
    {.name = "zrangebyscore", .run = zrange_by<By::score, kUp>, .arity = -4, .flags = kReadOnly,
     .keys = {kReads}, .since = "1.0.5", .syntax = "key min max [WITHSCORES] [LIMIT offset count]",
     .summary = "Returns the members in a range of scores, lowest first."},
    {.name = "zrevrangebyscore", .run = zrange_by<By::score, kDown>, .arity = -4, .flags = kReadOnly,
     .keys = {kReads}, .since = "2.2.0", .syntax = "key max min [WITHSCORES] [LIMIT offset count]",
     .summary = "Returns the members in a range of scores, highest first."},
    {.name = "zrangebylex", .run = zrange_by<By::lex, kUp>, .arity = -4, .flags = kReadOnly,
     .keys = {kReads}, .since = "2.8.9", .syntax = "key min max [LIMIT offset count]",
     .summary = "Returns the members in a range of names, where all scores are equal."},
    {.name = "zrevrangebylex", .run = zrange_by<By::lex, kDown>, .arity = -4, .flags = kReadOnly,
     .keys = {kReads}, .since = "2.8.9", .syntax = "key max min [LIMIT offset count]",
     .summary = "Returns the members in a range of names, last first, where all scores are equal."},
    {.name = "zcount", .run = count_range<ScoreRange>, .arity = 4, .flags = kReadOnly | kFast,
     .keys = {kReads}, .since = "2.0.0", .syntax = "key min max",
     .summary = "Counts the members in a range of scores."},
    {.name = "zlexcount", .run = count_range<LexRange>, .arity = 4, .flags = kReadOnly | kFast,
     .keys = {kReads}, .since = "2.8.9", .syntax = "key min max",
     .summary = "Counts the members in a range of names, where all scores are equal."},
    {.name = "zremrangebyrank", .run = remove_range<PositionRange>, .arity = 4, .flags = kWrite,
     .keys = {kDeletes}, .since = "2.0.0", .syntax = "key start stop",
     .summary = "Removes the members in a range of positions."},
    {.name = "zremrangebyscore", .run = remove_range<ScoreRange>, .arity = 4, .flags = kWrite,
     .keys = {kDeletes}, .since = "1.2.0", .syntax = "key min max",
     .summary = "Removes the members in a range of scores."},
    {.name = "zremrangebylex", .run = remove_range<LexRange>, .arity = 4, .flags = kWrite,
     .keys = {kDeletes}, .since = "2.8.9", .syntax = "key min max",
     .summary = "Removes the members in a range of names, where all scores are equal."},
};
// clang-format on

}  // namespace

void add_sorted_set_range_commands(CommandTable& table) {
  table.add(Group::sorted_set, kRangeCommands);
}

}  // namespace inlay::detail
