// Reading the values of a document.

#include <algorithm>
#include <unordered_set>

#include "server/commands/json/commands.hpp"
#include "server/commands/json/json_call.hpp"
#include "server/core/admin_commands.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrNoObject = "ERR Path does not exist or not an object";

// A legacy path has a match.
void print_matches(const Call& call, JsonWriter& writer, const JsonMatches& matches,
                   bool is_legacy) {
  if (is_legacy) return print_json(call, writer, *matches.front().value);
  writer.open('[');
  for (const JsonMatch& match : matches) {
    writer.next();
    print_json(call, writer, *match.value);
  }
  writer.close(']');
}

std::string_view to_spacing(std::string_view arg) {
  // An indent is repeated for each level of each line.
  constexpr std::size_t kLongest = 1024;
  if (arg.size() > kLongest) fail("ERR INDENT, NEWLINE and SPACE are limited to 1024 bytes");
  return arg;
}

void get(Call& call) {
  JsonFormat format;
  std::vector<std::pair<std::string_view, JsonPath>> paths;
  for (ArgReader args(call.args_from(2)); args;) {
    if (args.accept("INDENT", 1)) {
      format.indent = to_spacing(args.next());
    } else if (args.accept("NEWLINE", 1)) {
      format.newline = to_spacing(args.next());
    } else if (args.accept("SPACE", 1)) {
      format.space = to_spacing(args.next());
    } else if (!args.accept("NOESCAPE")) {
      const std::string_view text = args.next();
      paths.emplace_back(text, JsonPath(text, call.heap()));
    }
  }
  if (paths.empty()) paths.emplace_back(".", JsonPath(".", call.heap()));
  const JsonDocument* document = read_json(call, call.key());
  if (document == nullptr) return call.reply().null();

  const bool is_legacy =
      std::ranges::all_of(paths, [](const auto& path) { return path.second.is_legacy; });
  JsonWriter writer(format);
  const auto print = [&](const JsonPath& path) {
    const JsonMatches matches = select_in(call, *document, path);
    if (is_legacy && matches.empty()) fail(kErrNoPath);
    print_matches(call, writer, matches, is_legacy);
  };
  if (paths.size() == 1) {
    print(paths[0].second);
    return call.reply().bulk(writer.text);
  }
  std::unordered_set<std::string_view> printed;
  writer.open('{');
  for (const auto& [text, path] : paths) {
    if (!printed.insert(text).second) continue;
    writer.next();
    writer.name(text);
    print(path);
  }
  writer.close('}');
  call.reply().bulk(writer.text);
}

void mget(Call& call) {
  const JsonPath path = path_at(call, call.arg_count() - 1);
  const Args keys = call.args().subspan(1, call.arg_count() - 2);
  call.reply().array(keys.size());
  for (const std::string_view key : keys) {
    const Entry* entry = call.read_any(key);
    const bool is_document = entry != nullptr && entry->holds(kJsonType);
    const JsonMatches matches =
        is_document ? select_in(call, entry->as<JsonDocument>(), path) : JsonMatches();
    if (!is_document || (path.is_legacy && matches.empty())) {
      call.reply().null();
      continue;
    }
    JsonWriter writer;
    print_matches(call, writer, matches, path.is_legacy);
    call.reply().bulk(writer.text);
  }
}

// A command that answers of each match. An empty error stands for a null reply.
struct Question {
  JsonEdit::Filter applies = [](const JsonValue&) { return true; };
  std::string_view no_key;  // With a JSONPath. With a legacy path the reply is null.
  // With a legacy path, which asks about its first match.
  std::string_view no_match = kErrNoPath;
  std::string_view wrong_kind;
};

template <class Answer>
void ask(Call& call, const Question& question, Answer answer) {
  if (call.arg_count() > 3) return call.reply_error(call.arity_error());
  ReplyWriter& reply = call.reply();
  const auto refuse = [&](std::string_view error) { error.empty() ? reply.null() : fail(error); };
  const JsonPath path = path_at(call, 2);
  const JsonDocument* document = read_json(call, call.key());
  if (document == nullptr) return refuse(path.is_legacy ? "" : question.no_key);

  const JsonMatches matches = select_in(call, *document, path);
  if (path.is_legacy) {
    if (matches.empty()) return refuse(question.no_match);
    const JsonValue& first = *matches.front().value;
    return question.applies(first) ? answer(reply, first) : refuse(question.wrong_kind);
  }
  reply.array(matches.size());
  for (const JsonMatch& match : matches) {
    question.applies(*match.value) ? answer(reply, *match.value) : reply.null();
  }
}

void type(Call& call) {
  // In the order of JsonValue::Kind.
  static constexpr std::string_view kNames[] = {"null",   "boolean", "integer", "integer",
                                                "number", "string",  "array",   "object"};
  if (call.reply().resp3()) call.reply().array(1);
  ask(call, {.no_match = ""}, [](ReplyWriter& reply, const JsonValue& value) {
    reply.bulk(kNames[static_cast<std::size_t>(value.kind())]);
  });
}

void reply_size(ReplyWriter& reply, const JsonValue& value) { reply.count(value.size()); }

void string_length(Call& call) {
  ask(call,
      {.applies = is_json<JsonValue::Kind::string>,
       .no_key = kErrNoDocument,
       .wrong_kind = kErrNotString},
      [](ReplyWriter& reply, const JsonValue& value) { reply.count(value.string().size()); });
}

void arrlen(Call& call) {
  ask(call,
      {.applies = is_json<JsonValue::Kind::array>,
       .no_key = kErrNoDocument,
       .wrong_kind = kErrNoArray},
      reply_size);
}

void objlen(Call& call) {
  ask(call,
      {.applies = is_json<JsonValue::Kind::object>,
       .no_key = kErrNoObject,
       .no_match = "",
       .wrong_kind = "WRONGTYPE wrong type of path value - expected object"},
      reply_size);
}

void objkeys(Call& call) {
  ask(call,
      {.applies = is_json<JsonValue::Kind::object>,
       .no_key = kErrNoDocument,
       .no_match = "",
       .wrong_kind = kErrNoObject},
      [](ReplyWriter& reply, const JsonValue& object) {
        reply.array(object.size());
        for (const JsonMember& member : object.members()) reply.bulk(member.name.string());
      });
}

void reply_as_resp(ReplyWriter& reply, const JsonValue& value) {
  using Kind = JsonValue::Kind;
  switch (value.kind()) {
    case Kind::null: return reply.null();
    case Kind::boolean: return reply.status(value.boolean() ? "true" : "false");
    case Kind::integer: return reply.integer(value.integer());
    case Kind::large_integer:
    case Kind::real: return reply.real(value.real());
    case Kind::string: return reply.bulk(value.string());
    case Kind::array:
    case Kind::object: break;
  }
  const bool is_object = value.is(Kind::object);
  reply.array(1 + value.size() * (is_object ? 2 : 1));
  reply.status(is_object ? "{" : "[");
  for (std::size_t i = 0; i < value.size(); ++i) {
    if (is_object) reply.bulk(value.members()[i].name.string());
    reply_as_resp(reply, value.child(i));
  }
}

void resp(Call& call) { ask(call, {}, reply_as_resp); }

void debug_memory(Call& call) {
  if (call.arg_count() > 4) return call.reply_error(call.arity_error());
  const JsonPath path = path_at(call, 3);
  const JsonDocument* document = read_json(call, call.arg(2));
  if (document == nullptr) return path.is_legacy ? call.reply().integer(0) : call.reply().array(0);
  JsonMatches matches = select_in(call, *document, path);
  if (path.is_legacy && matches.empty()) return call.reply_error(kErrNoPath);
  path.is_legacy ? matches.resize(1) : call.reply().array(matches.size());
  WorkLimit work = json_limits(call, *document).work;
  for (const JsonMatch& match : matches) {
    const std::size_t bytes = sizeof(JsonValue) + match.value->memory_usage();
    work.spend(bytes / sizeof(JsonValue));
    call.reply().count(bytes);
  }
}

// clang-format off
constexpr Command kReadCommands[] = {
    {.name = "json.get", .run = json_handler<get>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [INDENT indent] [NEWLINE newline] [SPACE space] [path [path ...]]", .summary = "Gives the values at one or more paths, as JSON."},
    {.name = "json.mget", .run = json_handler<mget>, .arity = -3, .flags = kReadOnly, .keys = {key_range(1, -2, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [key ...] path", .summary = "Gives the values at a path in several documents, as JSON."},
    {.name = "json.type", .run = json_handler<type>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Names the type of each value at a path."},
    {.name = "json.strlen", .run = json_handler<string_length>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Counts the bytes of each string at a path."},
    {.name = "json.arrlen", .run = json_handler<arrlen>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Counts the items of each array at a path."},
    {.name = "json.objlen", .run = json_handler<objlen>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Counts the members of each object at a path."},
    {.name = "json.objkeys", .run = json_handler<objkeys>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Lists the members' names of each object at a path."},
    {.name = "json.resp", .run = json_handler<resp>, .arity = -2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Gives the values at a path as nested replies."},
    {.name = "json.debug", .arity = -2, .since = "8.0.0", .summary = "Inspects JSON documents."},
    {.name = "json.debug|memory", .run = json_handler<debug_memory>, .arity = -3, .flags = kReadOnly, .keys = {key_at(2, kRO)},
     .since = "8.0.0", .syntax = "key [path]", .summary = "Gives the bytes that each value at a path takes.",
     .differs = "The same value takes a different amount than in Redis."},
    help_command("json.debug|help", "8.0.0"),
};
// clang-format on

}  // namespace

void add_json_read_commands(CommandTable& table) { table.add(Group::json, kReadCommands); }

}  // namespace inlay::detail
