// Adding entries to a stream, and deleting them.

#include <algorithm>

#include "server/commands/stream/commands.hpp"
#include "server/commands/stream/idempotence.hpp"
#include "server/commands/stream/syntax.hpp"
#include "server/core/session.hpp"

namespace inlay::detail {
namespace {

// The options that XADD and XTRIM share.
class TrimOptions {
 public:
  bool accept(const Call& call, ArgReader& options) {
    const bool by_length = options.accept("MAXLEN", 1);
    if (by_length || options.accept("MINID", 1)) {
      read_goal(call, options, by_length);
    } else if (options.accept("LIMIT", 1)) {
      const std::int64_t limit = to_integer(call, options.next());
      if (limit < 0) call.reject("ERR The LIMIT argument must be >= 0.");
      limit_ = limit;
    } else {
      return accept_references(options, references_);
    }
    return true;
  }

  std::optional<StreamTrim> finish(const Call& call, bool required) {
    if (!trim_ && limit_.value_or(0) > 0) {
      call.reject("ERR syntax error, LIMIT cannot be used without specifying a trimming strategy");
    }
    if (!trim_ && required)
      call.reject("ERR syntax error, XTRIM must be called with a trimming strategy");
    if (trim_ && trim_->whole_blocks) {
      trim_->limit = limit_.value_or(default_limit(call));
    } else if (limit_ && call.origin() != Origin::replay) {
      // Redis logs an approximate trim as an exact one, and leaves its LIMIT in.
      call.reject("ERR syntax error, LIMIT cannot be used without the special ~ option");
    }
    if (trim_) trim_->references = references_.value_or(StreamReferences::keep);
    return trim_;
  }

 private:
  // A hundred blocks' worth, within reason.
  static std::uint64_t default_limit(const Call& call) {
    const std::int64_t entries = call.limits().stream_node_entries;
    return 100 * (entries == 0 ? 100 : std::min<std::int64_t>(entries, 10'000));
  }

  void read_goal(const Call& call, ArgReader& options, bool by_length) {
    if (trim_)
      call.reject("ERR syntax error, MAXLEN and MINID options at the same time are not compatible");
    const bool approximate = options.accept("~", 1);
    if (!approximate) options.accept("=", 1);
    trim_ = {.whole_blocks = approximate};
    if (by_length) {
      const std::int64_t length = to_integer(call, options.next());
      if (length < 0) call.reject("ERR The MAXLEN argument must be >= 0.");
      trim_->goal = static_cast<std::uint64_t>(length);
    } else {
      trim_->goal = to_stream_id(call, options.next());
    }
  }

  std::optional<StreamTrim> trim_;
  std::optional<std::uint64_t> limit_;
  std::optional<StreamReferences> references_;
};

// Where blocks end does not survive a restart, so the log gets an exact trim of the same entries.
void log_trim(Call& call, const Stream& stream, const StreamTrim& trim, StreamId up_to) {
  const auto first_kept = up_to.next();
  const NumberText length(std::uint64_t{stream.size()});
  if (trim.references == StreamReferences::keep) {
    call.log_as({"XTRIM", call.key(), "MAXLEN", length});
  } else if (trim.references == StreamReferences::remove) {
    call.log_as({"XTRIM", call.key(), "MAXLEN", length, "DELREF"});
  } else if (first_kept) {
    // By length, a trim that steps over entries may give up early, at the end of a block.
    call.log_as({"XTRIM", call.key(), "MINID", StreamIdText(*first_kept), "ACKED"});
  } else {
    call.log_as({"XTRIM", call.key(), "MAXLEN", "0", "ACKED"});
  }
}

std::size_t trim_and_log(Call& call, Write<Stream>& stream, const StreamTrim& trim) {
  const auto [count, up_to] = stream->trim(trim);
  if (count == 0) return 0;
  if (call.is_logging()) log_trim(call, *stream, trim, up_to);
  stream.changed("xtrim", count);
  return count;
}

// Nothing if the wanted one is too low.
std::optional<StreamId> choose_id(const Call& call, WantedId wanted, StreamId last) {
  const auto lowest = last.next();
  if (!lowest) {
    call.reject("ERR The stream has exhausted the last possible ID, unable to add more items");
    return std::nullopt;
  }
  if (!wanted.ms) {
    const std::uint64_t now = std::max<std::int64_t>(to_unix_ms(call.now()), 0);
    return std::max(StreamId{now, 0}, *lowest);
  }
  const StreamId id{*wanted.ms, wanted.seq.value_or(*wanted.ms == lowest->ms ? lowest->seq : 0)};
  return id < *lowest ? std::nullopt : std::optional(id);
}

void xadd(Call& call) {
  TrimOptions trimming;
  IdempotentAdd idempotent;
  bool creates = true;
  std::optional<WantedId> wanted;
  ArgReader args(call, call.args_from(2));
  while (args && !wanted) {
    if (args.accept("NOMKSTREAM")) {
      creates = false;
    } else if (!trimming.accept(call, args) && !idempotent.accept(call, args)) {
      wanted = to_wanted_id(call, args.next());
      idempotent.take_id(call, *wanted);
    }
  }
  const auto trim = trimming.finish(call, false);
  if (call.has_failed()) return;
  const Args fields = args.rest();
  if (fields.empty() || fields.size() % 2 != 0) return call.reply_error(call.arity_error());
  if (wanted->ms == 0U && wanted->seq == 0U) {
    return call.reply_error("ERR The ID specified in XADD must be greater than 0-0");
  }

  auto stream = call.write<Stream>(call.key());
  if (call.has_failed()) return;
  if (!stream && !creates) return call.reply().null();
  if (idempotent && idempotent.answer_repeat(call, stream, fields)) return;
  const auto chosen = choose_id(call, *wanted, stream ? stream.view().last_id() : StreamId{});
  if (!chosen) {
    return call.reply_error(
        "ERR The ID specified in XADD is equal or smaller than the target stream top item");
  }
  const StreamId id = *chosen;
  std::size_t bytes = 0;
  for (const std::string_view text : fields) bytes += text.size();
  if (bytes > Stream::kMaxEntryBytes) {
    return call.reply_error("ERR Elements are too large to be stored");
  }

  const StreamIdText id_text(id);
  std::vector<std::string_view> effect;
  if (call.is_logging()) {
    effect.reserve(3 + fields.size());
    effect.assign({"XADD", call.key(), id_text});
    effect.insert(effect.end(), fields.begin(), fields.end());
  }
  Stream& target = ensure_stream(call, stream);
  idempotent ? idempotent.append(call, target, id, fields)
             : target.append(id, fields, call.limits());
  call.log_as(effect);
  if (idempotent) idempotent.log(call, id);
  stream.changed("xadd");
  if (trim) trim_and_log(call, stream, *trim);
  call.reply().bulk(id_text);
}

void xtrim(Call& call) {
  TrimOptions trimming;
  for (ArgReader options(call, call.args_from(2)); options;) {
    if (!trimming.accept(call, options)) return call.reply_error(kErrSyntax);
  }
  const auto trim = trimming.finish(call, true);
  auto stream = call.write<Stream>(call.key());
  call.reply().count(stream ? trim_and_log(call, stream, *trim) : 0);
}

void xdel(Call& call) {
  auto stream = call.write<Stream>(call.key());
  if (!stream) return call.reply().integer(0);
  std::size_t deleted = 0;
  for (const StreamId id : to_stream_ids(call, call.args_from(2))) deleted += stream->erase(id);
  if (deleted > 0) stream.changed("xdel", deleted);
  call.reply().count(deleted);
}

void xdelex(Call& call) {
  auto stream = call.write<Stream>(call.key());
  const auto [references, args] = to_delete_options(call, call.args_from(2));
  std::vector<DeleteResult> results(args.size(), DeleteResult::not_found);
  const std::vector<StreamId> ids = to_stream_ids(call, stream ? args : Args());

  std::size_t deleted = 0;
  bool acknowledged = false;
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (references == StreamReferences::remove) acknowledged |= stream->remove_references(ids[i]);
    if (references == StreamReferences::respect && stream->is_referenced(ids[i])) {
      results[i] = DeleteResult::still_referenced;
    } else if (stream->erase(ids[i])) {
      results[i] = DeleteResult::deleted;
      ++deleted;
    }
  }
  if (deleted > 0) {
    stream.changed("xdel", deleted);
  } else if (acknowledged) {
    stream.changed_quietly();
  }
  reply_delete_results(call.reply(), results);
}

void xsetid(Call& call) {
  const StreamId id = to_stream_id(call, call.arg(2));
  std::optional<std::uint64_t> entries_added;
  StreamId max_deleted;
  for (ArgReader options(call, call.args_from(3)); options;) {
    if (options.accept("ENTRIESADDED", 1)) {
      const std::int64_t count = to_integer(call, options.next());
      if (count < 0) return call.reply_error("ERR entries_added must be positive");
      entries_added = count;
    } else if (options.accept("MAXDELETEDID", 1)) {
      max_deleted = to_stream_id(call, options.next());
      if (id < max_deleted) {
        return call.reply_error(
            "ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id");
      }
    } else {
      return call.reply_error(kErrSyntax);
    }
  }

  auto stream = call.write<Stream>(call.key());
  if (!stream) return call.reply_error(kErrNoSuchKey);
  const Stream& old = stream.view();
  if (id < old.max_deleted_id()) {
    return call.reply_error(
        "ERR The ID specified in XSETID is smaller than current max_deleted_entry_id");
  }
  if (id < old.top_id()) {
    return call.reply_error(
        "ERR The ID specified in XSETID is smaller than the target stream top item");
  }
  if (entries_added && *entries_added < old.size()) {
    return call.reply_error(
        "ERR The entries_added specified in XSETID is smaller than the target stream length");
  }
  if (max_deleted.is_zero()) max_deleted = old.max_deleted_id();
  const std::uint64_t added = entries_added.value_or(old.entries_added());
  stream->set_history(id, added, max_deleted);
  stream.changed_quietly();
  stream.notify(EventClass::stream, "xsetid");
  call.reply().ok();
}

// clang-format off
constexpr Command kEntryCommands[] = {
    {.name = "xadd", .run = xadd, .arity = -5, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)}, .tips = "nondeterministic_output", .since = "5.0.0",
     .syntax = "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [IDMPAUTO pid | IDMP pid iid] "
               "[<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] <* | id> field value [field value ...]",
     .summary = "Appends an entry to a stream, trims it if asked, and returns the entry's ID.",
     .differs = "An idempotent ID expires exactly on time, and its memory is freed by later idempotent XADDs to the stream. "
                "A repeat does not go to the AOF, so `iids-duplicates` may be lower after a restart."},
    {.name = "xtrim", .run = xtrim, .arity = -4, .flags = kWrite,
     .keys = {key_at(1, kRW | kDelete)}, .tips = "nondeterministic_output", .since = "5.0.0",
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Deletes the oldest entries, down to a length or up to an ID."},
    {.name = "xdel", .run = xdel, .arity = -3, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)}, .since = "5.0.0", .syntax = "key id [id ...]",
     .summary = "Deletes entries by ID, leaving them on any pending lists."},
    {.name = "xdelex", .run = xdelex, .arity = -5, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)}, .since = "8.2.0",
     .syntax = "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries by ID, with a say in what happens to those that groups still need."},
    {.name = "xsetid", .run = xsetid, .arity = -3, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)}, .since = "5.0.0",
     .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     .summary = "Overwrites what a stream remembers of the entries that it has had."},
};
// clang-format on

}  // namespace

void add_stream_commands(CommandTable& table) {
  table.add(Group::stream, kEntryCommands);
  add_stream_read_commands(table);
  add_stream_group_commands(table);
  add_stream_pending_commands(table);
  add_stream_idempotence_commands(table);
  add_stream_info_commands(table);
}

}  // namespace inlay::detail
