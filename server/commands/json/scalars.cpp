// Changing the numbers, booleans and strings of a document.

#include <cmath>
#include <cstdint>

#include "server/commands/json/commands.hpp"
#include "server/commands/json/json_call.hpp"

namespace inlay::detail {
namespace {

enum class Operation : std::uint8_t { add, multiply, raise };

// These return whether the result overflows.
bool raise_overflows(std::int64_t base, std::int64_t exponent, std::int64_t& result) {
  for (result = 1; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) return true;
    if (exponent > 1 && __builtin_mul_overflow(base, base, &base)) return true;
  }
  return exponent < 0;
}

bool overflows(Operation operation, std::int64_t a, std::int64_t b, std::int64_t& result) {
  if (operation == Operation::add) return __builtin_add_overflow(a, b, &result);
  if (operation == Operation::multiply) return __builtin_mul_overflow(a, b, &result);
  return raise_overflows(a, b, result);
}

// Two integers give an integer.
JsonValue calculate(Operation operation, const JsonValue& a, const JsonValue& b) {
  if (a.is(JsonValue::Kind::integer) && b.is(JsonValue::Kind::integer)) {
    std::int64_t result = 0;
    if (overflows(operation, a.integer(), b.integer(), result)) fail("ERR numeric overflow");
    return JsonValue(result);
  }
  const double result = operation == Operation::add        ? a.real() + b.real()
                        : operation == Operation::multiply ? a.real() * b.real()
                                                           : std::pow(a.real(), b.real());
  if (!std::isfinite(result)) fail("ERR result is not a number");
  return JsonValue(result);
}

void reply_numbers(Call& call, const std::vector<std::optional<JsonValue>>& numbers,
                   bool is_legacy) {
  ReplyWriter& reply = call.reply();
  if (reply.resp3()) {
    reply.array(numbers.size());
    for (const std::optional<JsonValue>& number : numbers) {
      !number                                ? reply.null()
      : number->is(JsonValue::Kind::integer) ? reply.integer(number->integer())
                                             : reply.real(number->real());
    }
    return;
  }
  JsonWriter writer;
  if (!is_legacy) writer.open('[');
  for (const std::optional<JsonValue>& number : numbers) {
    if (!is_legacy) writer.next();
    print_json(call, writer, number.value_or(JsonValue()));
  }
  if (!is_legacy) writer.close(']');
  reply.bulk(writer.text);
}

template <Operation operation>
void change_numbers(Call& call) {
  const JsonPath path = path_at(call, 2);
  const Owned<JsonDocument> operand = to_json(call, call.arg(3));
  PathWrite write(
      call, path, [](const JsonValue& value) { return value.is_number(); },
      "ERR Path does not exist or does not contains a number");
  const auto result_for = [&](const JsonValue& old) {
    if (!operand->root().is_number()) fail("ERR bad input number");
    return calculate(operation, old, operand->root());
  };
  const auto results = write.answers(result_for);
  write.edit().replace([&](const JsonValue& old, JsonHeap& /*heap*/) { return result_for(old); });
  write.changed();
  reply_numbers(call, results, path.is_legacy);
}

void toggle(Call& call) {
  const JsonPath path = path_at(call, 2);
  PathWrite write(call, path, is_json<JsonValue::Kind::boolean>,
                  "ERR Path does not exist or not a bool");
  const auto results =
      write.answers([](const JsonValue& old) -> std::size_t { return old.boolean() ? 0 : 1; });
  write.edit().replace(
      [](const JsonValue& old, JsonHeap& /*heap*/) { return JsonValue(!old.boolean()); });
  if (!path.is_legacy) return write.finish(results);
  write.changed();
  call.reply().bulk(results.front() == 1U ? "true" : "false");
}

void strappend(Call& call) {
  if (call.arg_count() > 4) return call.reply_error(call.arity_error());
  const JsonPath path(call.arg_count() == 4 ? call.arg(2) : ".", call.heap());
  const Owned<JsonDocument> suffix = to_json(call, call.args().back());
  PathWrite write(call, path, is_json<JsonValue::Kind::string>,
                  "ERR Path does not exist or not a string");
  const auto sizes = write.answers([&](const JsonValue& old) {
    if (!suffix->root().is(JsonValue::Kind::string)) fail(kErrNotString);
    return old.string().size() + suffix->root().string().size();
  });
  write.edit().check_room(suffix->root(), 0);
  write.edit().replace([&](const JsonValue& old, JsonHeap& heap) {
    return JsonValue(heap, old.string(), suffix->root().string());
  });
  write.finish(sizes);
}

// clang-format off
constexpr Command kScalarCommands[] = {
    {.name = "json.numincrby", .run = json_handler<change_numbers<Operation::add>>, .arity = 4, .flags = kWrite, .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "8.0.0", .syntax = "key path value", .summary = "Adds to each number at a path."},
    {.name = "json.nummultby", .run = json_handler<change_numbers<Operation::multiply>>, .arity = 4, .flags = kWrite, .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "8.0.0", .syntax = "key path value", .summary = "Multiplies each number at a path."},
    {.name = "json.numpowby", .run = json_handler<change_numbers<Operation::raise>>, .arity = 4, .flags = kWrite, .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "8.0.0", .syntax = "key path value", .summary = "Raises each number at a path to a power."},
    {.name = "json.toggle", .run = json_handler<toggle>, .arity = 3, .flags = kWrite, .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "8.0.0", .syntax = "key path", .summary = "Inverts each boolean at a path."},
    {.name = "json.strappend", .run = json_handler<strappend>, .arity = -3, .flags = kWrite | kDenyOom, .keys = {key_at(1, kRW | kInsert)},
     .since = "8.0.0", .syntax = "key [path] value", .summary = "Appends to each string at a path."},
};
// clang-format on

}  // namespace

void add_json_scalar_commands(CommandTable& table) { table.add(Group::json, kScalarCommands); }

}  // namespace inlay::detail
