// OBJECT: what is known of a key besides its value.

#include <string>

#include "server/commands/generic/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "server/core/key_description.hpp"
#include "server/core/stats.hpp"

namespace inlay::detail {
namespace {

void encoding(Call& call, const Entry& entry) { call.reply().bulk(encoding_of(entry)); }

void refcount(Call& call, const Entry& /*entry*/) { call.reply().integer(1); }

void reply_wrong_policy(const Call& call, std::string_view problem) {
  call.reply_error(
      "ERR An LFU maxmemory policy is " + std::string(problem) +
      " not tracked. Please note that when switching between policies at runtime LRU and LFU data "
      "will take some time to adjust.");
}

void idletime(Call& call, const Entry& entry) {
  const KeyUsage& usage = call.engine().key_usage();
  if (usage.counts_frequency()) return reply_wrong_policy(call, "selected, idle time");
  call.reply().integer(usage.idle_time(entry) / std::chrono::seconds(1));
}

void freq(Call& call, const Entry& entry) {
  const KeyUsage& usage = call.engine().key_usage();
  if (!usage.counts_frequency()) return reply_wrong_policy(call, "not selected, access frequency");
  call.reply().integer(usage.frequency(entry));
}

template <void (*describe)(Call&, const Entry&)>
void about_key(Call& call) {
  // It counts as a hit or a miss, but raises no `keymiss` event.
  const Entry* entry = call.peek(call.arg(2));
  auto& stats = call.engine().stats();
  ++(entry != nullptr ? stats.keyspace_hits : stats.keyspace_misses);
  entry != nullptr ? describe(call, *entry) : call.reply().null();
}

constexpr KeySpec kKey = key_at(2, kRO);
constexpr std::string_view kVaries = "nondeterministic_output";

// clang-format off
constexpr Command kObjectCommands[] = {
    {.name = "object", .arity = -2, .since = "2.2.3", .summary = "Describes how a key is kept."},
    {.name = "object|encoding", .run = about_key<encoding>, .arity = 3, .flags = kReadOnly, .keys = {kKey},
     .tips = kVaries, .since = "2.2.3", .syntax = "key", .summary = "Names the layout of a key's value.",
     .differs = "It names the nearest of Redis's layouts; Inlay's own are different."},
    {.name = "object|freq", .run = about_key<freq>, .arity = 3, .flags = kReadOnly, .keys = {kKey},
     .tips = kVaries, .since = "4.0.0", .syntax = "key", .summary = "Gives a key's use counter, under an LFU policy."},
    {.name = "object|idletime", .run = about_key<idletime>, .arity = 3, .flags = kReadOnly, .keys = {kKey},
     .tips = kVaries, .since = "2.2.3", .syntax = "key", .summary = "Gives the seconds since a key was used."},
    {.name = "object|refcount", .run = about_key<refcount>, .arity = 3, .flags = kReadOnly, .keys = {kKey},
     .tips = kVaries, .since = "2.2.3", .syntax = "key", .summary = "Gives 1, as no value is shared."},
    {.name = "object|help", .run = reply_help, .arity = 2, .flags = kLoading | kStale,
     .since = "6.2.0", .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

void add_object_commands(CommandTable& table) { table.add(Group::generic, kObjectCommands); }

}  // namespace inlay::detail
