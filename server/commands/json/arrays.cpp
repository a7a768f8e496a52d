// The arrays of a document.

#include <algorithm>
#include <cstdint>

#include "server/commands/json/commands.hpp"
#include "server/commands/json/json_call.hpp"

namespace inlay::detail {
namespace {

constexpr JsonEdit::Filter kIsArray = is_json<JsonValue::Kind::array>;

std::int64_t to_index(std::string_view arg) { return to_integer(arg, "Couldn't parse as integer"); }

// A negative index counts from the end.
std::int64_t from_start(std::int64_t index, const JsonValue& array) {
  return index < 0 ? index + static_cast<std::int64_t>(array.size()) : index;
}

// The item that is nearest to an index, in an array that is not empty.
std::size_t nearest_item(std::int64_t index, const JsonValue& array) {
  return std::clamp<std::int64_t>(from_start(index, array), 0, array.size() - 1);
}

// Without an index, at the end.
void insert_items(Call& call, std::optional<std::int64_t> index, Args texts) {
  const JsonPath path = path_at(call, 2);
  std::vector<Owned<JsonDocument>> items;
  for (const std::string_view text : texts) items.push_back(to_json(call, text));
  PathWrite write(call, path, kIsArray, kErrNoArray);
  const auto sizes =
      write.answers([&](const JsonValue& array) { return array.size() + items.size(); });
  write.edit().insert(items, [&](const JsonValue& array) {
    const std::size_t position = index ? from_start(*index, array) : array.size();
    if (position > array.size()) fail(kErrIndexRange);
    return position;
  });
  write.finish(sizes);
}

void arrappend(Call& call) { insert_items(call, std::nullopt, call.args_from(3)); }
void arrinsert(Call& call) { insert_items(call, to_index(call.arg(3)), call.args_from(4)); }

void arrpop(Call& call) {
  if (call.arg_count() > 4) return call.reply_error(call.arity_error());
  const JsonPath path = path_at(call, 2);
  const std::int64_t index = call.arg_count() == 4 ? to_index(call.arg(3)) : -1;
  PathWrite write(call, path, kIsArray, kErrNoArray);

  // The reply comes first, so that nothing is lost if it is too large.
  ReplyWriter& reply = call.reply();
  const auto arrays = write.answers([](const JsonValue& array) { return &array; });
  if (!path.is_legacy) reply.array(arrays.size());
  for (const std::optional<const JsonValue*>& array : arrays) {
    if (!array || (*array)->size() == 0) {
      reply.null();
      continue;
    }
    JsonWriter writer;
    print_json(call, writer, (*array)->child(nearest_item(index, **array)));
    reply.bulk(writer.text);
  }
  bool has_popped = false;
  write.edit().erase_items([&](const JsonValue& array) -> JsonEdit::Range {
    if (array.size() == 0) return {0, 0};
    has_popped = true;
    return {nearest_item(index, array), nearest_item(index, array) + 1};
  });
  if (has_popped) write.changed();
}

void arrtrim(Call& call) {
  const JsonPath path = path_at(call, 2);
  const std::int64_t start = to_index(call.arg(3));
  const std::int64_t stop = to_index(call.arg(4));
  const auto kept_of = [&](const JsonValue& array) -> JsonEdit::Range {
    if (array.size() == 0 || std::cmp_greater_equal(start, array.size())) return {0, 0};
    const std::size_t first = nearest_item(start, array);
    return {first, std::max(first, nearest_item(stop, array) + 1)};
  };
  PathWrite write(call, path, kIsArray, kErrNoArray);
  const auto sizes = write.answers(
      [&](const JsonValue& array) { return kept_of(array).last - kept_of(array).first; });
  write.edit().keep_items(kept_of);
  write.finish(sizes);
}

void arrindex(Call& call) {
  if (call.arg_count() > 6) return call.reply_error(call.arity_error());
  const JsonPath path = path_at(call, 2);
  const Owned<JsonDocument> wanted = to_json(call, call.arg(3));
  const std::int64_t start = call.arg_count() > 4 ? to_index(call.arg(4)) : 0;
  const std::int64_t stop = call.arg_count() > 5 ? to_index(call.arg(5)) : 0;
  const JsonDocument* document = read_json(call, call.key());
  if (document == nullptr) return call.reply_error(kErrNoPath);

  WorkLimit work = json_limits(call, *document).work;
  const auto position_in = [&](const JsonValue& array) -> std::int64_t {
    if (array.size() == 0) return -1;
    const auto size = static_cast<std::int64_t>(array.size());
    const std::int64_t end = stop == 0 ? size : std::min(from_start(stop, array), size);
    for (auto i = static_cast<std::int64_t>(nearest_item(start, array)); i < end; ++i) {
      std::size_t steps = 0;
      if (json_equal(array.child(i), wanted->root(), JsonNumbers::by_kind, steps)) return i;
      work.spend(steps);
    }
    return -1;
  };
  const JsonMatches matches = select_in(call, *document, path);
  if (path.is_legacy) {
    if (matches.empty()) return call.reply_error(kErrNoPath);
    if (!kIsArray(*matches[0].value)) {
      return call.reply_error("WRONGTYPE wrong type of path value - expected array");
    }
    return call.reply().integer(position_in(*matches[0].value));
  }
  call.reply().array(matches.size());
  for (const JsonMatch& match : matches) {
    kIsArray(*match.value) ? call.reply().integer(position_in(*match.value)) : call.reply().null();
  }
}

// clang-format off
constexpr Command kArrayCommands[] = {
    {.name = "json.arrappend", .run = json_handler<arrappend>, .arity = -4, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key path value [value ...]", .summary = "Appends items to each array at a path."},
    {.name = "json.arrinsert", .run = json_handler<arrinsert>, .arity = -5, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key path index value [value ...]", .summary = "Inserts items into each array at a path."},
    {.name = "json.arrpop", .run = json_handler<arrpop>, .arity = -2, .flags = kWrite, .keys = {key_at(1, kRW | kAccess | kDelete)},
     .since = "8.0.0", .syntax = "key [path [index]]", .summary = "Takes an item out of each array at a path."},
    {.name = "json.arrtrim", .run = json_handler<arrtrim>, .arity = 5, .flags = kWrite, .keys = {key_at(1, kRW | kDelete)},
     .since = "8.0.0", .syntax = "key path start stop", .summary = "Cuts each array at a path down to a range."},
    {.name = "json.arrindex", .run = json_handler<arrindex>, .arity = -4, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key path value [start [stop]]", .summary = "Finds a value in each array at a path."},
};
// clang-format on

}  // namespace

void add_json_array_commands(CommandTable& table) { table.add(Group::json, kArrayCommands); }

}  // namespace inlay::detail
