#include <cstdint>
#include <string>
#include <vector>

#include "server/commands/collections.hpp"
#include "server/commands/partial_change.hpp"
#include "server/commands/scan.hpp"
#include "server/commands/set/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

void sadd(Call& call) {
  auto set = call.write<Set>(call.key());
  if (call.has_failed()) return;
  set.ensure().expect(call.arg_count() - 2, call.arg(2), call.limits());
  std::size_t added = 0;
  change_each(
      call, 1, [&](Args args) { added += set->insert(args[0], call.limits()) ? 1 : 0; },
      [&] {
        if (added > 0) set.changed("sadd", added);
      });
  call.reply().count(added);
}

void smove(Call& call) {
  const std::string_view member = call.arg(3);
  auto source = call.write<Set>(call.key());
  if (!source) return call.reply().integer(0);
  const bool present = source.view().contains(member);
  if (call.arg(2) == call.key()) return call.reply().integer(present ? 1 : 0);
  auto target = call.write<Set>(call.arg(2));
  if (!present || call.has_failed()) return call.reply().integer(0);

  // The member leaves only once it has arrived, but the source's events come first.
  const bool added = target.ensure().insert(member, call.limits());
  source->erase(member);
  source.changed("srem");
  if (source.view().size() == 0) source.remove();
  if (added) target.changed("sadd");
  call.reply().integer(1);
}

void reply_membership(Call& call, const Set* set, std::string_view member) {
  call.reply().integer(set != nullptr && set->contains(member) ? 1 : 0);
}

void sismember(Call& call) { reply_membership(call, call.read<Set>(call.key()), call.arg(2)); }

void smismember(Call& call) {
  const Set* set = call.read<Set>(call.key());
  call.reply().array(call.arg_count() - 2);
  for (const std::string_view member : call.args_from(2)) reply_membership(call, set, member);
}

void smembers(Call& call) { reply_members(call, call.read<Set>(call.key())); }

void srandmember(Call& call) {
  if (call.arg_count() > 3) return call.reply_error(kErrSyntax);
  const bool counted = call.arg_count() == 3;
  const RandomPicks picks =
      counted ? parse_random_picks(call, call.args_from(2), {}) : RandomPicks{1};
  const Set* set = call.read<Set>(call.key());
  if (set == nullptr) return counted ? call.reply().array(0) : call.reply().null();

  const std::uint64_t count = picks.count_among(set->size(), call);
  if (counted) call.reply().array(count);
  set->sample(call.random(), count, picks.repeats,
              [&](std::string_view member) { call.reply().bulk(member); });
}

// Members are written to the reply before they are removed, so a reply that fails loses none.

void pop_one(Call& call) {
  auto set = call.write<Set>(call.key());
  if (!set) return call.reply().null();
  std::string member;
  set.view().sample(call.random(), 1, Repeats::forbidden,
                    [&](std::string_view picked) { member = picked; });
  call.reply().bulk(member);
  set->erase(member);
  set.changed("spop");
  call.log_as({"SREM", call.key(), member});
}

void pop_all(Call& call, Write<Set>& set) {
  reply_members(call, &set.view());
  set.changed("spop", set.view().size());
  set.remove();
  call.log_as({"DEL", call.key()});
}

void pop_some(Call& call, Write<Set>& set, std::size_t count) {
  std::vector<std::string> members;
  members.reserve(count);
  set.view().sample(call.random(), count, Repeats::forbidden,
                    [&](std::string_view member) { members.emplace_back(member); });
  std::vector<std::string_view> effect = {"SREM", call.key()};
  effect.insert(effect.end(), members.begin(), members.end());

  call.reply().set(count);
  for (const std::string& member : members) call.reply().bulk(member);
  for (const std::string& member : members) set->erase(member);
  set.changed("spop", count);
  call.log_as(effect);
}

// Copies the few members that stay, and leaves the old table to be freed in slices.
void pop_most(Call& call, Write<Set>& set, std::size_t count) {
  Owned<Set> rest = make_collection<Set>(call.heap());
  Selection popped(call.random(), count, set.view().size());
  const bool is_logging = call.is_logging();
  std::vector<std::string_view> effect = {"SREM", call.key()};
  call.reply().set(count);
  set.view().for_each([&](std::string_view member) {
    if (!popped.takes_next()) return static_cast<void>(rest->insert(member, call.limits()));
    call.reply().bulk(member);
    // A table's members stay where they are until it is freed.
    if (is_logging) effect.push_back(member);
  });
  set->swap(*rest);
  set.changed("spop", count);
  call.log_as(effect);
  call.engine().keyspace().discard(std::move(rest));
}

void spop(Call& call) {
  if (call.arg_count() == 2) return pop_one(call);
  if (call.arg_count() > 3) return call.reply_error(kErrSyntax);
  const std::size_t count = to_count(call, call.arg(2));
  auto set = call.write<Set>(call.key());
  if (!set || count == 0) return call.reply().set(0);
  if (count >= set.view().size()) return pop_all(call, set);
  const bool is_most = set.view().is_table() && set.view().size() - count < count / 5;
  is_most ? pop_most(call, set, count) : pop_some(call, set, count);
}

void sscan(Call& call) {
  const std::uint64_t start = to_cursor(call, call.arg(2));
  const Set* set = call.read<Set>(call.key());
  if (set == nullptr) return begin_scan_reply(call.reply(), 0, 0);
  const ScanOptions options = parse_scan_options(call, call.args_from(3), Scanned::members);
  if (call.has_failed()) return;

  std::vector<std::string> members;
  const std::uint64_t next = scan_some(*set, start, options, [&](std::string_view member) {
    if (options.matches(member)) members.emplace_back(member);
  });
  begin_scan_reply(call.reply(), next, members.size());
  for (const std::string& member : members) call.reply().bulk(member);
}

constexpr std::string_view kMembersSyntax = "key member [member ...]";

// clang-format off
constexpr Command kSetCommands[] = {
    {.name = "sadd", .run = sadd, .arity = -3, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kInsert)}, .prefetch = prefetch_element<Set>,
     .since = "1.0.0", .syntax = kMembersSyntax,
     .summary = "Adds members to a set, and counts those that were new."},
    {.name = "srem", .run = remove_elements<Set>, .arity = -3, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kDelete)},
     .prefetch = prefetch_element<Set>,
     .since = "1.0.0", .syntax = kMembersSyntax,
     .summary = "Removes members from a set, and counts those that were there."},
    {.name = "smove", .run = smove, .arity = 4, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete), key_at(2, kRW | kInsert)}, .since = "1.0.0",
     .syntax = "source destination member", .summary = "Takes a member out of one set and into another."},
    {.name = "scard", .run = count_elements<Set>, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "1.0.0", .syntax = "key", .summary = "Counts the members of a set."},
    {.name = "sismember", .run = sismember, .arity = 3, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .prefetch = prefetch_element<Set>,
     .since = "1.0.0", .syntax = "key member", .summary = "Tells whether a set holds a member."},
    {.name = "smismember", .run = smismember, .arity = -3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)}, .prefetch = prefetch_element<Set>,
     .since = "6.2.0", .syntax = kMembersSyntax,
     .summary = "Tells of each member whether a set holds it."},
    {.name = "smembers", .run = smembers, .arity = 2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .tips = "nondeterministic_output_order", .since = "1.0.0", .syntax = "key",
     .summary = "Lists the members of a set."},
    {.name = "srandmember", .run = srandmember, .arity = -2, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .tips = "nondeterministic_output", .since = "1.0.0",
     .syntax = "key [count]", .summary = "Picks members at random; a negative count allows repeats."},
    {.name = "spop", .run = spop, .arity = -2, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete)}, .tips = "nondeterministic_output", .since = "1.0.0",
     .syntax = "key [count]", .summary = "Takes members out of a set at random."},
    {.name = "sscan", .run = sscan, .arity = -3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .tips = "nondeterministic_output", .since = "2.8.0", .syntax = "key cursor [MATCH pattern] [COUNT count]",
     .summary = "Walks a set a few members at a time."},
};
// clang-format on

}  // namespace

void add_set_commands(CommandTable& table) {
  table.add(Group::set, kSetCommands);
  add_set_algebra_commands(table);
}

}  // namespace inlay::detail
