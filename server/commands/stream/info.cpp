// XINFO: the state of a stream, its groups and their consumers.

#include <algorithm>

#include "server/commands/stream/commands.hpp"
#include "server/commands/stream/syntax.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kNever = -1;

// Writes a field's name; its value comes next.
ReplyWriter& field(ReplyWriter& reply, std::string_view name) {
  reply.bulk(name);
  return reply;
}

// Null, with the error as the reply, if it is missing.
const Stream* read_stream(const Call& call) {
  const auto* stream = call.read<Stream>(call.arg(2));
  if (!stream) call.reply_error(kErrNoSuchKey);
  return stream;
}

// Three fields.
void reply_progress(ReplyWriter& reply, const Stream& stream, const StreamGroup& group) {
  const auto if_known = [&](std::string_view name, std::optional<std::int64_t> value) {
    value ? field(reply, name).integer(*value) : field(reply, name).null();
  };
  reply_id(field(reply, "last-delivered-id"), group.last_id);
  if_known("entries-read", group.entries_read);
  if_known("lag", stream.lag(group));
}

void groups(Call& call) {
  const Stream* found = read_stream(call);
  if (found == nullptr) return;
  const Stream& stream = *found;
  ReplyWriter& reply = call.reply();
  reply.array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    reply.map(6);
    field(reply, "name").bulk(name);
    field(reply, "consumers").count(group.consumers().size());
    field(reply, "pending").count(group.pending().size());
    reply_progress(reply, stream, group);
  }
}

void consumers(Call& call) {
  const Stream* stream = read_stream(call);
  if (stream == nullptr) return;
  const StreamGroup* group = stream->find_group(call.arg(3));
  if (!group) return reply_unknown_group(call);
  ReplyWriter& reply = call.reply();
  reply.array(group->consumers().size());
  for (const auto& [name, consumer] : group->consumers()) {
    const auto& active = consumer.active_time;
    reply.map(4);
    field(reply, "name").bulk(name);
    field(reply, "pending").count(consumer.pending().size());
    field(reply, "idle").integer(idle_time(consumer.seen_time, call.now()).count());
    field(reply, "inactive").integer(active ? idle_time(*active, call.now()).count() : kNever);
  }
}

// One field: up to `limit` items of a pending list.
template <class List, class ReplyItem>
void reply_pending(ReplyWriter& reply, const List& list, std::size_t limit, ReplyItem reply_item) {
  std::size_t count = std::min(limit, list.size());
  field(reply, "pending").array(count);
  for (auto item = list.begin(); count > 0; --count) reply_item(*item++);
}

void reply_full_consumer(ReplyWriter& reply, const StreamGroup& group,
                         const StreamConsumer& consumer, std::size_t limit) {
  reply.map(5);
  field(reply, "name").bulk(consumer.name());
  field(reply, "seen-time").integer(to_unix_ms(consumer.seen_time));
  field(reply, "active-time")
      .integer(consumer.active_time ? to_unix_ms(*consumer.active_time) : kNever);
  field(reply, "pel-count").count(consumer.pending().size());
  reply_pending(reply, consumer.pending(), limit, [&](StreamId id) {
    const StreamDelivery& delivery = *group.find_pending(id);
    reply.array(3);
    reply_id(reply, id);
    reply.integer(to_unix_ms(delivery.time));
    reply.count(delivery.count);
  });
}

void reply_full_groups(ReplyWriter& reply, const Stream& stream, std::size_t limit) {
  reply.array(stream.groups().size());
  for (const auto& [name, group] : stream.groups()) {
    reply.map(8);
    field(reply, "name").bulk(name);
    reply_progress(reply, stream, group);
    field(reply, "pel-count").count(group.pending().size());
    field(reply, "nacked-count").count(group.released_count());
    reply_pending(reply, group.pending(), limit, [&](const auto& item) {
      reply.array(4);
      reply_id(reply, item.first);
      reply.bulk(item.second.consumer_name());
      reply.integer(to_unix_ms(item.second.time));
      reply.count(item.second.count);
    });
    field(reply, "consumers").array(group.consumers().size());
    for (const auto& item : group.consumers())
      reply_full_consumer(reply, group, item.second, limit);
  }
}

// How many items each list of the FULL form shows; nothing for the short form.
std::optional<std::size_t> to_full_limit(const Call& call) {
  constexpr std::size_t kDefault = 10;
  ArgReader options(call, call.args_from(3));
  if (!options) return std::nullopt;
  if (!options.accept("FULL")) call.reject(call.subcommand_syntax_error());
  if (!options) return kDefault;
  if (options.rest().size() != 2 || !options.accept("COUNT"))
    call.reject(call.subcommand_syntax_error());
  const std::int64_t count = to_integer(call, options.next());
  if (count < 0) return kDefault;
  return count == 0 ? kEveryEntry : static_cast<std::size_t>(count);
}

// Six fields.
void reply_idempotence(ReplyWriter& reply, const Stream& stream, UnixTime now) {
  const StreamProducers* producers = stream.producers();
  const auto tracked = producers != nullptr ? producers->count(now) : StreamProducers::Counts{};
  field(reply, "idmp-duration").integer(stream.idempotence_limits().duration.count());
  field(reply, "idmp-maxsize").count(stream.idempotence_limits().size);
  field(reply, "pids-tracked").count(tracked.producers);
  field(reply, "iids-tracked").count(tracked.ids);
  field(reply, "iids-added").count(producers != nullptr ? producers->added : 0);
  field(reply, "iids-duplicates").count(producers != nullptr ? producers->duplicates : 0);
}

void describe_stream(Call& call) {
  const Stream* found = read_stream(call);
  if (found == nullptr) return;
  const Stream& stream = *found;
  const auto full_limit = to_full_limit(call);
  if (call.has_failed()) return;
  ReplyWriter& reply = call.reply();
  reply.map(full_limit ? 15 : 16);
  field(reply, "length").count(stream.size());
  field(reply, "radix-tree-keys").count(stream.index_size());
  field(reply, "radix-tree-nodes").count(stream.index_size() + 1);
  reply_id(field(reply, "last-generated-id"), stream.last_id());
  reply_id(field(reply, "max-deleted-entry-id"), stream.max_deleted_id());
  field(reply, "entries-added").count(stream.entries_added());
  reply_id(field(reply, "recorded-first-entry-id"), stream.first_id());
  reply_idempotence(reply, stream, call.now());
  if (full_limit) {
    reply_entries(field(reply, "entries"), stream, {}, *full_limit);
    return reply_full_groups(field(reply, "groups"), stream, *full_limit);
  }

  const auto edge = [&](std::string_view name, Stream::Order order) {
    auto entry = stream.read({}, order);
    entry.next() ? reply_entry(field(reply, name), entry) : field(reply, name).null();
  };
  field(reply, "groups").count(stream.groups().size());
  edge("first-entry", Stream::Order::rising);
  edge("last-entry", Stream::Order::falling);
}

// clang-format off
constexpr Command kInfoCommands[] = {
    {.name = "xinfo", .arity = -2, .since = "5.0.0", .summary = "Describes a stream and its groups."},
    {.name = "xinfo|stream", .run = describe_stream, .arity = -3, .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)}, .since = "5.0.0", .syntax = "key [FULL [COUNT count]]",
     .summary = "Returns a stream's counters, and with FULL its entries, groups and consumers.",
     .differs = "There is no radix tree: radix-tree-nodes is one more than radix-tree-keys."},
    {.name = "xinfo|groups", .run = groups, .arity = 3, .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)}, .since = "5.0.0", .syntax = "key",
     .summary = "Lists a stream's groups, and how far each has read."},
    {.name = "xinfo|consumers", .run = consumers, .arity = 4, .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)}, .tips = "nondeterministic_output", .since = "5.0.0",
     .syntax = "key group", .summary = "Lists a group's consumers, and how long each has been idle."},
    {.name = "xinfo|help", .run = reply_help, .arity = 2, .flags = kLoading | kStale,
     .since = "5.0.0", .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

void add_stream_info_commands(CommandTable& table) { table.add(Group::stream, kInfoCommands); }

}  // namespace inlay::detail
