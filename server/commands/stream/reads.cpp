// Reading streams: by range, from a position on, and as a member of a group.

#include <fmt/format.h>

#include <algorithm>

#include "server/commands/collections.hpp"
#include "server/commands/stream/commands.hpp"
#include "server/commands/stream/group_write.hpp"
#include "server/commands/stream/syntax.hpp"

namespace inlay::detail {
namespace {

void read_range(Call& call, StreamRange range, Stream::Order order) {
  std::size_t count = kEveryEntry;
  for (ArgReader options(call, call.args_from(4)); options;) {
    if (!options.accept("COUNT", 1)) call.reject(kErrSyntax);
    count = to_entry_count(call, options.next());
  }
  const auto* stream = call.read<Stream>(call.key());
  if (!stream) return call.reply().array(0);
  if (count == 0) return call.reply().null_array();
  reply_entries(call.reply(), *stream, range, count, order);
}

void xrange(Call& call) {
  read_range(call, {to_range_start(call, call.arg(2)), to_range_end(call, call.arg(3))},
             Stream::Order::rising);
}

void xrevrange(Call& call) {
  read_range(call, {to_range_start(call, call.arg(3)), to_range_end(call, call.arg(2))},
             Stream::Order::falling);
}

// The options of XREAD and XREADGROUP.
struct ReadOptions {
  Args keys;
  Args ids;
  std::size_t count = kEveryEntry;
  bool blocks = false;
  std::optional<Millis> timeout;
  Args member;  // The group's name and the consumer's.
  bool needs_ack = true;
  std::optional<Millis> claim_after;
};

ReadOptions to_read_options(const Call& call, bool for_group) {
  ReadOptions read;
  ArgReader options(call, call.args_from(1));
  const auto accept_for_group = [&](std::string_view option, std::size_t values) {
    if (!options.accept(option, values)) return false;
    if (for_group) return true;
    call.reject(fmt::format(
        "ERR The {} option is only supported by XREADGROUP. You called XREAD instead.", option));
    return false;
  };
  while (!call.has_failed() && !options.accept("STREAMS", 1)) {
    if (options.accept("COUNT", 1)) {
      read.count = to_entry_count(call, options.next());
      if (read.count == 0) read.count = kEveryEntry;
    } else if (options.accept("BLOCK", 1)) {
      read.blocks = true;
      read.timeout = to_timeout(call, options.next(), TimeUnit::milliseconds);
    } else if (accept_for_group("GROUP", 2)) {
      read.member = options.take(2);
    } else if (accept_for_group("NOACK", 0)) {
      read.needs_ack = false;
    } else if (accept_for_group("CLAIM", 1)) {
      read.claim_after = Millis(
          to_integer(call, options.next(), "ERR min-idle-time is not an integer or out of range"));
      if (*read.claim_after < Millis(0))
        call.reject("ERR min-idle-time must be a positive integer");
    } else {
      call.reject(kErrSyntax);
    }
  }
  if (call.has_failed()) return {};
  if (options.rest().size() % 2 != 0) {
    call.reject(fmt::format(
        "ERR Unbalanced '{}' list of streams: for each stream key an ID{} must be specified.",
        call.command().name, for_group ? " or '>'" : ", '+', or '$'"));
  }
  if (for_group && read.member.empty()) call.reject("ERR Missing GROUP option for XREADGROUP");
  read.keys = options.take(options.rest().size() / 2);
  read.ids = options.rest();
  return call.has_failed() ? ReadOptions() : read;
}

// The reply maps keys to entries; in RESP2 it is an array of pairs.
void begin_streams(ReplyWriter& reply, std::size_t count) {
  reply.resp3() ? reply.map(count) : reply.array(count);
}

void begin_stream(ReplyWriter& reply, std::string_view key) {
  if (!reply.resp3()) reply.array(2);
  reply.bulk(key);
}

// The ID after which XREAD starts.
StreamId to_read_position(const Call& call, std::string_view arg, const Stream* stream) {
  if (arg == "$") return stream ? stream->last_id() : StreamId{};
  if (arg == "+") return stream ? stream->top_id().previous().value_or(StreamId{}) : StreamId{};
  if (arg == ">") {
    call.reject(
        "ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> "
        "<consumer> option.");
  }
  return to_stream_id(call, arg);
}

// When it runs again, "$" must still mean what it does now.
void wait_for_entries(Call& call, const ReadOptions& read, const std::vector<StreamId>& positions) {
  const std::vector<StreamIdText> texts(positions.begin(), positions.end());
  std::vector<std::string_view> args(call.args().begin(), call.args().end());
  const auto ids = std::span(args).last(texts.size());
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] == "$") ids[i] = texts[i];
  }
  call.block({.keys = read.keys, .type = &kStreamType, .timeout = read.timeout, .retry_as = args});
}

void xread(Call& call) {
  const ReadOptions read = to_read_options(call, false);
  std::vector<StreamId> positions;
  positions.reserve(read.keys.size());
  for (std::size_t i = 0; i < read.keys.size(); ++i) {
    positions.push_back(to_read_position(call, read.ids[i], call.read<Stream>(read.keys[i])));
  }

  std::vector<std::pair<std::size_t, const Stream*>> ready;
  for (std::size_t i = 0; i < read.keys.size(); ++i) {
    const auto* stream = call.read<Stream>(read.keys[i]);
    if (stream && stream->top_id() > positions[i]) ready.emplace_back(i, stream);
  }
  if (ready.empty()) {
    if (read.blocks && call.can_block()) return wait_for_entries(call, read, positions);
    return call.reply().null_array();
  }

  begin_streams(call.reply(), ready.size());
  for (const auto& [i, stream] : ready) {
    begin_stream(call.reply(), read.keys[i]);
    reply_entries(call.reply(), *stream, {.first = *positions[i].next()}, read.count);
  }
}

// What XREADGROUP hands out from one stream: entries that were pending, then new ones.
struct Handout {
  struct Again {
    StreamId id;
    Millis idle{0};
    std::uint64_t deliveries = 0;
  };

  std::string_view key;
  const Stream* stream = nullptr;
  bool with_history = false;  // Each entry is followed by its idle time and its past deliveries.
  std::vector<Again> again;
  StreamId new_after;
  std::size_t new_count = 0;
};

// The ID after which a consumer rereads its own pending entries, or none for new entries.
std::optional<StreamId> to_group_position(const Call& call, std::string_view arg) {
  if (arg == "$" || arg == "+") {
    call.reject(fmt::format(
        "ERR The {0} ID is meaningless in the context of XREADGROUP: you want to read the history "
        "of this consumer by specifying a proper ID, or use the > ID to get new messages. The {0} "
        "ID would just return an empty result set.",
        arg));
  }
  const StreamId id = arg == ">" ? StreamId::max() : to_stream_id(call, arg);
  return id == StreamId::max() ? std::nullopt : std::optional(id);
}

void reread(GroupWrite& access, StreamId after, std::size_t count, Handout& handout) {
  const auto& own = access.consumer().pending();
  for (auto id = own.upper_bound(after); id != own.end() && handout.again.size() < count; ++id) {
    handout.again.push_back({*id});
    if (access.stream().contains(*id)) access.repeat(*id);
  }
}

// Takes over the entries that have been idle longest. Returns how soon another can be, if known.
std::optional<Millis> claim_idle(GroupWrite& access, const ReadOptions& read, UnixTime now,
                                 Handout& handout) {
  std::optional<Millis> next_in;
  for (const auto& [time, id] : access.group().pending_by_time()) {
    if (handout.again.size() == read.count) break;
    const StreamDelivery& delivery = *access.group().find_pending(id);
    const Millis idle = idle_time(delivery.time, now);
    if (idle < *read.claim_after) {
      next_in = *read.claim_after - idle;
      break;
    }
    if (access.stream().contains(id)) {
      handout.again.push_back({id, idle, delivery.count});
    }
  }
  for (const Handout::Again& entry : handout.again) {
    access.deliver(entry.id, now, access.group().find_pending(entry.id)->next_count());
  }
  return next_in;
}

void reply_handout(ReplyWriter& reply, const Handout& handout) {
  const std::size_t extras = handout.with_history ? 2 : 0;
  const auto reply_history = [&](const Handout::Again& entry) {
    if (!handout.with_history) return;
    reply.integer(entry.idle.count());
    reply.count(entry.deliveries);
  };

  begin_stream(reply, handout.key);
  reply.array(handout.again.size() + handout.new_count);
  for (const Handout::Again& entry : handout.again) {
    reply_entry(reply, *handout.stream, entry.id, extras);
    reply_history(entry);
  }
  if (handout.new_count == 0) return;
  auto entry = handout.stream->read({.first = *handout.new_after.next()});
  for (std::size_t i = 0; i < handout.new_count && entry.next(); ++i) {
    reply_entry(reply, entry, extras);
    reply_history({});
  }
}

void xreadgroup(Call& call) {
  ReadOptions read = to_read_options(call, true);
  std::vector<std::optional<StreamId>> positions;
  positions.reserve(read.keys.size());
  for (std::size_t i = 0; i < read.keys.size(); ++i) {
    if (!read_group(call, read.keys[i], read.member[0], " in XREADGROUP with GROUP option")) return;
    positions.push_back(to_group_position(call, read.ids[i]));
  }
  if (call.has_failed()) return;

  std::vector<Handout> handouts;
  std::optional<Millis> claimable_in;
  for (std::size_t i = 0; i < read.keys.size(); ++i) {
    GroupWrite access(call, read.keys[i], read.member[0], read.member[1]);
    Handout handout{.key = read.keys[i], .stream = &access.stream()};
    if (positions[i]) {
      reread(access, *positions[i], read.count, handout);
      // As in Redis, a reread turns CLAIM off for the streams after it too.
      read.claim_after.reset();
    } else {
      if (read.claim_after) {
        handout.with_history = true;
        const auto next_in = claim_idle(access, read, call.now(), handout);
        if (next_in && (!claimable_in || *next_in < *claimable_in)) claimable_in = next_in;
      }
      handout.new_after = access.group().last_id;
      handout.new_count = access.deliver_new(read.count - handout.again.size(), read.needs_ack);
      if (handout.again.empty() && handout.new_count == 0) continue;
    }
    handouts.push_back(std::move(handout));
  }

  if (handouts.empty()) {
    if (!read.blocks || !call.can_block()) return call.reply().null_array();
    return call.block({.keys = read.keys,
                       .type = &kStreamType,
                       .timeout = read.timeout,
                       .wake_on_loss = true,
                       .retry_in = claimable_in});
  }
  begin_streams(call.reply(), handouts.size());
  for (const Handout& handout : handouts) reply_handout(call.reply(), handout);
}

// A group or a consumer may be named STREAMS, so the keyword alone does not find the keys.
std::vector<KeyUse> read_keys(Args args) {
  ArgReader options(args.subspan(1));
  while (!options.accept("STREAMS")) {
    if (options.accept("GROUP", 2)) {
      options.take(2);
    } else if (options.accept("COUNT", 1) || options.accept("BLOCK", 1) ||
               options.accept("CLAIM", 1)) {
      options.next();
    } else if (!options.accept("NOACK")) {
      return {};
    }
  }
  const std::size_t arg_count = options.rest().size();
  std::vector<KeyUse> keys;
  for (std::size_t i = 0; arg_count % 2 == 0 && i < arg_count / 2; ++i) {
    keys.push_back({args.size() - arg_count + i, kRO | kAccess});
  }
  return keys;
}

// clang-format off
constexpr Command kReadCommands[] = {
    {.name = "xlen", .run = count_elements<Stream>, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO)},
     .since = "5.0.0", .syntax = "key", .summary = "Counts the entries in a stream."},
    {.name = "xrange", .run = xrange, .arity = -4, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "5.0.0", .syntax = "key start end [COUNT count]",
     .summary = "Returns the entries between two IDs, oldest first."},
    {.name = "xrevrange", .run = xrevrange, .arity = -4, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .since = "5.0.0", .syntax = "key end start [COUNT count]",
     .summary = "Returns the entries between two IDs, newest first."},
    {.name = "xread", .run = xread, .arity = -4, .flags = kReadOnly | kBlocking,
     .keys = {keys_after("STREAMS", 1, kRO | kAccess, -1, 2)}, .since = "5.0.0",
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Returns the entries that follow an ID in each stream, and can wait for some."},
    {.name = "xreadgroup", .run = xreadgroup, .arity = -7, .flags = kWrite | kBlocking,
     .keys = {keys_after("STREAMS", 4, kRO | kAccess, -1, 2)}, .find_keys = read_keys, .since = "5.0.0",
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [CLAIM min-idle-time] [NOACK] "
               "STREAMS key [key ...] id [id ...]",
     .summary = "Hands a consumer entries that its group has not read, or those that it has pending.",
     .differs = "Rereading pending entries goes to the AOF too, so their delivery counts survive a restart."},
};
// clang-format on

}  // namespace

void add_stream_read_commands(CommandTable& table) { table.add(Group::stream, kReadCommands); }

}  // namespace inlay::detail
