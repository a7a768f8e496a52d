// A group's pending entries: listing, acknowledging, releasing and claiming them.

#include <fmt/format.h>

#include <algorithm>

#include "protocol/up_to_nul.hpp"
#include "server/commands/partial_change.hpp"
#include "server/commands/stream/commands.hpp"
#include "server/commands/stream/group_write.hpp"
#include "server/commands/stream/syntax.hpp"

namespace inlay::detail {
namespace {

bool has_group(const Call& call) {
  const auto* stream = call.read<Stream>(call.key());
  return stream && stream->find_group(call.arg(2));
}

void xack(Call& call) {
  if (!has_group(call)) return call.reply().integer(0);
  const std::vector<StreamId> ids = to_stream_ids(call, call.args_from(3));
  if (call.has_failed()) return;
  auto stream = call.write<Stream>(call.key());
  StreamGroup& group = *stream->find_group(call.arg(2));
  std::size_t acknowledged = 0;
  for (const StreamId id : ids) acknowledged += group.acknowledge(id);
  if (acknowledged > 0) stream.changed_quietly(acknowledged);
  call.reply().count(acknowledged);
}

void xackdel(Call& call) {
  const bool exists = has_group(call);
  const auto [references, args] = to_delete_options(call, call.args_from(3));
  std::vector<DeleteResult> results(args.size(), DeleteResult::not_found);
  if (!exists) return reply_delete_results(call.reply(), results);

  const std::vector<StreamId> ids = to_stream_ids(call, args);
  if (call.has_failed()) return;
  auto stream = call.write<Stream>(call.key());
  StreamGroup& group = *stream->find_group(call.arg(2));
  std::size_t acknowledged = 0;
  bool deleted = false;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (!group.acknowledge(ids[i])) continue;
    ++acknowledged;
    if (references == StreamReferences::remove) stream->remove_references(ids[i]);
    const bool spared = references == StreamReferences::respect && stream->is_referenced(ids[i]);
    if (!spared) deleted |= stream->erase(ids[i]);
    results[i] = spared ? DeleteResult::still_referenced : DeleteResult::deleted;
  }
  if (deleted) {
    stream.changed("xdel", acknowledged);
  } else if (acknowledged > 0) {
    stream.changed_quietly(acknowledged);
  }
  reply_delete_results(call.reply(), results);
}

// What XNACK does to an entry's count of deliveries.
enum class NackMode : std::uint8_t { silent, fail, fatal };

struct NackOptions {
  std::uint64_t count_after(std::uint64_t before) const {
    if (count) return *count;
    if (mode == NackMode::fatal) return StreamDelivery::kMaxCount;
    return mode == NackMode::silent && before > 0 ? before - 1 : before;
  }

  NackMode mode = NackMode::fail;
  Args ids;
  std::optional<std::uint64_t> count;
  bool force = false;
};

NackOptions to_nack_options(const Call& call, ArgReader options) {
  NackOptions given;
  if (options.accept("SILENT")) {
    given.mode = NackMode::silent;
  } else if (options.accept("FATAL")) {
    given.mode = NackMode::fatal;
  } else if (!options.accept("FAIL")) {
    call.reject("ERR mode must be SILENT, FAIL, or FATAL");
  }
  while (options) {
    if (options.accept("IDS", 1)) {
      const std::size_t count = to_integer_in(call, options.next(), 1, INT32_MAX,
                                              "ERR numids must be a positive integer");
      if (count > options.rest().size()) call.reject("ERR number of IDs doesn't match numids");
      given.ids = options.take(count);
    } else if (options.accept("FORCE")) {
      given.force = true;
    } else if (options.accept("RETRYCOUNT", 1)) {
      const std::int64_t count = to_integer(call, options.next());
      if (count < 0) call.reject("ERR Invalid RETRYCOUNT value, must be >= 0");
      given.count = count;
    } else {
      call.reject(fmt::format("ERR Unrecognized XNACK option '{}'", up_to_nul(options.next())));
    }
  }
  if (given.ids.empty()) call.reject("ERR syntax error, expected IDS keyword");
  return given;
}

// Each entry is logged as it is released, since memory may run out between two of them.
void xnack(Call& call) {
  if (!read_group(call, call.key(), call.arg(2))) return;
  const NackOptions options = to_nack_options(call, ArgReader(call, call.args_from(3)));
  const std::vector<StreamId> ids = to_stream_ids(call, options.ids);
  if (call.has_failed()) return;
  auto stream = call.write<Stream>(call.key());
  StreamGroup& group = *stream->find_group(call.arg(2));
  std::size_t released = 0;
  const auto release = [&](StreamId id) {
    const StreamDelivery* pending = group.find_pending(id);
    if (pending == nullptr && !(options.force && stream->contains(id))) return;
    const std::uint64_t count = options.count_after(pending != nullptr ? pending->count : 0);
    group.set_pending(id, {.count = count});
    ++released;
    call.log_as({"XNACK", call.key(), call.arg(2), "FAIL", "IDS", "1", StreamIdText(id),
                 "RETRYCOUNT", NumberText(std::min(count, StreamDelivery::kMaxCount)), "FORCE"});
  };
  change_then_declare([&] { std::ranges::for_each(ids, release); },
                      [&] {
                        if (released == 0) return;
                        stream.changed_quietly(released);
                        stream.wake_waiters();
                      });
  call.reply().count(released);
}

// An entry that XNACK has released counts as idle for long enough, whatever is asked.
bool has_been_idle(const StreamDelivery& delivery, Millis min_idle, UnixTime now) {
  return delivery.consumer == nullptr || idle_time(delivery.time, now) >= min_idle;
}

void reply_pending_summary(ReplyWriter& reply, const StreamGroup& group) {
  reply.array(4);
  reply.count(group.pending().size());
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    return reply.null_array();
  }
  reply_id(reply, group.pending().begin()->first);
  reply_id(reply, group.pending().rbegin()->first);
  const auto has_pending = [](const auto& item) { return !item.second.pending().empty(); };
  reply.array(std::ranges::count_if(group.consumers(), has_pending));
  for (const auto& item : group.consumers()) {
    if (!has_pending(item)) continue;
    reply.array(2);
    reply.bulk(item.first);
    reply.bulk(NumberText(std::uint64_t{item.second.pending().size()}));
  }
}

// The extended form of XPENDING.
struct PendingQuery {
  Millis min_idle{0};
  std::size_t count = 0;
  StreamRange range;
  std::optional<std::string_view> consumer;
};

PendingQuery to_pending_query(const Call& call, Args args) {
  if (args.size() < 3 || args.size() > 6) call.reject(kErrSyntax);
  PendingQuery query;
  ArgReader options(call, args);
  if (options.accept("IDLE")) query.min_idle = Millis(to_integer(call, options.next()));
  const Args range = options.take(3);
  if (call.has_failed()) return query;
  query.count = to_entry_count(call, range[2]);
  query.range = {to_range_start(call, range[0]), to_range_end(call, range[1])};
  if (options) query.consumer = options.next();
  return query;
}

std::vector<StreamId> select_pending(const StreamGroup& group, const PendingQuery& query,
                                     UnixTime now) {
  std::vector<StreamId> ids;
  // False once there is no need to go on.
  const auto consider = [&](StreamId id, const StreamDelivery& delivery) {
    if (id > query.range.last || ids.size() == query.count) return false;
    if (has_been_idle(delivery, query.min_idle, now)) ids.push_back(id);
    return true;
  };
  if (!query.consumer) {
    auto item = group.pending().lower_bound(query.range.first);
    while (item != group.pending().end() && consider(item->first, item->second)) ++item;
  } else if (const StreamConsumer* consumer = group.find_consumer(*query.consumer)) {
    auto id = consumer->pending().lower_bound(query.range.first);
    while (id != consumer->pending().end() && consider(*id, *group.find_pending(*id))) ++id;
  }
  return ids;
}

void xpending(Call& call) {
  ReplyWriter& reply = call.reply();
  const bool is_summary = call.arg_count() == 3;
  const PendingQuery query =
      is_summary ? PendingQuery() : to_pending_query(call, call.args_from(3));
  const StreamGroup* group = read_group(call, call.key(), call.arg(2));
  if (group == nullptr) return;
  if (is_summary) return reply_pending_summary(reply, *group);
  const std::vector<StreamId> ids = select_pending(*group, query, call.now());
  reply.array(ids.size());
  for (const StreamId id : ids) {
    const StreamDelivery& delivery = *group->find_pending(id);
    reply.array(4);
    reply_id(reply, id);
    reply.bulk(delivery.consumer_name());
    reply.integer(delivery.consumer != nullptr ? idle_time(delivery.time, call.now()).count() : -1);
    reply.count(delivery.count);
  }
}

// What XCLAIM and XAUTOCLAIM take, and how they record it.
struct ClaimTerms {
  Millis min_idle{0};
  UnixTime time;
  std::optional<std::uint64_t> deliveries;
  bool force = false;
  bool ids_only = false;
};

enum class Claim : std::uint8_t { taken, passed, gone };

Claim claim(GroupWrite& access, StreamId id, const ClaimTerms& terms, UnixTime now) {
  if (!access.stream().contains(id)) {
    access.drop(id);
    return Claim::gone;
  }
  const StreamDelivery* pending = access.group().find_pending(id);
  if (pending ? !has_been_idle(*pending, terms.min_idle, now) : !terms.force) return Claim::passed;
  const StreamDelivery before = pending ? *pending : StreamDelivery{};
  access.deliver(id, terms.time,
                 terms.deliveries.value_or(terms.ids_only ? before.count : before.next_count()));
  return Claim::taken;
}

void reply_ids(ReplyWriter& reply, const std::vector<StreamId>& ids) {
  reply.array(ids.size());
  for (const StreamId id : ids) reply_id(reply, id);
}

void reply_claimed(ReplyWriter& reply, const Stream& stream, const std::vector<StreamId>& ids,
                   const ClaimTerms& terms) {
  if (terms.ids_only) return reply_ids(reply, ids);
  reply.array(ids.size());
  for (const StreamId id : ids) reply_entry(reply, stream, id);
}

// Returns the LASTID option.
StreamId read_claim_options(const Call& call, ArgReader options, UnixTime now, ClaimTerms& terms) {
  const auto number = [&](std::string_view option) {
    const auto value = parse_integer(options.next());
    if (!value) call.reject(fmt::format("ERR Invalid {} option argument for XCLAIM", option));
    return value.value_or(0);
  };
  // A time in the future or before 1970 is put down to the client's clock, and means now.
  const auto is_plausible = [now](std::int64_t ms) { return ms >= 0 && ms <= to_unix_ms(now); };
  StreamId last_id;
  while (options) {
    if (options.accept("FORCE")) {
      terms.force = true;
    } else if (options.accept("JUSTID")) {
      terms.ids_only = true;
    } else if (options.accept("IDLE", 1)) {
      const std::int64_t idle = number("IDLE");
      terms.time = is_plausible(idle) ? now - Millis(idle) : now;
    } else if (options.accept("TIME", 1)) {
      const std::int64_t time = number("TIME");
      terms.time = is_plausible(time) ? from_unix_ms(time) : now;
    } else if (options.accept("RETRYCOUNT", 1)) {
      const std::int64_t count = number("RETRYCOUNT");
      terms.deliveries = count < 0 ? std::nullopt : std::optional<std::uint64_t>(count);
    } else if (options.accept("LASTID", 1)) {
      last_id = to_stream_id(call, options.next());
    } else {
      call.reject(fmt::format("ERR Unrecognized XCLAIM option '{}'", up_to_nul(options.next())));
    }
  }
  return last_id;
}

void xclaim(Call& call) {
  if (!read_group(call, call.key(), call.arg(2))) return;
  ClaimTerms terms{.min_idle = Millis(to_integer(call, call.arg(4),
                                                 "ERR Invalid min-idle-time argument for XCLAIM")),
                   .time = call.now()};
  std::vector<StreamId> ids;
  for (const std::string_view arg : call.args_from(5)) {
    const auto id = parse_stream_id(arg);
    if (!id) break;
    ids.push_back(*id);
  }
  const StreamId last_id =
      read_claim_options(call, ArgReader(call, call.args_from(5 + ids.size())), call.now(), terms);
  if (call.has_failed()) return;

  GroupWrite access(call, call.key(), call.arg(2), call.arg(3));
  if (last_id > access.group().last_id) access.move_to(last_id);
  std::vector<StreamId> taken;
  for (const StreamId id : ids) {
    if (claim(access, id, terms, call.now()) == Claim::taken) taken.push_back(id);
  }
  // Readers that wait to claim may now have something to take sooner than they knew.
  if (!taken.empty() && (terms.force || terms.time < call.now())) access.wake_waiters();
  reply_claimed(call.reply(), access.stream(), taken, terms);
}

void xautoclaim(Call& call) {
  constexpr std::int64_t kMaxCount = std::numeric_limits<std::int64_t>::max() / 16;
  constexpr std::size_t kLooksPerEntry = 10;
  ClaimTerms terms{.min_idle = Millis(to_integer(
                       call, call.arg(4), "ERR Invalid min-idle-time argument for XAUTOCLAIM")),
                   .time = call.now()};
  const StreamId start = to_range_start(call, call.arg(5));
  std::size_t count = 100;
  for (ArgReader options(call, call.args_from(6)); options;) {
    if (options.accept("COUNT", 1)) {
      count = to_integer_in(call, options.next(), 1, kMaxCount, "ERR COUNT must be > 0");
    } else if (options.accept("JUSTID")) {
      terms.ids_only = true;
    } else {
      return call.reply_error(kErrSyntax);
    }
  }
  if (!read_group(call, call.key(), call.arg(2))) return;

  GroupWrite access(call, call.key(), call.arg(2), call.arg(3));
  const StreamGroup::Pending& pending = access.group().pending();
  std::vector<StreamId> taken;
  std::vector<StreamId> gone;
  auto next = pending.lower_bound(start);
  for (std::size_t looks = count * kLooksPerEntry;
       looks > 0 && taken.size() + gone.size() < count && next != pending.end(); --looks) {
    const StreamId id = (next++)->first;
    const Claim outcome = claim(access, id, terms, call.now());
    if (outcome != Claim::passed) (outcome == Claim::taken ? taken : gone).push_back(id);
  }

  call.reply().array(3);
  reply_id(call.reply(), next == pending.end() ? StreamId{} : next->first);
  reply_claimed(call.reply(), access.stream(), taken, terms);
  reply_ids(call.reply(), gone);
}

// clang-format off
constexpr Command kPendingCommands[] = {
    {.name = "xack", .run = xack, .arity = -4, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kUpdate)},
     .since = "5.0.0", .syntax = "key group id [id ...]",
     .summary = "Takes entries off a group's pending list."},
    {.name = "xackdel", .run = xackdel, .arity = -6, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate | kDelete)}, .since = "8.2.0",
     .syntax = "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Takes entries off a group's pending list, and deletes them from the stream."},
    {.name = "xnack", .run = xnack, .arity = -7, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kUpdate)},
     .since = "8.8.0", .syntax = "key group <SILENT | FAIL | FATAL> IDS numids id [id ...] [RETRYCOUNT count] [FORCE]",
     .summary = "Takes pending entries from their consumers, so that any other can claim them at once."},
    {.name = "xpending", .run = xpending, .arity = -3, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .tips = "nondeterministic_output", .since = "5.0.0",
     .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
     .summary = "Sums up or lists the entries that a group has handed out and not had acknowledged."},
    {.name = "xclaim", .run = xclaim, .arity = -6, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)}, .tips = "nondeterministic_output", .since = "5.0.0",
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] "
               "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
     .summary = "Gives a consumer those of the named pending entries that have been idle long enough."},
    {.name = "xautoclaim", .run = xautoclaim, .arity = -6, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)}, .tips = "nondeterministic_output", .since = "6.2.0",
     .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     .summary = "Scans the pending list from an ID, giving a consumer what has been idle long enough."},
};
// clang-format on

}  // namespace

void add_stream_pending_commands(CommandTable& table) {
  table.add(Group::stream, kPendingCommands);
}

}  // namespace inlay::detail
