#pragma once

// How the stream commands spell IDs, options, entries and their shared errors. A `to_` function
// rejects a malformed argument.

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/core/call.hpp"
#include "storage/types/stream/stream.hpp"

namespace inlay::detail {

constexpr std::size_t kEveryEntry = std::numeric_limits<std::size_t>::max();

// "<ms>-<seq>", or "<ms>" alone.
std::optional<StreamId> parse_stream_id(std::string_view arg, std::uint64_t default_seq = 0);
StreamId to_stream_id(const Call& call, std::string_view arg);
// None once the call has failed.
std::vector<StreamId> to_stream_ids(const Call& call, Args args);
// These take "-" and "+" too, and the last two a leading "(" that leaves the ID itself out.
StreamId to_stream_position(const Call& call, std::string_view arg, std::uint64_t default_seq = 0);
StreamId to_range_start(const Call& call, std::string_view arg);
StreamId to_range_end(const Call& call, std::string_view arg);

// XADD's ID, in which "*" leaves a part for the server to choose.
struct WantedId {
  std::optional<std::uint64_t> ms;
  std::optional<std::uint64_t> seq;
};
WantedId to_wanted_id(const Call& call, std::string_view arg);

// A COUNT, where a negative one means zero.
std::size_t to_entry_count(const Call& call, std::string_view arg);

// Takes KEEPREF, DELREF or ACKED, if it comes next and none has been given yet.
bool accept_references(ArgReader& options, std::optional<StreamReferences>& references);

// The options of XDELEX and XACKDEL. The IDs are checked only once the key is known to exist.
struct DeleteOptions {
  StreamReferences references = StreamReferences::keep;
  Args ids;
};
DeleteOptions to_delete_options(const Call& call, Args args);

// What those two commands answer for each ID.
enum class DeleteResult : std::int8_t { not_found = -1, deleted = 1, still_referenced = 2 };
void reply_delete_results(ReplyWriter& reply, const std::vector<DeleteResult>& results);

void reply_id(ReplyWriter& reply, StreamId id);
// An array of the ID and the fields, with room for `extras` more elements that the caller writes.
void reply_entry(ReplyWriter& reply, Stream::Reader& entry, std::size_t extras = 0);
// The same by ID, with null for the fields of an entry that is gone.
void reply_entry(ReplyWriter& reply, const Stream& stream, StreamId id, std::size_t extras = 0);
void reply_entries(ReplyWriter& reply, const Stream& stream, StreamRange range, std::size_t at_most,
                   Stream::Order order = Stream::Order::rising);

// Never negative, though the clock may have been set back or a file may hold any time.
Millis idle_time(UnixTime since, UnixTime now);

// Creates the stream if it is missing, with the server's limits on idempotent IDs.
Stream& ensure_stream(const Call& call, Write<Stream>& stream);

// Null, with the error as the reply, unless the stream under `key` exists and has the group.
const StreamGroup* read_group(const Call& call, std::string_view key, std::string_view group,
                              std::string_view error_suffix = {});
// For XGROUP and XINFO, whose arguments are the subcommand, the key and the group.
void reply_unknown_group(const Call& call);

}  // namespace inlay::detail
