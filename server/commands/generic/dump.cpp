// DUMP and RESTORE.

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "server/commands/deadline_option.hpp"
#include "server/commands/generic/commands.hpp"
#include "server/core/call.hpp"
#include "server/core/engine.hpp"
#include "storage/rdb/payload.hpp"

namespace inlay::detail {
namespace {

constexpr std::int64_t kMaxInteger = std::numeric_limits<std::int64_t>::max();

void dump(Call& call) {
  const Entry* entry = call.read_any(call.key());
  if (entry == nullptr) return call.reply().null();
  call.reply().bulk(dump_value(*entry, rdb_target(call.config().release)));
}

struct RestoreOptions {
  bool replace = false;
  bool absolute = false;
  std::optional<std::chrono::seconds> idle_time;
  std::optional<std::uint8_t> frequency;
};

// An argument that is no integer at all gets the general error.
std::int64_t to_amount(const Call& call, std::string_view arg, std::int64_t max,
                       std::string_view out_of_range) {
  const std::int64_t amount = to_integer(call, arg);
  if (amount < 0 || amount > max) call.reject(out_of_range);
  return amount;
}

RestoreOptions parse_restore_options(const Call& call, Args args) {
  RestoreOptions result;
  for (ArgReader options(call, args); options;) {
    if (options.accept("REPLACE")) {
      result.replace = true;
    } else if (options.accept("ABSTTL")) {
      result.absolute = true;
    } else if (!result.frequency && options.accept("IDLETIME", 1)) {
      result.idle_time = std::chrono::seconds(
          to_amount(call, options.next(), kMaxInteger, "ERR Invalid IDLETIME value, must be >= 0"));
    } else if (!result.idle_time && options.accept("FREQ", 1)) {
      result.frequency = static_cast<std::uint8_t>(
          to_amount(call, options.next(), 255, "ERR Invalid FREQ value, must be >= 0 and <= 255"));
    } else {
      call.reject(kErrSyntax);
    }
  }
  return result;
}

Deadline parse_deadline(const Call& call, bool absolute) {
  const std::int64_t ttl =
      to_amount(call, call.arg(2), kMaxInteger, "ERR Invalid TTL value, must be >= 0");
  if (ttl == 0) return std::nullopt;
  return to_deadline(call, ttl, absolute ? kPxAt : kPx);
}

RestoredValue parse_payload(const Call& call) {
  const std::optional<PayloadBody> body = open_payload(call.arg(3));
  const Release release = call.is_replayed() ? Release::newest : call.config().release;
  if (!body || (release < Release::newest && body->version > rdb_target(release).version)) {
    fail("ERR DUMP payload version or checksum are wrong");
  }
  if (rdb_target(release).is_before_8 &&
      body->bytes.starts_with(static_cast<char>(RdbTag::module))) {
    fail("ERR Bad data format");
  }
  ++call.engine().stats().payloads_checked;
  try {
    return restore_value(*body, call.engine().types(), call.heap(), call.limits());
  } catch (const RdbError& error) {
    // Redis would take such a payload, so its text is not bound to Redis's.
    if (error.kind() == RdbError::Kind::unsupported) {
      fail(std::string("ERR Bad data format: ") + error.what());
    }
    fail("ERR Bad data format");
  }
}

// The option that the policy does not go by is ignored.
std::uint32_t usage_of(const RestoreOptions& options, const KeyUsage& usage) {
  if (usage.counts_frequency()) {
    if (options.frequency) return usage.usage_for_frequency(*options.frequency);
  } else if (options.idle_time) {
    return usage.usage_for_idle(*options.idle_time);
  }
  return usage.usage_for_new();
}

void restore(Call& call) {
  const RestoreOptions options = parse_restore_options(call, call.args_from(4));
  auto key = call.write_any(call.key());
  if (key && !options.replace) return call.reply_error("BUSYKEY Target key name already exists.");
  const Deadline deadline = parse_deadline(call, options.absolute);
  if (call.has_failed()) return;
  RestoredValue value = parse_payload(call);

  if (deadline && call.is_past(*deadline)) {
    if (key) {
      key.remove();
      call.log_as({"DEL", call.key()});
    }
    return call.reply().ok();
  }
  std::visit([&](auto& content) { key.set(std::move(content), deadline); }, value);
  key.changed(EventClass::generic, "restore");
  key.set_usage(usage_of(options, call.engine().key_usage()));
  if (deadline && !options.absolute) {
    const NumberText ms(to_unix_ms(*deadline));
    call.log_as({"RESTORE", call.key(), ms, call.arg(3), "REPLACE", "ABSTTL"});
  }
  call.reply().ok();
}

// clang-format off
constexpr Command kDumpCommands[] = {
    {.name = "dump", .run = dump, .arity = 2, .flags = kReadOnly, .keys = {key_at(1, kRO | kAccess)},
     .tips = "nondeterministic_output", .since = "2.6.0", .syntax = "key",
     .summary = "Returns a key's value in the form that RESTORE takes.",
     .differs = "The payload has the lowest RDB version that holds the value."},
    {.name = "restore", .run = restore, .arity = -4, .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kOW | kUpdate)}, .categories = kAclKeyspace | kAclDangerous, .since = "2.6.0",
     .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "Creates a key from a payload of DUMP.",
     .differs = "The payload is always checked in full. A TTL that overflows is an error."},
};
constexpr Command kImportCommands[] = {
    {.name = "restore-asking", .run = restore, .arity = -4, .flags = kWrite | kDenyOom | kAsking,
     .keys = {key_at(1, kOW | kUpdate)}, .categories = kAclKeyspace | kAclDangerous, .since = "3.0.0",
     .syntax = "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]",
     .summary = "RESTORE, for a slot that a cluster's node is importing."},
};
// clang-format on

}  // namespace

void add_dump_commands(CommandTable& table) {
  table.add(Group::generic, kDumpCommands);
  table.add(Group::server, kImportCommands);
}

}  // namespace inlay::detail
