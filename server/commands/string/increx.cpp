// INCREX: an increment with bounds and a deadline.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>

#include "protocol/long_double.hpp"
#include "server/commands/deadline_option.hpp"
#include "server/commands/string/commands.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// The two kinds of counter. `add` and `subtract` return false if the result does not fit.
struct IntegerCounter {
  using Number = std::int64_t;
  static constexpr std::string_view kEvent = "incrby";
  static constexpr std::string_view kErrStep = "ERR applied increment would overflow";

  static Number parse(const Call& call, std::string_view text, std::string_view what) {
    const auto number = parse_integer(text);
    if (!number) call.reject("ERR " + std::string(what) + " is not an integer or out of range");
    return number.value_or(0);
  }
  static bool add(Number a, Number b, Number& sum) { return !__builtin_add_overflow(a, b, &sum); }
  static bool subtract(Number a, Number b, Number& difference) {
    return !__builtin_sub_overflow(a, b, &difference);
  }
  static NumberText print(Number number) { return NumberText(number); }
  static void reply(ReplyWriter& out, Number number) { out.integer(number); }
};

struct FloatCounter {
  using Number = long double;
  static constexpr std::string_view kEvent = "incrbyfloat";
  static constexpr std::string_view kErrStep = "ERR applied increment would be Infinity";

  static Number parse(const Call& call, std::string_view text, std::string_view what) {
    const auto number = parse_long_double(text);
    if (!number) call.reject("ERR " + std::string(what) + " is not a valid float");
    return number.value_or(0);
  }
  static bool add(Number a, Number b, Number& sum) {
    return std::isfinite(sum = to_x86_precision(a + b));
  }
  static bool subtract(Number a, Number b, Number& difference) { return add(a, -b, difference); }
  static std::string print(Number number) { return format_long_double(number); }
  static void reply(ReplyWriter& out, Number number) { out.real_text(print(number)); }
};

struct IncrexOptions {
  std::optional<std::int64_t> by_integer;
  std::optional<long double> by_float;
  std::optional<std::string_view> lower;
  std::optional<std::string_view> upper;
  bool saturates = false;
  std::optional<TimeForm> time_form;
  std::string_view time;
  bool persists = false;
  bool keeps_old_deadline = false;
};

IncrexOptions to_increx_options(const Call& call, Args args) {
  IncrexOptions given;
  for (ArgReader options(call, args); options;) {
    const bool has_step = given.by_integer || given.by_float;
    const bool has_expiry = given.time_form || given.persists;
    if (!has_step && options.accept("BYINT", 1)) {
      given.by_integer = IntegerCounter::parse(call, options.next(), "Increment");
    } else if (!has_step && options.accept("BYFLOAT", 1)) {
      given.by_float = FloatCounter::parse(call, options.next(), "Increment");
      if (std::isinf(*given.by_float)) call.reject("ERR BYFLOAT increment cannot be Infinity");
    } else if (!given.lower && options.accept("LBOUND", 1)) {
      given.lower = options.next();
    } else if (!given.upper && options.accept("UBOUND", 1)) {
      given.upper = options.next();
    } else if (!given.saturates && options.accept("SATURATE")) {
      given.saturates = true;
    } else if (!given.keeps_old_deadline && !given.persists && options.accept("ENX")) {
      given.keeps_old_deadline = true;
    } else if (!has_expiry && !given.keeps_old_deadline && options.accept("PERSIST")) {
      given.persists = true;
    } else {
      given.time_form = has_expiry ? std::nullopt : accept_time_form(options);
      if (!given.time_form) call.reject(kErrSyntax);
      given.time = options.next();
    }
  }
  return given;
}

Deadline to_increx_deadline(const Call& call, const IncrexOptions& options) {
  if (options.time_form) return to_positive_deadline(call, options.time, *options.time_form);
  if (options.keeps_old_deadline) call.reject("ERR ENX flag requires an expiration");
  return std::nullopt;
}

// The result is logged, since it depends on the deadline that the key had and on rounding.
void store_counter(Call& call, KeyWrite& key, std::string_view text, std::string_view event,
                   Deadline deadline, bool persists) {
  if (deadline && call.is_past(*deadline)) {
    if (key) expire_key_at(call, key, *deadline);
    return;
  }
  key.update_string(text);
  key.changed(EventClass::string, event);
  call.log_as({"SET", key.key(), text, "KEEPTTL"});
  if (deadline) expire_key_at(call, key, *deadline);
  if (persists) persist_key(call, key);
}

template <class Counter>
void increment_within(Call& call, const IncrexOptions& options, typename Counter::Number step) {
  using Number = typename Counter::Number;
  using Limits = std::numeric_limits<Number>;
  const Number lower =
      options.lower ? Counter::parse(call, *options.lower, "LBOUND") : Limits::lowest();
  const Number upper =
      options.upper ? Counter::parse(call, *options.upper, "UBOUND") : Limits::max();
  if (lower > upper) return call.reply_error("ERR LBOUND can't be greater than UBOUND");
  Deadline deadline = to_increx_deadline(call, options);

  KeyWrite key = call.write_string(call.key());
  const Number old = Counter::parse(call, key.string().value_or("0"), "value");
  if (std::isinf(static_cast<long double>(old))) call.reject("ERR value cannot be Infinity");
  if (call.has_failed()) return;
  Number sum{};
  const bool fits = Counter::add(old, step, sum);
  const bool applies = options.saturates || (fits && lower <= sum && sum <= upper);
  const Number bounded = fits ? std::clamp(sum, lower, upper) : step > 0 ? upper : lower;
  const Number result = applies ? bounded : old;
  if (!Counter::subtract(result, old, step)) return call.reply_error(Counter::kErrStep);

  call.reply().array(2);
  Counter::reply(call.reply(), result);
  Counter::reply(call.reply(), step);
  if (!applies) return;
  if (options.keeps_old_deadline && key.deadline()) deadline = std::nullopt;
  store_counter(call, key, Counter::print(result), Counter::kEvent, deadline, options.persists);
}

void increx(Call& call) {
  const IncrexOptions options = to_increx_options(call, call.args_from(2));
  if (options.by_float) return increment_within<FloatCounter>(call, options, *options.by_float);
  increment_within<IntegerCounter>(call, options, options.by_integer.value_or(1));
}

// clang-format off
constexpr Command kIncrexCommands[] = {
    {.name = "increx", .run = increx, .arity = -2, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .since = "8.8.0",
     .syntax = "key [BYFLOAT float | BYINT integer] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] "
               "[EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] [ENX]",
     .summary = "Adds to a counter within bounds, sets its deadline, and returns its value and how much was added."},
};
// clang-format on

}  // namespace

void add_increx_command(CommandTable& table) { table.add(Group::string, kIncrexCommands); }

}  // namespace inlay::detail
