#include "server/commands/hash/field_args.hpp"
#include "protocol/up_to_nul.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace inlay::detail {
namespace {

// The latest deadline that Redis can store for a field, and so can load from our files.
constexpr std::int64_t kMaxDeadlineMs = (std::int64_t{1} << 46) - 1;

UnixTime to_field_deadline(const Call& call, std::string_view arg, TimeForm form) {
  const std::int64_t time = to_integer(call, arg);
  if (time < 0) {
    call.reject("ERR invalid expire time, must be >= 0");
    return {};
  }
  const std::int64_t base = form.absolute ? 0 : to_unix_ms(call.now());
  // Valkey logs later deadlines than Redis takes. They are brought forward, as in a snapshot.
  constexpr std::int64_t kLastStoredMs = (std::int64_t{1} << 48) - 1;
  if (call.is_replayed() && form.absolute) {
    return from_unix_ms(std::min(time, kLastStoredMs / form.unit_ms()) * form.unit_ms());
  }
  if (time > kMaxDeadlineMs / form.unit_ms() || time * form.unit_ms() > kMaxDeadlineMs - base) {
    call.reject(fmt::format("ERR invalid expire time in '{}' command", call.command().name));
    return {};
  }
  return from_unix_ms(base + time * form.unit_ms());
}

// Takes the argument FIELDS, of which there may be only one.
bool accept_fields(const Call& call, ArgReader& reader, Args earlier) {
  if (!reader.accept("FIELDS")) return false;
  if (!earlier.empty()) call.reject("ERR FIELDS keyword specified multiple times");
  return true;
}

// What follows FIELDS: a count, and `width` arguments for each field.
Args take_fields(const Call& call, ArgReader& reader, std::size_t width,
                 std::string_view bad_count) {
  const std::size_t arg_count = width * to_integer_in(call, reader.next(), 1, INT32_MAX, bad_count);
  if (arg_count > reader.rest().size()) call.reject("ERR wrong number of arguments");
  return reader.take(arg_count);
}

void reject_unknown(const Call& call, std::string_view arg) {
  call.reject(fmt::format("ERR unknown argument: {}", up_to_nul(arg)));
}

void expect_fields(const Call& call, Args fields) {
  if (fields.empty()) call.reject("ERR missing FIELDS argument");
}

template <class Value, std::size_t N>
std::optional<Value> accept_one_of(ArgReader& reader,
                                   const std::pair<std::string_view, Value> (&choices)[N]) {
  for (const auto& [keyword, value] : choices) {
    if (reader.accept(keyword)) return value;
  }
  return std::nullopt;
}

constexpr std::pair<std::string_view, TimeForm> kTimeOptions[] = {
    {"EX", kEx}, {"PX", kPx}, {"EXAT", kExAt}, {"PXAT", kPxAt}};

FieldAccess parse_field_access(const Call& call, std::string_view ttl_flag, bool sets) {
  using enum FieldAccess::Condition;
  constexpr std::pair<std::string_view, FieldAccess::Condition> kConditions[] = {
      {"FNX", none_exists}, {"FXX", all_exist}};

  FieldAccess access;
  const auto expect_first_ttl_option = [&] {
    if (!access.deadline && !access.ttl_flag) return;
    call.reject(fmt::format("ERR Only one of EX, PX, EXAT, PXAT or {} arguments can be specified",
                            ttl_flag));
  };
  for (ArgReader reader(call, call.args_from(2)); reader;) {
    if (accept_fields(call, reader, access.args)) {
      if (!reader) call.reject(call.arity_error());
      access.args = take_fields(call, reader, sets ? 2 : 1, "ERR invalid number of fields");
    } else if (const auto form = accept_one_of(reader, kTimeOptions)) {
      expect_first_ttl_option();
      if (!reader) call.reject("ERR missing expire time");
      access.deadline = to_field_deadline(call, reader.next(), *form);
    } else if (reader.accept(ttl_flag)) {
      expect_first_ttl_option();
      access.ttl_flag = true;
    } else if (const auto condition = sets ? accept_one_of(reader, kConditions) : std::nullopt) {
      if (access.condition != always)
        call.reject("ERR Only one of FXX or FNX arguments can be specified");
      access.condition = *condition;
    } else {
      reject_unknown(call, reader.next());
    }
  }
  expect_fields(call, access.args);
  return call.has_failed() ? FieldAccess() : access;
}

}  // namespace

Args parse_field_list(const Call& call) {
  if (!is_keyword(call.arg(2), "FIELDS")) {
    call.reject("ERR Mandatory argument FIELDS is missing or not at the right position");
  }
  const std::size_t count = to_integer_in(call, call.arg(3), 1, INT64_MAX,
                                          "ERR Number of fields must be a positive integer");
  const Args fields = call.args_from(4);
  if (count != fields.size()) {
    call.reject("ERR The `numfields` parameter must match the number of arguments");
  }
  return call.has_failed() ? Args() : fields;
}

// No deadline counts as the latest of all.
bool FieldExpiry::applies_to(Deadline current) const {
  switch (condition) {
    case Condition::nx: return !current;
    case Condition::xx: return current.has_value();
    case Condition::gt: return current && deadline > *current;
    case Condition::lt: return !current || deadline < *current;
    case Condition::always: break;
  }
  return true;
}

FieldExpiry parse_field_expiry(const Call& call, TimeForm form) {
  using enum FieldExpiry::Condition;
  constexpr std::pair<std::string_view, FieldExpiry::Condition> kConditions[] = {
      {"NX", nx}, {"XX", xx}, {"GT", gt}, {"LT", lt}};

  FieldExpiry expiry;
  expiry.deadline = to_field_deadline(call, call.arg(2), form);
  bool conflicting = false;
  for (ArgReader reader(call, call.args_from(3)); reader;) {
    if (accept_fields(call, reader, expiry.fields)) {
      if (reader.rest().size() < 2) {
        call.reject("ERR FIELDS requires at least numfields and one field argument");
      }
      expiry.fields =
          take_fields(call, reader, 1, "ERR Parameter `numFields` should be greater than 0");
    } else if (const auto condition = accept_one_of(reader, kConditions)) {
      conflicting |= expiry.condition != always && expiry.condition != *condition;
      expiry.condition = *condition;
    } else {
      reject_unknown(call, reader.next());
    }
  }
  expect_fields(call, expiry.fields);
  if (conflicting) call.reject("ERR Multiple condition flags specified");
  return call.has_failed() ? FieldExpiry() : expiry;
}

FieldAccess parse_hgetex(const Call& call) { return parse_field_access(call, "PERSIST", false); }

FieldAccess parse_hsetex(const Call& call) { return parse_field_access(call, "KEEPTTL", true); }

}  // namespace inlay::detail
