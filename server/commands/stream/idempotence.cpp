// Idempotent XADD, and the commands that serve it.

#include "server/commands/stream/idempotence.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <array>
#include <bit>

#include "server/commands/stream/commands.hpp"

namespace inlay::detail {
namespace {

// The ID of IDMPAUTO, which is the same for the same pairs in any order. It is stored in RDB files,
// so it is the one that Redis gives.
std::string content_id(Args fields) {
  XXH128_hash_t sum{};
  XXH128_hash_t parity{};
  XXH3_state_t state;
  XXH3_INITSTATE(&state);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    const std::uint64_t name_size = fields[i].size();
    XXH3_128bits_reset(&state);
    XXH3_128bits_update(&state, fields[i].data(), fields[i].size());
    XXH3_128bits_update(&state, &name_size, sizeof name_size);
    XXH3_128bits_update(&state, fields[i + 1].data(), fields[i + 1].size());
    const XXH128_hash_t pair = XXH3_128bits_digest(&state);
    sum = {sum.low64 + pair.low64, sum.high64 + pair.high64};
    parity = {parity.low64 ^ pair.low64, parity.high64 ^ pair.high64};
  }
  const auto bytes = std::bit_cast<std::array<char, 16>>(
      std::array{sum.low64 ^ std::rotl(parity.high64, 1), sum.high64 ^ std::rotl(parity.low64, 1)});
  return {bytes.begin(), bytes.end()};
}

void read_idempotence_limit(const Call& call, std::string_view arg, std::string_view option,
                            std::int64_t most, std::string_view unit,
                            std::optional<std::int64_t>& limit) {
  if (limit) call.reject(fmt::format("ERR {} specified multiple times", option));
  limit = to_integer(call, arg);
  if (*limit < 1 || *limit > most) {
    call.reject(fmt::format("ERR {} must be between 1 and {} {}", option, most, unit));
  }
}

void xcfgset(Call& call) {
  auto stream = call.write<Stream>(call.key());
  if (!stream) return call.reply_error(kErrNoSuchKey);
  std::optional<std::int64_t> seconds;
  std::optional<std::int64_t> size;
  for (ArgReader options(call, call.args_from(2)); options;) {
    if (options.accept("IDMP-DURATION", 1)) {
      read_idempotence_limit(call, options.next(), "IDMP-DURATION", IdempotenceLimits::kMaxSeconds,
                             "seconds", seconds);
    } else if (options.accept("IDMP-MAXSIZE", 1)) {
      read_idempotence_limit(call, options.next(), "IDMP-MAXSIZE", IdempotenceLimits::kMaxSize,
                             "entries", size);
    } else {
      return call.reply_error(kErrSyntax);
    }
  }
  if (call.has_failed()) return;
  if (!seconds && !size) return call.reply_error("ERR At least one parameter must be specified");

  IdempotenceLimits limits = stream.view().idempotence_limits();
  if (seconds) limits.duration = std::chrono::seconds(*seconds);
  if (size) limits.size = static_cast<std::size_t>(*size);
  if (limits != stream.view().idempotence_limits()) {
    stream->ensure_producers().set_limits(limits);
    stream.changed_quietly();
  }
  call.reply().ok();
}

void xidmprecord(Call& call) {
  const std::string_view pid = call.arg(2);
  const std::string_view iid = call.arg(3);
  const StreamId id = to_stream_id(call, call.arg(4));
  if (pid.empty()) return call.reply_error("ERR producer ID must be non-empty");
  if (iid.empty()) return call.reply_error("ERR idempotent ID must be non-empty");
  auto stream = call.write<Stream>(call.key());
  if (!stream) return call.reply_error(kErrNoSuchKey);
  if (!stream.view().contains(id)) return call.reply_error("ERR No such message in stream");

  // In a replay, the older record had expired by the time that this one was made.
  const StreamProducers* known = stream.view().producers();
  const auto old = known != nullptr ? known->find(pid, iid, call.now()) : std::nullopt;
  if (old == id) return call.reply().ok();
  if (old && call.origin() != Origin::replay) {
    return call.reply_error("ERR IID already exists for this producer with a different stream ID");
  }
  StreamProducers& producers = stream->ensure_producers();
  producers.remember(pid, iid, id);
  ++producers.added;
  producers.sweep(call.now());
  stream.changed_quietly();
  call.reply().ok();
}

// clang-format off
constexpr Command kIdempotenceCommands[] = {
    {.name = "xcfgset", .run = xcfgset, .arity = -2, .flags = kWrite | kFast, .keys = {key_at(1, kRW | kUpdate)},
     .since = "8.6.0", .syntax = "key [IDMP-DURATION idmp-duration] [IDMP-MAXSIZE idmp-maxsize]",
     .summary = "Sets for how long a stream remembers idempotent IDs, and how many. A change forgets those that it has."},
    {.name = "xidmprecord", .run = xidmprecord, .arity = 5, .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)}, .since = "8.6.2", .syntax = "key pid iid stream-id",
     .summary = "Gives an entry an idempotent ID, as the AOF does after an XADD."},
};
// clang-format on

}  // namespace

bool IdempotentAdd::accept(const Call& call, ArgReader& options) {
  const bool is_automatic = options.accept("IDMPAUTO", 1);
  if (!is_automatic && !options.accept("IDMP", 2)) return false;
  if (*this) call.reject("ERR syntax error, IDMP/IDMPAUTO specified multiple times");
  pid_ = options.next();
  if (pid_.empty()) {
    call.reject(fmt::format("ERR syntax error, {} requires a non-empty producer ID",
                            is_automatic ? "IDMPAUTO" : "IDMP"));
  }
  if (is_automatic) return true;
  iid_ = options.next();
  if (iid_.empty()) call.reject("ERR syntax error, IDMP requires a non-empty idempotent ID");
  return true;
}

void IdempotentAdd::take_id(const Call& call, WantedId wanted) {
  has_own_id_ = wanted.ms.has_value();
  // Redis logs the option together with the ID that the entry got.
  if (*this && has_own_id_ && call.origin() != Origin::replay) {
    call.reject("ERR syntax error, IDMP/IDMPAUTO can be used only with auto-generated IDs");
  }
}

bool IdempotentAdd::answer_repeat(Call& call, Write<Stream>& stream, Args fields) {
  if (iid_.empty()) iid_ = content_id(fields);
  const StreamProducers* producers = stream ? stream.view().producers() : nullptr;
  if (producers == nullptr || has_own_id_) return false;
  const auto first = producers->find(pid_, iid_, call.now());
  // Redis logs a repeat as it was sent, and by the time of the replay its record may have expired.
  if (!first && call.origin() != Origin::replay) return false;
  ++stream->ensure_producers().duplicates;
  reply_id(call.reply(), first.value_or(StreamId{}));
  return true;
}

void IdempotentAdd::append(const Call& call, Stream& stream, StreamId id, Args fields) const {
  StreamProducers& producers = stream.ensure_producers();
  producers.remember(pid_, iid_, id);
  try {
    stream.append(id, fields, call.limits());
  } catch (...) {
    producers.forget(pid_, iid_);
    throw;
  }
  ++producers.added;
  producers.sweep(call.now());
}

void IdempotentAdd::log(Call& call, StreamId id) const {
  call.log_as({"XIDMPRECORD", call.key(), pid_, iid_, StreamIdText(id)});
}

void add_stream_idempotence_commands(CommandTable& table) {
  table.add(Group::stream, kIdempotenceCommands);
}

}  // namespace inlay::detail
