// Union, intersection and difference of sorted sets, and of plain sets, whose members score 1.

#include <algorithm>
#include <cmath>
#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/sorted_set/commands.hpp"
#include "storage/keyspace/hash_table.hpp"
#include "storage/types/set/set.hpp"

namespace inlay::detail {
namespace {

enum class Operation : std::uint8_t { unite, intersect, subtract };
enum class Output : std::uint8_t { reply, store, count };
enum class Aggregation : std::uint8_t { sum, min, max, count };

using Members = std::vector<ScoredMember>;

// One input: a sorted set, a set or a missing key.
class Operand {
 public:
  Operand(const Call& call, std::string_view key, std::size_t position) : position_(position) {
    const Entry* entry = call.read_either(key, kSortedSetType, kSetType);
    if (entry == nullptr) return;
    if (entry->holds(kSortedSetType)) {
      zset_ = &entry->as<SortedSet>();
    } else {
      set_ = &entry->as<Set>();
    }
    size_ = entry->collection().size();
  }

  std::size_t size() const { return size_; }
  auto size_then_position() const { return std::pair(size_, position_); }
  bool is_plain_set() const { return set_ != nullptr; }
  void set_weight(double weight) { weight_ = weight; }
  // Each member then scores 1, as in a plain set.
  void ignore_scores() { ignores_scores_ = true; }

  // Weighted, so it can be NaN.
  std::optional<double> score(std::string_view member) const {
    if (set_ != nullptr && set_->contains(member)) return weight_;
    const auto score = zset_ != nullptr ? zset_->score(member) : std::nullopt;
    return score ? std::optional(weighted(*score)) : std::nullopt;
  }

  // Visits the weighted members, and stops soon after `is_enough()`. A plain set's member lasts
  // only for its visit.
  template <class Visit, class IsEnough>
  void for_each(Visit visit, IsEnough is_enough) const {
    constexpr std::size_t kStride = 256;
    if (set_ != nullptr) {
      const Set::Visit weigh = [&](std::string_view member) { visit({weight_, member}); };
      for (std::uint64_t cursor = 0; (cursor = set_->scan(cursor, weigh)) != 0 && !is_enough();) {
      }
      return;
    }
    for (std::size_t rank = 0; rank < size_ && !is_enough(); rank += kStride) {
      zset_->for_each({rank, std::min(rank + kStride, size_)}, SortOrder::ascending,
                      [&](ScoredMember entry) { visit({weighted(entry.score), entry.member}); });
    }
  }
  template <class Visit>
  void for_each(Visit visit) const {
    for_each(visit, [] { return false; });
  }

 private:
  double weighted(double score) const { return ignores_scores_ ? weight_ : score * weight_; }

  const SortedSet* zset_ = nullptr;
  const Set* set_ = nullptr;
  std::size_t size_ = 0;
  std::size_t position_;
  double weight_ = 1;
  bool ignores_scores_ = false;
};

struct Request {
  std::vector<Operand> operands;
  Aggregation aggregation = Aggregation::sum;
  Scores scores = Scores::none;
  std::size_t limit = SIZE_MAX;
};

Aggregation to_aggregation(const Call& call, std::string_view arg) {
  if (is_keyword(arg, "SUM")) return Aggregation::sum;
  if (is_keyword(arg, "MIN")) return Aggregation::min;
  if (is_keyword(arg, "MAX")) return Aggregation::max;
  if (!is_keyword(arg, "COUNT")) call.reject(kErrSyntax);
  return Aggregation::count;
}

Request read_request(Call& call, Operation operation, Output output) {
  ArgReader args(call, call.args_from(output == Output::store ? 2 : 1));
  const std::int64_t count = to_integer(call, args.next());
  if (count < 1) {
    call.reject("ERR at least 1 input key is needed for '" + std::string(call.command().name) +
                "' command");
    return {};
  }

  Request request;
  for (const std::string_view key : args.take(static_cast<std::size_t>(count))) {
    request.operands.emplace_back(call, key, request.operands.size());
  }

  const bool weighs = operation != Operation::subtract && output != Output::count;
  while (args) {
    if (weighs && args.accept("WEIGHTS", request.operands.size())) {
      for (Operand& operand : request.operands) {
        operand.set_weight(to_double(call, args.next(), "ERR weight value is not a float"));
      }
    } else if (weighs && args.accept("AGGREGATE")) {
      request.aggregation = to_aggregation(call, args.next());
    } else if (output == Output::reply && args.accept("WITHSCORES")) {
      request.scores = Scores::standard;
    } else if (output == Output::count && args.accept("LIMIT")) {
      request.limit = to_limit(call, args.next());
    } else {
      call.reject(kErrSyntax);
    }
  }

  if (request.aggregation == Aggregation::count) {
    for (Operand& operand : request.operands) operand.ignore_scores();
  }
  // The smallest goes first. That is quickest, and it also fixes how a sum rounds.
  if (operation != Operation::subtract) {
    std::ranges::sort(request.operands, {}, &Operand::size_then_position);
  }
  return request;
}

// Infinity times zero, and infinity less infinity, count as zero.
double zero_if_nan(double score) { return std::isnan(score) ? 0 : score; }

double aggregate(Aggregation aggregation, double total, double score) {
  if (aggregation == Aggregation::min) return std::min(total, score);
  return aggregation == Aggregation::max ? std::max(total, score) : zero_if_nan(total + score);
}

// Gives the members of plain sets a place to last.
class MemberCopies {
 public:
  ScoredMember keep(const Operand& source, ScoredMember entry) {
    if (source.is_plain_set()) entry.member = copies_.emplace_back(entry.member);
    return entry;
  }

 private:
  std::deque<std::string> copies_;
};

// The union of some operands, indexed by member.
class Union {
 public:
  Union(Heap& heap, std::span<const Operand> operands, Aggregation aggregation,
        MemberCopies& copies)
      : index_(heap) {
    index_.reserve(std::ranges::max(operands, {}, &Operand::size).size());
    for (const Operand& operand : operands) {
      operand.for_each([&](ScoredMember entry) {
        entry.score = zero_if_nan(entry.score);
        const KeyHash hash = index_.hash(entry.member);
        if (Total* total = index_.find(entry.member, hash)) {
          total->score = aggregate(aggregation, total->score, entry.score);
        } else {
          index_.insert(&totals_.emplace_back(Total{copies.keep(operand, entry)}), hash);
        }
      });
    }
  }

  bool contains(std::string_view member) const { return index_.find(member) != nullptr; }
  Members members() const { return {totals_.begin(), totals_.end()}; }

 private:
  struct Total : ScoredMember {
    std::string_view key() const { return member; }
  };

  std::deque<Total> totals_;
  HashTable<Total> index_;
};

// `entry` is of the first operand.
std::optional<double> score_in_all(const Request& request, ScoredMember entry) {
  double total = zero_if_nan(entry.score);
  for (const Operand& other : std::span(request.operands).subspan(1)) {
    const auto score = other.score(entry.member);
    if (!score) return std::nullopt;
    total = aggregate(request.aggregation, total, *score);
  }
  return total;
}

Members intersect(const Request& request, MemberCopies& copies) {
  const Operand& first = request.operands.front();
  Members members;
  first.for_each([&](ScoredMember entry) {
    if (const auto score = score_in_all(request, entry)) {
      members.push_back(copies.keep(first, {*score, entry.member}));
    }
  });
  return members;
}

Members subtract(Heap& heap, const Request& request, MemberCopies& copies) {
  const Operand& first = request.operands.front();
  const auto others = std::span(request.operands).subspan(1);

  // Against many small sets, one lookup in their union beats a lookup in each.
  std::size_t others_size = 0;
  for (const Operand& other : others) others_size += other.size();
  std::optional<Union> merged;
  if (others.size() > 2 && others_size / (others.size() - 2) < first.size()) {
    merged.emplace(heap, others, Aggregation::sum, copies);
  }

  Members members;
  first.for_each([&](ScoredMember entry) {
    const auto has_it = [&](const Operand& other) { return other.score(entry.member).has_value(); };
    if (merged ? merged->contains(entry.member) : std::ranges::any_of(others, has_it)) return;
    members.push_back(copies.keep(first, entry));
  });
  return members;
}

Members compute(Heap& heap, Operation operation, const Request& request, MemberCopies& copies) {
  if (operation == Operation::intersect) return intersect(request, copies);
  if (operation == Operation::subtract) return subtract(heap, request, copies);
  return Union(heap, request.operands, request.aggregation, copies).members();
}

template <Operation kOperation, Output kOutput>
void combine(Call& call) {
  const Request request = read_request(call, kOperation, kOutput);
  if (call.has_failed()) return;
  MemberCopies copies;
  Members members = compute(call.heap(), kOperation, request, copies);
  std::sort(members.begin(), members.end());
  // The event has the command's name.
  if (kOutput == Output::store)
    return store_members(call, call.key(), members, call.command().name);
  std::ranges::for_each(members, MemberReply(call.reply(), members.size(), request.scores));
}

void zintercard(Call& call) {
  const Request request = read_request(call, Operation::intersect, Output::count);
  if (call.has_failed()) return;
  const std::size_t limit = request.limit;
  std::size_t count = 0;
  request.operands.front().for_each(
      [&](ScoredMember entry) { count += count < limit && score_in_all(request, entry); },
      [&] { return count == limit; });
  call.reply().count(count);
}

constexpr std::array<KeySpec, 3> kReplyKeys = {counted_keys(1, kRO | kAccess)};
constexpr std::array<KeySpec, 3> kStoreKeys = {key_at(1, kOW | kUpdate),
                                               counted_keys(2, kRO | kAccess)};

// clang-format off
constexpr Command kAlgebraCommands[] = {
    {.name = "zunion", .run = combine<Operation::unite, Output::reply>, .arity = -3, .flags = kReadOnly,
     .keys = kReplyKeys, .since = "6.2.0",
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM | MIN | MAX | COUNT] [WITHSCORES]",
     .summary = "Returns the members that are in any of the sets."},
    {.name = "zunionstore", .run = combine<Operation::unite, Output::store>, .arity = -4, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "2.0.0",
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM | MIN | MAX | COUNT]",
     .summary = "Stores the members that are in any of the sets."},
    {.name = "zinter", .run = combine<Operation::intersect, Output::reply>, .arity = -3, .flags = kReadOnly,
     .keys = kReplyKeys, .since = "6.2.0",
     .syntax = "numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM | MIN | MAX | COUNT] [WITHSCORES]",
     .summary = "Returns the members that are in all of the sets."},
    {.name = "zinterstore", .run = combine<Operation::intersect, Output::store>, .arity = -4, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "2.0.0",
     .syntax = "destination numkeys key [key ...] [WEIGHTS weight [weight ...]] [AGGREGATE SUM | MIN | MAX | COUNT]",
     .summary = "Stores the members that are in all of the sets."},
    {.name = "zintercard", .run = zintercard, .arity = -3, .flags = kReadOnly,
     .keys = kReplyKeys, .since = "7.0.0", .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in all of the sets."},
    {.name = "zdiff", .run = combine<Operation::subtract, Output::reply>, .arity = -3, .flags = kReadOnly,
     .keys = kReplyKeys, .since = "6.2.0", .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Returns the members of the first set that are in none of the others."},
    {.name = "zdiffstore", .run = combine<Operation::subtract, Output::store>, .arity = -4, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "6.2.0", .syntax = "destination numkeys key [key ...]",
     .summary = "Stores the members of the first set that are in none of the others."},
};
// clang-format on

}  // namespace

void add_sorted_set_algebra_commands(CommandTable& table) {
  table.add(Group::sorted_set, kAlgebraCommands);
}

}  // namespace inlay::detail
