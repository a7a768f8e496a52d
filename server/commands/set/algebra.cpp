#include <xxhash.h>

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/set/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// Null stands for a missing key.
using Operands = std::vector<const Set*>;

Operands read_operands(const Call& call, Args keys) {
  Operands sets;
  sets.reserve(keys.size());
  for (const std::string_view key : keys) sets.push_back(call.read<Set>(key));
  if (call.has_failed()) sets.assign(1, nullptr);
  return sets;
}

std::size_t visit_common_integers(const Operands& sets, std::size_t limit,
                                  const Set::Visit& visit) {
  std::vector<std::int64_t> common = sets.front()->integers();
  for (const Set* set : std::span(sets).subspan(1)) set->keep_members(common);
  common.resize(std::min(common.size(), limit));
  if (visit) {
    for (const std::int64_t value : common) visit(NumberText(value));
  }
  return common.size();
}

// Counts up to `limit` members that are in every set. `visit`, if there is one, gets them in the
// order of the smallest set.
std::size_t visit_common(Operands sets, std::size_t limit, const Set::Visit& visit) {
  if (std::ranges::count(sets, nullptr) > 0) return 0;
  std::iter_swap(sets.begin(), std::ranges::min_element(sets, {}, &Set::size));
  std::ranges::sort(sets.begin() + 1, sets.end(), {}, &Set::size);
  if (std::ranges::all_of(sets, &Set::has_integer_layout)) {
    return visit_common_integers(sets, limit, visit);
  }
  std::size_t count = 0;
  const Set::Visit filter = [&](std::string_view member) {
    const auto has_it = [&](const Set* set) { return set->contains(member); };
    if (count == limit || !std::all_of(sets.begin() + 1, sets.end(), has_it)) return;
    ++count;
    if (visit) visit(member);
  };
  std::uint64_t cursor = 0;
  do {
    cursor = sets.front()->scan(cursor, filter);
  } while (cursor != 0 && count < limit);
  return count;
}

void intersect(const Operands& sets, Set& result, const PackLimits& limits) {
  visit_common(sets, SIZE_MAX, [&](std::string_view member) { result.insert_new(member, limits); });
}

void unite(const Operands& sets, Set& result, const PackLimits& limits) {
  // A packed result is searched from end to end. This filter shows most new members to be new.
  std::bitset<4096> seen;
  const Set::Visit add = [&](std::string_view member) {
    if (!result.is_table()) {
      auto bit = seen[XXH3_64bits(member.data(), member.size()) % seen.size()];
      const bool is_new = !bit;
      bit = true;
      if (is_new) return result.insert_new(member, limits);
    }
    result.insert(member, limits);
  };
  for (const Set* set : sets) {
    if (set != nullptr) set->for_each(add);
  }
}

// A set at least as large as the first is probed, and a smaller one walked, so the work never
// exceeds the sum of the sizes.
void subtract(const Operands& sets, Set& result, const PackLimits& limits) {
  const Set* first = sets.front();
  if (first == nullptr) return;
  Operands larger;
  Operands smaller;
  for (const Set* set : std::span(sets).subspan(1)) {
    if (set != nullptr) (set->size() >= first->size() ? larger : smaller).push_back(set);
  }
  first->for_each([&](std::string_view member) {
    const auto has_it = [&](const Set* set) { return set->contains(member); };
    if (std::ranges::none_of(larger, has_it)) result.insert_new(member, limits);
  });
  for (const Set* set : smaller)
    set->for_each([&](std::string_view member) { result.erase(member); });
}

using Operation = void (*)(const Operands&, Set& result, const PackLimits&);

Owned<Set> compute(const Call& call, Args keys, Operation operation) {
  const Operands sets = read_operands(call, keys);
  Owned<Set> result = make_collection<Set>(call.heap());
  operation(sets, *result, call.limits());
  return result;
}

template <Operation Combine>
void combine(Call& call) {
  reply_members(call, compute(call, call.args_from(1), Combine).get());
}

// The event is the command's name.
template <Operation Combine>
void combine_and_store(Call& call) {
  Owned<Set> result = compute(call, call.args_from(2), Combine);
  call.reply().count(call.write_any(call.key()).store(std::move(result), call.command().name));
}

void sinter(Call& call) {
  std::vector<std::string> members;
  visit_common(read_operands(call, call.args_from(1)), SIZE_MAX,
               [&](std::string_view member) { members.emplace_back(member); });
  call.reply().set(members.size());
  for (const std::string& member : members) call.reply().bulk(member);
}

void sintercard(Call& call) {
  const std::size_t key_count = to_key_count(call, call.arg(1));
  ArgReader args(call, call.args_from(2));
  if (key_count > args.rest().size()) {
    return call.reply_error("ERR Number of keys can't be greater than number of args");
  }
  const Args keys = args.take(key_count);
  std::size_t limit = SIZE_MAX;
  while (args.accept("LIMIT", 1)) limit = to_limit(call, args.next());
  if (args) return call.reply_error(kErrSyntax);
  call.reply().count(visit_common(read_operands(call, keys), limit, nullptr));
}

constexpr std::array<KeySpec, 3> kOperandKeys = {key_range(1, -1, kRO | kAccess)};
constexpr std::array<KeySpec, 3> kStoreKeys = {key_at(1, kOW | kUpdate),
                                               key_range(2, -1, kRO | kAccess)};
constexpr std::string_view kAnyOrder = "nondeterministic_output_order";
constexpr std::string_view kStoreSyntax = "destination key [key ...]";

// clang-format off
constexpr Command kAlgebraCommands[] = {
    {.name = "sinter", .run = sinter, .arity = -2, .flags = kReadOnly, .keys = kOperandKeys,
     .tips = kAnyOrder, .since = "1.0.0", .syntax = "key [key ...]",
     .summary = "Lists the members that are in every one of the sets."},
    {.name = "sunion", .run = combine<unite>, .arity = -2, .flags = kReadOnly, .keys = kOperandKeys,
     .tips = kAnyOrder, .since = "1.0.0", .syntax = "key [key ...]",
     .summary = "Lists the members that are in any of the sets."},
    {.name = "sdiff", .run = combine<subtract>, .arity = -2, .flags = kReadOnly, .keys = kOperandKeys,
     .tips = kAnyOrder, .since = "1.0.0", .syntax = "key [key ...]",
     .summary = "Lists the members of the first set that are in none of the others."},
    {.name = "sinterstore", .run = combine_and_store<intersect>, .arity = -3, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "1.0.0", .syntax = kStoreSyntax, .summary = "Stores what SINTER lists."},
    {.name = "sunionstore", .run = combine_and_store<unite>, .arity = -3, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "1.0.0", .syntax = kStoreSyntax, .summary = "Stores what SUNION lists."},
    {.name = "sdiffstore", .run = combine_and_store<subtract>, .arity = -3, .flags = kWrite | kDenyOom,
     .keys = kStoreKeys, .since = "1.0.0", .syntax = kStoreSyntax, .summary = "Stores what SDIFF lists."},
    {.name = "sintercard", .run = sintercard, .arity = -3, .flags = kReadOnly,
     .keys = {counted_keys(1, kRO | kAccess)},
     .since = "7.0.0", .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every one of the sets."},
};
// clang-format on

}  // namespace

void reply_members(Call& call, const Set* set) {
  call.reply().set(set != nullptr ? set->size() : 0);
  if (set != nullptr) set->for_each([&](std::string_view member) { call.reply().bulk(member); });
}

void add_set_algebra_commands(CommandTable& table) { table.add(Group::set, kAlgebraCommands); }

}  // namespace inlay::detail
