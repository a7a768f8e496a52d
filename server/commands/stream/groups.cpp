// XGROUP: making and removing consumer groups and consumers.

#include <algorithm>

#include "server/commands/stream/commands.hpp"
#include "server/commands/stream/syntax.hpp"

namespace inlay::detail {
namespace {

// The options of CREATE and SETID.
struct GroupOptions {
  bool makes_stream = false;
  std::optional<std::int64_t> entries_read;

  void place(StreamGroup& group, const Stream& stream, StreamId id) const {
    group.last_id = id;
    group.entries_read = entries_read;
    if (entries_read)
      group.entries_read = std::min<std::uint64_t>(*entries_read, stream.entries_added());
  }
};

GroupOptions to_group_options(const Call& call, bool creating) {
  GroupOptions given;
  for (ArgReader options(call, call.args_from(5)); options;) {
    if (creating && options.accept("MKSTREAM")) {
      given.makes_stream = true;
    } else if (options.accept("ENTRIESREAD", 1)) {
      const std::int64_t count = to_integer(call, options.next());
      if (count < -1) call.reject("ERR value for ENTRIESREAD must be positive or -1");
      given.entries_read = count == -1 ? std::nullopt : std::optional(count);
    } else {
      call.reject(call.subcommand_syntax_error());
    }
  }
  return given;
}

constexpr std::string_view kErrNoStream =
    "ERR The XGROUP subcommand requires the key to exist. Note that for CREATE you may want to "
    "use the MKSTREAM option to create an empty stream automatically.";

// Null, with the error as the reply, if the key or the group is missing.
StreamGroup* edit_group(const Call& call, Write<Stream>& stream) {
  if (stream && stream.view().find_group(call.arg(3))) return stream->find_group(call.arg(3));
  stream ? reply_unknown_group(call) : call.reply_error(kErrNoStream);
  return nullptr;
}

void announce(KeyWrite& key, std::string_view event) {
  key.changed_quietly();
  key.notify(EventClass::stream, event);
}

void create(Call& call) {
  const GroupOptions options = to_group_options(call, true);
  auto stream = call.write<Stream>(call.arg(2));
  if (call.has_failed()) return;
  if (!stream && !options.makes_stream) return call.reply_error(kErrNoStream);
  if (call.arg_count() > 8) return call.reply_error(call.subcommand_syntax_error());
  const StreamId last = stream ? stream.view().last_id() : StreamId{};
  const StreamId id = call.arg(4) == "$" ? last : to_stream_id(call, call.arg(4));
  if (call.has_failed()) return;

  const bool is_new = !stream;
  StreamGroup* group = ensure_stream(call, stream).add_group(call.arg(3));
  if (!group) return call.reply_error("BUSYGROUP Consumer Group name already exists");
  options.place(*group, *stream, id);
  constexpr std::string_view kEvent = "xgroup-create";
  is_new ? stream.changed(kEvent) : announce(stream, kEvent);
  call.reply().ok();
}

void setid(Call& call) {
  const GroupOptions options = to_group_options(call, false);
  auto stream = call.write<Stream>(call.arg(2));
  StreamGroup* group = edit_group(call, stream);
  if (group == nullptr) return;
  if (call.arg_count() > 7) return call.reply_error(call.subcommand_syntax_error());
  options.place(*group, *stream,
                call.arg(4) == "$" ? stream->last_id() : to_stream_position(call, call.arg(4)));
  announce(stream, "xgroup-setid");
  call.reply().ok();
}

void destroy(Call& call) {
  auto stream = call.write<Stream>(call.arg(2));
  if (!stream) return call.reply_error(kErrNoStream);
  if (!stream->erase_group(call.arg(3))) return call.reply().integer(0);
  announce(stream, "xgroup-destroy");
  stream.wake_waiters();
  call.reply().integer(1);
}

void createconsumer(Call& call) {
  auto stream = call.write<Stream>(call.arg(2));
  StreamGroup* group = edit_group(call, stream);
  if (group == nullptr) return;
  if (!group->add_consumer(call.arg(4), call.now())) return call.reply().integer(0);
  announce(stream, "xgroup-createconsumer");
  call.reply().integer(1);
}

void delconsumer(Call& call) {
  auto stream = call.write<Stream>(call.arg(2));
  StreamGroup* group = edit_group(call, stream);
  if (group == nullptr) return;
  StreamConsumer* consumer = group->find_consumer(call.arg(4));
  if (!consumer) return call.reply().integer(0);
  const std::size_t pending = consumer->pending().size();
  group->erase_consumer(*consumer);
  announce(stream, "xgroup-delconsumer");
  call.reply().count(pending);
}

// clang-format off
constexpr Command kGroupCommands[] = {
    {.name = "xgroup", .arity = -2, .since = "5.0.0", .summary = "Manages a stream's consumer groups."},
    {.name = "xgroup|create", .run = create, .arity = -5, .flags = kWrite | kDenyOom,
     .keys = {key_at(2, kRW | kInsert)}, .since = "5.0.0",
     .syntax = "key group <id | $> [MKSTREAM] [ENTRIESREAD entries-read]",
     .summary = "Adds a group that will read the entries after an ID."},
    {.name = "xgroup|setid", .run = setid, .arity = -5, .flags = kWrite,
     .keys = {key_at(2, kRW | kUpdate)}, .since = "5.0.0",
     .syntax = "key group <id | $> [ENTRIESREAD entries-read]",
     .summary = "Moves the point from which a group reads on."},
    {.name = "xgroup|destroy", .run = destroy, .arity = 4, .flags = kWrite,
     .keys = {key_at(2, kRW | kDelete)}, .since = "5.0.0", .syntax = "key group",
     .summary = "Removes a group with its consumers and its pending list."},
    {.name = "xgroup|createconsumer", .run = createconsumer, .arity = 5, .flags = kWrite | kDenyOom,
     .keys = {key_at(2, kRW | kInsert)}, .since = "6.2.0", .syntax = "key group consumer",
     .summary = "Adds a consumer to a group ahead of its first read."},
    {.name = "xgroup|delconsumer", .run = delconsumer, .arity = 5, .flags = kWrite,
     .keys = {key_at(2, kRW | kDelete)}, .since = "5.0.0", .syntax = "key group consumer",
     .summary = "Removes a consumer, and returns how many pending entries went with it."},
    {.name = "xgroup|help", .run = reply_help, .arity = 2, .flags = kLoading | kStale,
     .since = "5.0.0", .summary = "Lists the subcommands."},
};
// clang-format on

}  // namespace

void add_stream_group_commands(CommandTable& table) { table.add(Group::stream, kGroupCommands); }

}  // namespace inlay::detail
