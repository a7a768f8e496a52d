// Strings as bitmaps, and as arrays of integers of any width.

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <vector>

#include "server/commands/string/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/session.hpp"
#include "storage/types/string/bitset.hpp"

namespace inlay::detail {
namespace {

constexpr std::string_view kErrBitOffset = "ERR bit offset is not an integer or out of range";

// `unit` is how many bits each step of the number stands for.
std::uint64_t to_bit_offset(const Call& call, std::string_view arg, unsigned unit = 1) {
  std::int64_t offset = 0;
  if (__builtin_mul_overflow(to_count(call, arg, kErrBitOffset), unit, &offset) ||
      (offset / 8 >= call.config().proto_max_bulk_len && call.origin() != Origin::replay)) {
    call.reject(kErrBitOffset);
    return 0;
  }
  return offset;
}

[[gnu::flatten]] void setbit(Call& call) {
  const std::uint64_t bit = to_bit_offset(call, call.arg(2));
  const bool value =
      to_integer_in(call, call.arg(3), 0, 1, "ERR bit is not an integer or out of range");
  auto key = call.write_string(call.key());
  if (call.has_failed()) return;
  const BitView before(key.string().value_or(""));
  const bool old = before.test(bit);
  if (old != value || bit >= before.size()) {
    BitSpan(key.edit_string(bytes_for_bits(bit + 1))).set(bit, value);
    key.changed(EventClass::string, "setbit");
  }
  call.reply().integer(old);
}

void getbit(Call& call) {
  const std::uint64_t bit = to_bit_offset(call, call.arg(2));
  call.reply().integer(BitView(call.read_string(call.key()).value_or("")).test(bit));
}

// The range of BITCOUNT and BITPOS: both ends included, negative ones counted from the end.
struct Window {
  std::int64_t start = 0;
  std::int64_t end = -1;
  unsigned unit = 8;

  BitRange in(BitView bits) const {
    const auto size = static_cast<std::int64_t>(bits.size() / unit);
    const auto from_start = [size](std::int64_t index) -> std::uint64_t {
      return std::min(index < 0 ? std::max<std::int64_t>(index + size, 0) : index, size);
    };
    return {from_start(start) * unit, std::min((from_start(end) + 1) * unit, bits.size())};
  }
};

unsigned to_unit(const Call& call, std::string_view arg) {
  if (is_keyword(arg, "BIT")) return 1;
  if (!is_keyword(arg, "BYTE")) call.reject(kErrSyntax);
  return 8;
}

void bitcount(Call& call) {
  const Args args = call.args_from(2);
  if (args.size() == 1 || args.size() > 3) return call.reply_error(kErrSyntax);
  Window window;
  if (!args.empty()) window = {to_integer(call, args[0]), to_integer(call, args[1])};
  if (args.size() == 3) window.unit = to_unit(call, args[2]);

  const BitView bits(call.read_string(call.key()).value_or(""));
  const bool backwards = window.end < window.start && window.start < 0;
  call.reply().count(backwards ? 0 : bits.count(window.in(bits)));
}

void bitpos(Call& call) {
  const std::int64_t value = to_integer(call, call.arg(2));
  if (value != 0 && value != 1) return call.reply_error("ERR The bit argument must be 1 or 0.");
  const Args args = call.args_from(3);
  if (args.size() > 3) return call.reply_error(kErrSyntax);
  const bool has_end = args.size() >= 2;
  Window window;
  if (!args.empty()) window.start = to_integer(call, args[0]);
  if (args.size() == 3) window.unit = to_unit(call, args[2]);
  if (has_end) window.end = to_integer(call, args[1]);

  const auto bytes = call.read_string(call.key());
  if (!bytes) return call.reply().integer(value == 1 ? -1 : 0);
  const BitView bits(*bytes);
  const BitRange range = window.in(bits);
  if (const auto found = bits.find(value == 1, range)) return call.reply().count(*found);
  // With no end given, the search runs on into the zeros past the string.
  if (value == 0 && !has_end && range.begin < range.end) return call.reply().count(range.end);
  call.reply().integer(-1);
}

BitOperation to_operation(const Call& call, std::string_view arg, std::size_t sources) {
  struct Named {
    std::string_view name;
    BitOperation operation;
    std::size_t least_sources = 1;
  };
  static constexpr std::array<Named, 8> kOperations{{
      {"AND", BitOperation::all},
      {"OR", BitOperation::any},
      {"XOR", BitOperation::odd},
      {"NOT", BitOperation::none},
      {"ONE", BitOperation::exactly_one},
      {"DIFF", BitOperation::first_only, 2},
      {"DIFF1", BitOperation::rest_only, 2},
      {"ANDOR", BitOperation::first_and_rest, 2},
  }};
  for (const auto& [name, operation, least_sources] : kOperations) {
    if (!is_keyword(arg, name)) continue;
    if (operation == BitOperation::none && sources > 1) {
      call.reject("ERR BITOP NOT must be called with a single source key.");
    }
    if (sources < least_sources) {
      call.reject("ERR BITOP " + std::string(name) +
                  " must be called with at least two source keys.");
    }
    return operation;
  }
  call.reject(kErrSyntax);
  return {};
}

void bitop(Call& call) {
  const Args source_keys = call.args_from(3);
  const BitOperation operation = to_operation(call, call.arg(1), source_keys.size());
  std::vector<std::string_view> sources;
  std::size_t size = 0;
  for (const std::string_view key : source_keys) {
    size = std::max(size, sources.emplace_back(call.read_string(key).value_or("")).size());
  }
  if (call.has_failed()) return;

  auto target = call.write_any(call.arg(2));
  if (size == 0) {
    if (target) target.remove();
    return call.reply().integer(0);
  }
  if (std::ranges::find(source_keys, target.key()) == source_keys.end()) {
    BitSpan(target.set_for_overwrite(size)).combine(operation, sources);
  } else if (target && target.string()->size() == size && !target.deadline()) {
    // This moves nothing, so the sources stay where they are.
    BitSpan(target.edit_string()).combine(operation, sources);
    target.notify(EventClass::overwritten, "overwritten");
  } else {
    const auto result = std::make_unique_for_overwrite<char[]>(size);
    BitSpan({result.get(), size}).combine(operation, sources);
    target.set({result.get(), size});
  }
  target.changed(EventClass::string, "set");
  call.reply().count(size);
}

// One GET, SET or INCRBY of BITFIELD.
struct FieldStep {
  enum class Action : std::uint8_t { get, set, increment };
  enum class Overflow : std::uint8_t { wrap, saturate, refuse };
  // Holds the sum of any two 64-bit numbers.
  __extension__ using Wide = __int128;

  Action action = Action::get;
  Overflow overflow = Overflow::wrap;
  bool is_signed = false;
  unsigned width = 0;
  std::uint64_t offset = 0;
  std::int64_t operand = 0;

  std::int64_t wrap(std::uint64_t bits) const {
    const unsigned unused = 64 - width;
    if (is_signed) return static_cast<std::int64_t>(bits << unused) >> unused;
    return static_cast<std::int64_t>(bits << unused >> unused);
  }

  std::int64_t read(BitView bits) const { return wrap(bits.field(offset, width)); }

  std::optional<std::int64_t> new_value(std::int64_t old) const {
    Wide wanted = operand;
    if (action == Action::increment) wanted += old;
    if (action == Action::set && !is_signed) wanted = static_cast<std::uint64_t>(operand);

    const Wide max = (Wide{1} << (is_signed ? width - 1 : width)) - 1;
    // Redis takes a value for too high when its distance from the top does not fit in 64 bits.
    if (action == Action::set && width < 64 &&
        max - wanted > std::numeric_limits<std::int64_t>::max()) {
      wanted += Wide{1} << 64;
    }
    const Wide nearest = std::clamp(wanted, is_signed ? -max - 1 : 0, max);
    if (nearest != wanted && overflow == Overflow::refuse) return std::nullopt;
    return wrap(static_cast<std::uint64_t>(overflow == Overflow::saturate ? nearest : wanted));
  }
};

FieldStep::Overflow to_overflow(const Call& call, std::string_view arg) {
  if (is_keyword(arg, "WRAP")) return FieldStep::Overflow::wrap;
  if (is_keyword(arg, "SAT")) return FieldStep::Overflow::saturate;
  if (!is_keyword(arg, "FAIL")) call.reject("ERR Invalid OVERFLOW type specified");
  return FieldStep::Overflow::refuse;
}

void read_field_place(const Call& call, ArgReader& args, FieldStep& step) {
  constexpr std::string_view kErrType =
      "ERR Invalid bitfield type. Use something like i16 u8. Note that u64 is not supported but "
      "i64 is.";
  const std::string_view type = args.next();
  step.is_signed = type.starts_with('i');
  if (!step.is_signed && !type.starts_with('u')) return call.reject(kErrType);
  step.width = to_integer_in(call, type.substr(1), 1, step.is_signed ? 64 : 63, kErrType);

  const std::string_view offset = args.next();
  step.offset = offset.starts_with('#') ? to_bit_offset(call, offset.substr(1), step.width)
                                        : to_bit_offset(call, offset);
}

std::vector<FieldStep> read_field_steps(const Call& call) {
  std::vector<FieldStep> steps;
  FieldStep step;
  for (ArgReader args(call, call.args_from(2)); args;) {
    if (args.accept("OVERFLOW", 1)) {
      step.overflow = to_overflow(call, args.next());
      continue;
    }
    if (args.accept("GET", 2)) {
      step.action = FieldStep::Action::get;
    } else if (args.accept("SET", 3)) {
      step.action = FieldStep::Action::set;
    } else if (args.accept("INCRBY", 3)) {
      step.action = FieldStep::Action::increment;
    } else {
      call.reject(kErrSyntax);
    }
    read_field_place(call, args, step);
    if (step.action != FieldStep::Action::get) step.operand = to_integer(call, args.next());
    steps.push_back(step);
  }
  if (call.has_failed()) steps.clear();
  return steps;
}

void write_fields(Call& call, const std::vector<FieldStep>& steps, std::size_t size) {
  std::vector<std::optional<std::int64_t>> results;
  results.reserve(steps.size());
  auto key = call.write_string(call.key());
  if (call.has_failed()) return;
  const bool grows = key.string().value_or("").size() < size;
  BitSpan bits(key.edit_string(size));

  std::size_t changes = 0;
  for (const FieldStep& step : steps) {
    const std::int64_t old = step.read(bits.view());
    const auto value = step.action == FieldStep::Action::get ? old : step.new_value(old);
    results.push_back(value && step.action == FieldStep::Action::set ? old : value);
    if (!value || step.action == FieldStep::Action::get) continue;
    bits.set_field(step.offset, step.width, *value);
    changes += grows || *value != old;
  }
  if (changes > 0) {
    key.changed(EventClass::string, "setbit", changes);
  } else if (grows) {
    key.changed_quietly();
  }

  call.reply().array(results.size());
  for (const auto& result : results) result ? call.reply().integer(*result) : call.reply().null();
}

void bitfield(Call& call) {
  const std::vector<FieldStep> steps = read_field_steps(call);
  std::uint64_t written_end = 0;
  for (const FieldStep& step : steps) {
    if (step.action == FieldStep::Action::get) continue;
    written_end = std::max(written_end, step.offset + step.width);
  }
  if (written_end > 0) {
    if (!call.command().flags.any(kWrite)) {
      return call.reply_error("ERR BITFIELD_RO only supports the GET subcommand");
    }
    return write_fields(call, steps, bytes_for_bits(written_end));
  }

  const BitView bits(call.read_string(call.key()).value_or(""));
  call.reply().array(steps.size());
  for (const FieldStep& step : steps) call.reply().integer(step.read(bits));
}

// BITFIELD needs no right to write when it only reads.
std::vector<KeyUse> bitfield_keys(Args args) {
  ArgReader reader(args.subspan(2));
  while (reader) {
    if (reader.accept("GET", 2)) {
      reader.take(2);
    } else if (reader.accept("OVERFLOW", 1)) {
      reader.next();
    } else {
      return {{1, kRW | kAccess | kUpdate}};
    }
  }
  return {{1, kRO | kAccess}};
}

// clang-format off
constexpr Command kBitmapCommands[] = {
    {.name = "setbit", .run = setbit, .arity = 4, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .since = "2.2.0", .syntax = "key offset value",
     .summary = "Sets or clears one bit, growing the string to hold it, and returns what it was."},
    {.name = "getbit", .run = getbit, .arity = 3, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)}, .since = "2.2.0", .syntax = "key offset",
     .summary = "Returns one bit, which is 0 past the end of the string."},
    {.name = "bitcount", .run = bitcount, .arity = -2, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .since = "2.6.0", .syntax = "key [start end [BYTE | BIT]]",
     .summary = "Counts the bits that are 1."},
    {.name = "bitpos", .run = bitpos, .arity = -3, .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)}, .since = "2.8.7", .syntax = "key bit [start [end [BYTE | BIT]]]",
     .summary = "Returns the offset of the first bit with the given value."},
    {.name = "bitop", .run = bitop, .arity = -4, .flags = kWrite | kDenyOom,
     .keys = {key_at(2, kOW | kUpdate), key_range(3, -1, kRO | kAccess)}, .since = "2.6.0",
     .syntax = "<AND | OR | XOR | NOT | DIFF | DIFF1 | ANDOR | ONE> destkey key [key ...]",
     .summary = "Combines strings bit by bit into another key."},
    {.name = "bitfield", .run = bitfield, .arity = -2, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kAccess | kUpdate | kVariableFlags)}, .find_keys = bitfield_keys,
     .since = "3.2.0",
     .syntax = "key [GET encoding offset | SET encoding offset value | INCRBY encoding offset increment | "
               "OVERFLOW <WRAP | SAT | FAIL> ...]",
     .summary = "Reads, sets and increments integers of any width at any bit offset.",
     .differs = "A # offset too large for 64 bits once multiplied is refused; in Redis it wraps around."},
    {.name = "bitfield_ro", .run = bitfield, .arity = -2, .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)}, .since = "6.0.0", .syntax = "key [GET encoding offset ...]",
     .summary = "Reads integers of any width at any bit offset."},
};
// clang-format on

}  // namespace

void add_bitmap_commands(CommandTable& table) { table.add(Group::bitmap, kBitmapCommands); }

}  // namespace inlay::detail
