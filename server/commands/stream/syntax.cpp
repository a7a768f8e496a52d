#include "server/commands/stream/syntax.hpp"
#include "protocol/up_to_nul.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "server/commands/collections.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrInvalidId =
    "ERR Invalid stream ID specified as stream command argument";

// An ID that is too long is as malformed as an empty one.
std::string_view id_text(std::string_view arg) {
  constexpr std::size_t kMaxSize = 127;
  return arg.size() > kMaxSize ? std::string_view() : up_to_nul(arg);
}

StreamId valid(const Call& call, std::optional<StreamId> id,
               std::string_view error = kErrInvalidId) {
  if (!id) call.reject(error);
  return id.value_or(StreamId{});
}

}  // namespace

std::optional<StreamId> parse_stream_id(std::string_view arg, std::uint64_t default_seq) {
  const std::string_view text = id_text(arg);
  const std::size_t dash = text.find('-');
  const auto ms = parse_lax_unsigned(text.substr(0, dash));
  const auto seq =
      dash == std::string_view::npos ? default_seq : parse_lax_unsigned(text.substr(dash + 1));
  if (!ms || !seq) return std::nullopt;
  return StreamId{*ms, *seq};
}

StreamId to_stream_id(const Call& call, std::string_view arg) {
  return valid(call, parse_stream_id(arg));
}

std::vector<StreamId> to_stream_ids(const Call& call, Args args) {
  std::vector<StreamId> ids(args.size());
  for (std::size_t i = 0; i < args.size(); ++i) ids[i] = to_stream_id(call, args[i]);
  if (call.has_failed()) ids.clear();
  return ids;
}

StreamId to_stream_position(const Call& call, std::string_view arg, std::uint64_t default_seq) {
  if (id_text(arg) == "-") return {};
  if (id_text(arg) == "+") return StreamId::max();
  return valid(call, parse_stream_id(arg, default_seq));
}

StreamId to_range_start(const Call& call, std::string_view arg) {
  if (!arg.starts_with('(')) return to_stream_position(call, arg);
  return valid(call, to_stream_id(call, arg.substr(1)).next(),
               "ERR invalid start ID for the interval");
}

StreamId to_range_end(const Call& call, std::string_view arg) {
  if (!arg.starts_with('(')) return to_stream_position(call, arg, StreamId::kMaxPart);
  return valid(call, valid(call, parse_stream_id(arg.substr(1), StreamId::kMaxPart)).previous(),
               "ERR invalid end ID for the interval");
}

WantedId to_wanted_id(const Call& call, std::string_view arg) {
  if (up_to_nul(arg) == "*") return {};
  const std::string_view text = id_text(arg);
  if (text.ends_with("-*") && text.find('-') == text.size() - 2) {
    return {.ms = to_stream_id(call, text.substr(0, text.size() - 2)).ms};
  }
  const StreamId id = to_stream_id(call, arg);
  return {id.ms, id.seq};
}

std::size_t to_entry_count(const Call& call, std::string_view arg) {
  return std::max<std::int64_t>(to_integer(call, arg), 0);
}

bool accept_references(ArgReader& options, std::optional<StreamReferences>& references) {
  if (references) return false;
  if (options.accept("KEEPREF")) {
    references = StreamReferences::keep;
  } else if (options.accept("DELREF")) {
    references = StreamReferences::remove;
  } else if (options.accept("ACKED")) {
    references = StreamReferences::respect;
  }
  return references.has_value();
}

DeleteOptions to_delete_options(const Call& call, Args args) {
  std::optional<StreamReferences> references;
  Args ids;
  for (ArgReader options(call, args); options;) {
    if (accept_references(options, references)) continue;
    if (!options.accept("IDS", 1)) call.reject(kErrSyntax);
    const std::size_t count =
        to_integer_in(call, options.next(), 1, std::numeric_limits<std::int64_t>::max(),
                      "ERR Number of IDs must be a positive integer");
    if (count > options.rest().size()) {
      call.reject("ERR The `numids` parameter must match the number of arguments");
    }
    ids = options.take(count);
  }
  return {references.value_or(StreamReferences::keep), ids};
}

void reply_delete_results(ReplyWriter& reply, const std::vector<DeleteResult>& results) {
  reply.array(results.size());
  for (const DeleteResult result : results) reply.integer(static_cast<std::int64_t>(result));
}

void reply_id(ReplyWriter& reply, StreamId id) { reply.bulk(StreamIdText(id)); }

void reply_entry(ReplyWriter& reply, Stream::Reader& entry, std::size_t extras) {
  reply.array(2 + extras);
  reply_id(reply, entry.id());
  reply.bulks(entry.fields());
}

void reply_entry(ReplyWriter& reply, const Stream& stream, StreamId id, std::size_t extras) {
  if (auto entry = stream.read({id, id}); entry.next()) return reply_entry(reply, entry, extras);
  reply.array(2 + extras);
  reply_id(reply, id);
  reply.null_array();
}

void reply_entries(ReplyWriter& reply, const Stream& stream, StreamRange range, std::size_t at_most,
                   Stream::Order order) {
  Stream::Reader entry = stream.read(range, order);
  std::size_t count = 0;
  for (Stream::Reader ahead = entry; count < at_most && ahead.next();) ++count;
  reply.array(count);
  for (; count > 0 && entry.next(); --count) reply_entry(reply, entry);
}

Millis idle_time(UnixTime since, UnixTime now) {
  if (since >= now) return Millis(0);
  std::int64_t idle = 0;
  const bool overflows = __builtin_sub_overflow(to_unix_ms(now), to_unix_ms(since), &idle);
  return overflows ? Millis::max() : Millis(idle);
}

Stream& ensure_stream(const Call& call, Write<Stream>& stream) {
  if (!stream) stream.ensure().adopt_settings(call.limits());
  return *stream;
}

const StreamGroup* read_group(const Call& call, std::string_view key, std::string_view group,
                              std::string_view error_suffix) {
  const auto* stream = call.read<Stream>(key);
  if (const StreamGroup* found = stream ? stream->find_group(group) : nullptr) return found;
  call.reply_error(fmt::format("NOGROUP No such key '{}' or consumer group '{}'{}", up_to_nul(key),
                               up_to_nul(group), error_suffix));
  return nullptr;
}

void reply_unknown_group(const Call& call) {
  call.reply_error(fmt::format("NOGROUP No such consumer group '{}' for key name '{}'",
                               up_to_nul(call.arg(3)), up_to_nul(call.arg(2))));
}

}  // namespace inlay::detail
