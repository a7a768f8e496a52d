#include "server/commands/deadline_option.hpp"

#include <algorithm>
#include <string>

namespace inlay::detail {
namespace {

[[gnu::noinline]] void reject_time(const Call& call) {
  call.reject("ERR invalid expire time in '" + std::string(call.command().name) + "' command");
}

}  // namespace

std::optional<TimeForm> accept_time_form(ArgReader& options) {
  if (options.accept("PX", 1)) return kPx;
  if (options.accept("EX", 1)) return kEx;
  if (options.accept("PXAT", 1)) return kPxAt;
  if (options.accept("EXAT", 1)) return kExAt;
  return std::nullopt;
}

UnixTime to_deadline(const Call& call, std::int64_t amount, TimeForm form) {
  if (__builtin_mul_overflow(amount, form.unit_ms(), &amount) ||
      (!form.absolute && __builtin_add_overflow(amount, to_unix_ms(call.now()), &amount))) {
    reject_time(call);
  }
  return from_unix_ms(std::max<std::int64_t>(amount, 0));
}

UnixTime to_positive_deadline(const Call& call, std::string_view arg, TimeForm form) {
  const std::int64_t amount = to_integer(call, arg);
  if (amount <= 0) reject_time(call);
  return to_deadline(call, amount, form);
}

[[gnu::noinline]] void expire_key_at(Call& call, KeyWrite& key, UnixTime deadline) {
  if (call.is_past(deadline)) {
    key.remove();
    return call.log_as({"DEL", key.key()});
  }
  key.set_deadline(deadline);
  key.changed(EventClass::generic, "expire");
  call.log_as({"PEXPIREAT", key.key(), NumberText(to_unix_ms(deadline))});
}

bool persist_key(Call& call, KeyWrite& key) {
  if (!key.deadline()) return false;
  key.set_deadline(std::nullopt);
  key.changed(EventClass::generic, "persist");
  call.log_as({"PERSIST", key.key()});
  return true;
}

}  // namespace inlay::detail
