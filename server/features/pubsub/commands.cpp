// Publishing and subscribing, by channel, pattern and shard channel.

#include "server/features/pubsub/pubsub.hpp"

#include <string>
#include <vector>

#include "server/core/admin_commands.hpp"
#include "server/core/command_table.hpp"
#include "server/core/glob.hpp"

namespace inlay::detail {
namespace {

// A confirmation is a push, so CLIENT REPLY OFF does not silence it.
void confirm(Call& call, ChannelKind kind, std::optional<std::string_view> name) {
  Session& session = call.session();
  ReplyWriter& out =
      session.reply_mode == ReplyMode::on ? call.reply() : session.connection->replies();
  const auto count = [&](ChannelKind of) {
    return call.feature<PubSub>().subscriptions(session, of).size();
  };
  out.push(3);
  out.bulk(call.command().name);
  out.bulk_or_null(name);
  out.count(kind == ChannelKind::shard ? count(kind)
                                       : count(ChannelKind::channel) + count(ChannelKind::pattern));
}

template <ChannelKind kind>
void subscribe(Call& call) {
  if (kind == ChannelKind::shard && !call.can_block()) {
    fail("ERR SSUBSCRIBE isn't allowed for a DENY BLOCKING client");
  }
  for (const std::string_view name : call.args_from(1)) {
    call.feature<PubSub>().subscribe(call.session(), kind, name);
    confirm(call, kind, name);
  }
}

template <ChannelKind kind>
void unsubscribe(Call& call) {
  const auto leave = [&](std::string_view name) {
    call.feature<PubSub>().unsubscribe(call.session(), kind, name);
    confirm(call, kind, name);
  };
  for (const std::string_view name : call.args_from(1)) leave(name);
  if (call.arg_count() > 1) return;
  const auto& names = call.feature<PubSub>().subscriptions(call.session(), kind);
  if (names.empty()) confirm(call, kind, std::nullopt);
  while (!names.empty()) leave(std::string(*names.begin()));
}

void publish(Call& call) {
  call.reply().count(call.feature<PubSub>().publish(call.arg(1), call.arg(2)));
}

void spublish(Call& call) {
  call.reply().count(call.feature<PubSub>().publish_to_shard(call.arg(1), call.arg(2)));
}

template <ChannelKind kind>
void list_channels(Call& call) {
  if (call.arg_count() > 3) fail(call.subcommand_syntax_error());
  std::vector<std::string_view> names;
  for (const auto& channel : call.feature<PubSub>().channels(kind)) {
    if (call.arg_count() == 2 || glob_matches(call.arg(2), channel.first))
      names.emplace_back(channel.first);
  }
  call.reply().bulks(names);
}

template <ChannelKind kind>
void count_subscribers(Call& call) {
  const PubSub::Channels& channels = call.feature<PubSub>().channels(kind);
  call.reply().array(2 * (call.arg_count() - 2));
  for (const std::string_view name : call.args_from(2)) {
    const auto found = channels.find(name);
    call.reply().bulk(name);
    call.reply().count(found == channels.end() ? 0 : found->second.size());
  }
}

void count_patterns(Call& call) {
  call.reply().count(call.feature<PubSub>().channels(ChannelKind::pattern).size());
}

constexpr CommandFlags kIntrospects = kPubSub | kLoading | kStale;
constexpr CommandFlags kUnsubscribes = kIntrospects | kNoScript | kWhileSubscribed;
constexpr CommandFlags kSubscribes = kUnsubscribes | kDenyOom;
constexpr CommandFlags kPublishes = kIntrospects | kFast | kMayReplicate;
using enum ChannelKind;

// clang-format off
constexpr Command kCommands[] = {
    {.name = "subscribe", .run = subscribe<channel>, .arity = -2, .flags = kSubscribes,
     .since = "2.0.0", .syntax = "channel [channel ...]", .summary = "Starts receiving what is published to channels."},
    {.name = "psubscribe", .run = subscribe<pattern>, .arity = -2, .flags = kSubscribes, .since = "2.0.0",
     .syntax = "pattern [pattern ...]", .summary = "Starts receiving from every channel that matches a pattern."},
    {.name = "ssubscribe", .run = subscribe<shard>, .arity = -2, .flags = kSubscribes, .keys = {key_range(1, -1, kNotKey)},
     .since = "7.0.0", .syntax = "shardchannel [shardchannel ...]", .summary = "Starts receiving from shard channels."},
    {.name = "unsubscribe", .run = unsubscribe<channel>, .arity = -1, .flags = kUnsubscribes,
     .since = "2.0.0", .syntax = "[channel [channel ...]]", .summary = "Unsubscribes from some channels, or all."},
    {.name = "punsubscribe", .run = unsubscribe<pattern>, .arity = -1, .flags = kUnsubscribes,
     .since = "2.0.0", .syntax = "[pattern [pattern ...]]", .summary = "Unsubscribes from some patterns, or all."},
    {.name = "sunsubscribe", .run = unsubscribe<shard>, .arity = -1, .flags = kUnsubscribes,
     .keys = {key_range(1, -1, kNotKey)}, .since = "7.0.0", .syntax = "[shardchannel [shardchannel ...]]",
     .summary = "Unsubscribes from some shard channels, or all."},
    {.name = "publish", .run = publish, .arity = 3, .flags = kPublishes,
     .since = "2.0.0", .syntax = "channel message", .summary = "Sends a message to a channel's subscribers."},
    {.name = "spublish", .run = spublish, .arity = 3, .flags = kPublishes, .keys = {key_at(1, kNotKey)},
     .since = "7.0.0", .syntax = "shardchannel message", .summary = "Sends a message to a shard channel's subscribers."},
    {.name = "pubsub", .arity = -2, .since = "2.8.0", .summary = "Describes the subscriptions."},
    {.name = "pubsub|channels", .run = list_channels<channel>, .arity = -2, .flags = kIntrospects,
     .since = "2.8.0", .syntax = "[pattern]", .summary = "Lists the channels that have subscribers."},
    {.name = "pubsub|numsub", .run = count_subscribers<channel>, .arity = -2, .flags = kIntrospects,
     .since = "2.8.0", .syntax = "[channel [channel ...]]", .summary = "Counts each channel's subscribers."},
    {.name = "pubsub|numpat", .run = count_patterns, .arity = 2, .flags = kIntrospects,
     .since = "2.8.0", .summary = "Counts the patterns that have subscribers."},
    {.name = "pubsub|shardchannels", .run = list_channels<shard>, .arity = -2, .flags = kIntrospects,
     .since = "7.0.0", .syntax = "[pattern]", .summary = "Lists the shard channels that have subscribers."},
    {.name = "pubsub|shardnumsub", .run = count_subscribers<shard>, .arity = -2, .flags = kIntrospects, .since = "7.0.0",
     .syntax = "[shardchannel [shardchannel ...]]", .summary = "Counts each shard channel's subscribers."},
    help_command("pubsub|help", "6.2.0"),
};
// clang-format on

}  // namespace

void PubSub::add_commands(CommandTable& table) { table.add(Group::pubsub, kCommands); }

}  // namespace inlay::detail
