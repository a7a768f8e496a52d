// The EXPIRE and TTL families.

#include <algorithm>
#include <string>

#include "protocol/up_to_nul.hpp"
#include "server/commands/collections.hpp"
#include "server/commands/deadline_option.hpp"
#include "server/commands/generic/commands.hpp"

namespace inlay::detail {
namespace {

struct ExpireCondition {
  bool nx = false, xx = false, gt = false, lt = false;

  // No deadline counts as an infinite one.
  bool allows(Deadline current, UnixTime next) const {
    if (!current) return !xx && !gt;
    return !nx && (!gt || next > *current) && (!lt || next < *current);
  }
};

ExpireCondition parse_condition(const Call& call, Args args) {
  ExpireCondition condition;
  for (ArgReader options(call, args); options;) {
    if (!accept_flag(options, "NX", condition.nx) && !accept_flag(options, "XX", condition.xx) &&
        !accept_flag(options, "GT", condition.gt) && !accept_flag(options, "LT", condition.lt)) {
      call.reject("ERR Unsupported option " + std::string(up_to_nul(options.next())));
    }
  }
  if (condition.nx && (condition.xx || condition.gt || condition.lt)) {
    call.reject("ERR NX and XX, GT or LT options at the same time are not compatible");
  }
  if (condition.gt && condition.lt)
    call.reject("ERR GT and LT options at the same time are not compatible");
  return condition;
}

template <TimeForm form>
void expire(Call& call) {
  const ExpireCondition condition = parse_condition(call, call.args_from(3));
  const UnixTime deadline = to_deadline(call, to_integer(call, call.arg(2)), form);
  KeyWrite key = call.write_any(call.key());
  if (!key || !condition.allows(key.deadline(), deadline)) return call.reply().integer(0);
  expire_key_at(call, key, deadline);
  call.reply().integer(1);
}

template <TimeForm form>
void time_to_live(Call& call) {
  const Entry* entry = call.inspect(call.key());
  if (entry == nullptr) return call.reply().integer(-2);
  const Deadline deadline = entry->deadline();
  if (!deadline) return call.reply().integer(-1);
  const std::int64_t origin = form.absolute ? 0 : to_unix_ms(call.now());
  const std::int64_t ms = std::max<std::int64_t>(to_unix_ms(*deadline) - origin, 0);
  if (form.unit == TimeUnit::milliseconds) return call.reply().integer(ms);
  call.reply().integer(ms / 1000 + (ms % 1000 >= 500 ? 1 : 0));
}

void persist(Call& call) {
  KeyWrite key = call.write_any(call.key());
  call.reply().integer(persist_key(call, key) ? 1 : 0);
}

constexpr KeySpec kUpdated = key_at(1, kRW | kUpdate);
constexpr KeySpec kRead = key_at(1, kRO | kAccess);

// clang-format off
constexpr Command kExpiryCommands[] = {
    {.name = "expire", .run = expire<kEx>, .arity = -3, .flags = kWrite | kFast, .keys = {kUpdated},
     .since = "1.0.0", .syntax = "key seconds [NX | XX | GT | LT]",
     .summary = "Has a key deleted after so many seconds."},
    {.name = "pexpire", .run = expire<kPx>, .arity = -3, .flags = kWrite | kFast, .keys = {kUpdated},
     .since = "2.6.0", .syntax = "key milliseconds [NX | XX | GT | LT]",
     .summary = "Has a key deleted after so many milliseconds."},
    {.name = "expireat", .run = expire<kExAt>, .arity = -3, .flags = kWrite | kFast, .keys = {kUpdated},
     .since = "1.2.0", .syntax = "key unix-time-seconds [NX | XX | GT | LT]",
     .summary = "Has a key deleted at a Unix time in seconds."},
    {.name = "pexpireat", .run = expire<kPxAt>, .arity = -3, .flags = kWrite | kFast, .keys = {kUpdated},
     .since = "2.6.0", .syntax = "key unix-time-milliseconds [NX | XX | GT | LT]",
     .summary = "Has a key deleted at a Unix time in milliseconds."},
    {.name = "ttl", .run = time_to_live<kEx>, .arity = 2, .flags = kReadOnly | kFast, .keys = {kRead},
     .tips = "nondeterministic_output", .since = "1.0.0", .syntax = "key",
     .summary = "Gives the seconds that a key has left."},
    {.name = "pttl", .run = time_to_live<kPx>, .arity = 2, .flags = kReadOnly | kFast, .keys = {kRead},
     .tips = "nondeterministic_output", .since = "2.6.0", .syntax = "key",
     .summary = "Gives the milliseconds that a key has left."},
    {.name = "expiretime", .run = time_to_live<kExAt>, .arity = 2, .flags = kReadOnly | kFast,
     .keys = {kRead}, .since = "7.0.0", .syntax = "key", .summary = "Gives a key's deadline in Unix seconds."},
    {.name = "pexpiretime", .run = time_to_live<kPxAt>, .arity = 2, .flags = kReadOnly | kFast,
     .keys = {kRead}, .since = "7.0.0", .syntax = "key",
     .summary = "Gives a key's deadline in Unix milliseconds."},
    {.name = "persist", .run = persist, .arity = 2, .flags = kWrite | kFast, .keys = {kUpdated},
     .since = "2.2.0", .syntax = "key", .summary = "Takes a key's deadline away."},
};
// clang-format on

}  // namespace

void add_expiry_commands(CommandTable& table) { table.add(Group::generic, kExpiryCommands); }

}  // namespace inlay::detail
