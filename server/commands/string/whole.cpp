// Getting, setting and deleting whole strings, with their conditions and deadlines.

#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <string>

#include "server/commands/deadline_option.hpp"
#include "server/commands/string/commands.hpp"
#include "server/commands/string/string_reply.hpp"

namespace inlay::detail {
namespace {

enum class Condition : std::uint8_t { none, nx, xx, ifeq, ifne, ifdeq, ifdne };

// Which of the options a command takes.
enum class Grammar : std::uint8_t { set, msetex, getex };

struct SetOptions {
  Condition presence = Condition::none;    // NX or XX.
  Condition comparison = Condition::none;  // One of the IFs.
  std::string_view operand;
  std::optional<TimeForm> time_form;
  std::string_view time;
  bool keep_ttl = false;
  bool persist = false;
  bool get = false;

  Deadline deadline(const Call& call) const {
    return time_form ? to_positive_deadline(call, time, *time_form) : Deadline();
  }
};

std::optional<Condition> accept_comparison(ArgReader& args) {
  if (args.accept("IFEQ", 1)) return Condition::ifeq;
  if (args.accept("IFNE", 1)) return Condition::ifne;
  if (args.accept("IFDEQ", 1)) return Condition::ifdeq;
  if (args.accept("IFDNE", 1)) return Condition::ifdne;
  return std::nullopt;
}

// An option may be repeated, but not joined by its rivals.
SetOptions parse_options(const Call& call, std::size_t first, Grammar grammar) {
  SetOptions options;
  bool is_sound = true;
  const auto choose = [&](Condition& chosen, Condition condition) {
    is_sound = chosen == Condition::none || chosen == condition;
    chosen = condition;
  };
  const bool sets = grammar != Grammar::getex;
  for (ArgReader reader(call, call.args_from(first)); reader && is_sound;) {
    if (sets && reader.accept("NX")) {
      choose(options.presence, Condition::nx);
    } else if (sets && reader.accept("XX")) {
      choose(options.presence, Condition::xx);
    } else if (const auto form = accept_time_form(reader)) {
      is_sound = !options.time_form || options.time_form == form;
      options.time_form = form;
      options.time = reader.next();
    } else if (sets && reader.accept("KEEPTTL")) {
      options.keep_ttl = true;
    } else if (!sets && reader.accept("PERSIST")) {
      options.persist = true;
    } else if (grammar == Grammar::set && reader.accept("GET")) {
      options.get = true;
    } else {
      const auto comparison = grammar == Grammar::set ? accept_comparison(reader) : std::nullopt;
      // Redis takes NX or XX after a comparison, though not before one.
      is_sound = comparison && options.presence == Condition::none;
      if (!is_sound) break;
      choose(options.comparison, *comparison);
      options.operand = reader.next();
    }
  }
  if (!is_sound || (options.time_form && (options.keep_ttl || options.persist))) {
    call.reject(kErrSyntax);
  }
  return options;
}

std::string digest_of(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

[[gnu::noinline]] bool has_digest(const Call& call, std::string_view text,
                                  std::string_view digest) {
  if (digest.size() != 16) call.reject("ERR must be exactly 16 hexadecimal characters");
  return is_keyword(digest, digest_of(text));
}

bool holds(const Call& call, Condition condition, std::string_view operand, const KeyWrite& key) {
  switch (condition) {
    case Condition::none: return true;
    case Condition::nx: return !key;
    case Condition::xx: return static_cast<bool>(key);
    case Condition::ifeq: return key.string() == operand;
    case Condition::ifne: return key.string() != operand;
    case Condition::ifdeq: return key && has_digest(call, *key.string(), operand);
    case Condition::ifdne:
      return !key || (!has_digest(call, *key.string(), operand) && !call.has_failed());
  }
  return false;
}

// Sets the key, and logs it in a form that needs neither the clock nor a condition.
void put(Call& call, KeyWrite& key, std::string_view value, Deadline deadline) {
  key.set(value, deadline);
  if (!call.is_logging()) return;
  if (!deadline) return call.log_as({"SET", key.key(), value});
  call.log_as({"SET", key.key(), value, "PXAT", NumberText(to_unix_ms(*deadline))});
}

void store(Call& call, KeyWrite& key, std::string_view value, Deadline deadline,
           bool keep_ttl = false) {
  if (deadline && call.is_past(*deadline)) {
    if (key) expire_key_at(call, key, *deadline);
    return;
  }
  put(call, key, value, keep_ttl ? key.deadline() : deadline);
  key.changed(EventClass::string, "set");
  if (deadline) key.notify(EventClass::generic, "expire");
}

// The commonest commands are each compiled as one function, all but their rare paths.
[[gnu::flatten]] void get(Call& call) {
  reply_string(call.reply(), call.read_string_entry(call.key()));
}

[[gnu::flatten]] void set_plainly(Call& call) {
  KeyWrite key = call.write_any(call.key());
  put(call, key, call.arg(2), std::nullopt);
  key.changed(EventClass::string, "set");
  call.reply().ok();
}

[[gnu::noinline, gnu::flatten]] void set_with_options(Call& call) {
  const SetOptions options = parse_options(call, 3, Grammar::set);
  const Deadline deadline = options.deadline(call);
  const HeldString old(options.get ? call.read_string_entry(call.key()) : nullptr);
  if (call.has_failed()) return;
  KeyWrite key = call.write_any(call.key());
  const bool allowed = holds(call, options.presence, {}, key) &&
                       holds(call, options.comparison, options.operand, key);
  if (allowed) store(call, key, call.arg(2), deadline, options.keep_ttl);
  allowed && !options.get ? call.reply().ok() : old.reply(call.reply());
}

void set(Call& call) { call.arg_count() == 3 ? set_plainly(call) : set_with_options(call); }

void setnx(Call& call) {
  KeyWrite key = call.write_any(call.key());
  if (key) return call.reply().integer(0);
  store(call, key, call.arg(2), std::nullopt);
  call.reply().integer(1);
}

template <TimeForm form>
void setex(Call& call) {
  const UnixTime deadline = to_positive_deadline(call, call.arg(2), form);
  if (call.has_failed()) return;
  KeyWrite key = call.write_any(call.key());
  store(call, key, call.arg(3), deadline);
  call.reply().ok();
}

void getset(Call& call) {
  const HeldString old(call.read_string_entry(call.key()));
  if (call.has_failed()) return;
  KeyWrite key = call.write_any(call.key());
  store(call, key, call.arg(2), std::nullopt);
  old.reply(call.reply());
}

void getdel(Call& call) {
  const Entry* entry = call.read_string_entry(call.key());
  reply_string(call.reply(), entry);
  if (entry == nullptr) return;
  call.write_any(call.key()).remove();
  call.log_as({"DEL", call.key()});
}

void getex(Call& call) {
  const SetOptions options = parse_options(call, 2, Grammar::getex);
  const HeldString text(call.read_string_entry(call.key()));
  if (!text) return call.reply().null();
  KeyWrite key = call.write_any(call.key());
  const Deadline deadline = options.deadline(call);
  if (call.has_failed()) return;
  if (deadline) expire_key_at(call, key, *deadline);
  if (options.persist) persist_key(call, key);
  text.reply(call.reply());
}

void mget(Call& call) {
  call.reply().array(call.arg_count() - 1);
  for (const std::string_view key : call.args_from(1)) {
    const Entry* entry = call.read_any(key);
    reply_string(call.reply(), entry != nullptr && entry->is_string() ? entry : nullptr);
  }
}

// All of the pairs, or if the condition fails for one, none.
bool store_pairs(Call& call, Args pairs, const SetOptions& options) {
  const Deadline deadline = options.deadline(call);
  if (call.has_failed()) return false;
  for (std::size_t i = 0; options.presence != Condition::none && i < pairs.size(); i += 2) {
    if (!holds(call, options.presence, {}, call.write_any(pairs[i]))) return false;
  }
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    KeyWrite key = call.write_any(pairs[i]);
    // Unlike SET, this stores a key whose deadline has passed, and tells of the deadline first.
    put(call, key, pairs[i + 1], options.keep_ttl ? key.deadline() : deadline);
    key.changed_quietly(0);
    if (deadline) key.notify(EventClass::generic, "expire");
    key.changed(EventClass::string, "set");
  }
  return true;
}

void mset(Call& call) {
  if (call.arg_count() % 2 == 0) return call.reply_error(call.arity_error());
  store_pairs(call, call.args_from(1), {});
  call.reply().ok();
}

void msetnx(Call& call) {
  if (call.arg_count() % 2 == 0) return call.reply_error(call.arity_error());
  call.reply().integer(store_pairs(call, call.args_from(1), {.presence = Condition::nx}) ? 1 : 0);
}

void msetex(Call& call) {
  const auto args = 2 * static_cast<std::size_t>(to_integer_in(call, call.arg(1), 1, INT32_MAX,
                                                               "ERR invalid numkeys value"));
  if (args > call.arg_count() - 2) return call.reply_error("ERR wrong number of key-value pairs");
  const SetOptions options = parse_options(call, 2 + args, Grammar::msetex);
  call.reply().integer(store_pairs(call, call.args_from(2).first(args), options) ? 1 : 0);
}

void delex(Call& call) {
  if (call.arg_count() != 2 && call.arg_count() != 4) return call.reply_error(call.arity_error());
  // A condition reads the key.
  if (call.arg_count() == 4) call.inspect(call.key());
  KeyWrite key = call.write_any(call.key());
  if (!key) return call.reply().integer(0);
  if (ArgReader args(call, call.args_from(2)); args) {
    if (!key.entry().is_string()) {
      return call.reply_error("ERR Key should be of string type if conditions are specified");
    }
    const auto comparison = accept_comparison(args);
    if (!comparison) {
      return call.reply_error("ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    }
    if (!holds(call, *comparison, args.next(), key)) return call.reply().integer(0);
  }
  key.remove();
  call.log_as({"DEL", call.key()});
  call.reply().integer(1);
}

void digest(Call& call) {
  const auto text = call.read_string(call.key());
  text ? call.reply().bulk(digest_of(*text)) : call.reply().null();
}

std::vector<KeyUse> set_keys(Args args) {
  const bool reads =
      args.size() > 3 && std::ranges::any_of(args.subspan(3), [](std::string_view arg) {
        return is_keyword(arg, "GET");
      });
  return {{1, reads ? kRW | kAccess | kUpdate : kOW | kUpdate}};
}

std::vector<KeyUse> delex_keys(Args args) { return {{1, (args.size() > 2 ? kRW : kRM) | kDelete}}; }

constexpr CommandFlags kGrows = kWrite | kDenyOom;
constexpr std::string_view kManyKeys = "request_policy:multi_shard response_policy:all_succeeded";

// clang-format off
constexpr Command kWholeStringCommands[] = {
    {.name = "get", .run = get, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO | kAccess)},
     .since = "1.0.0", .syntax = "key", .summary = "Gives a key's string."},
    {.name = "set", .run = set, .arity = -3, .flags = kGrows,
     .keys = {key_at(1, kRW | kAccess | kUpdate | kVariableFlags)}, .find_keys = set_keys, .since = "1.0.0",
     .syntax = "key value [NX | XX | IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest] "
               "[GET] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
     .summary = "Stores a string over whatever the key held, optionally on a condition and with a deadline."},
    {.name = "setnx", .run = setnx, .arity = 3, .flags = kGrows | kFast, .keys = {key_at(1, kOW | kInsert)},
     .since = "1.0.0", .syntax = "key value", .summary = "Stores a string if the key is missing."},
    {.name = "setex", .run = setex<kEx>, .arity = 4, .flags = kGrows, .keys = {key_at(1, kOW | kUpdate)},
     .since = "2.0.0", .syntax = "key seconds value", .summary = "Stores a string for so many seconds."},
    {.name = "psetex", .run = setex<kPx>, .arity = 4, .flags = kGrows, .keys = {key_at(1, kOW | kUpdate)},
     .since = "2.6.0", .syntax = "key milliseconds value", .summary = "Stores a string for so many milliseconds."},
    {.name = "getset", .run = getset, .arity = 3, .flags = kGrows | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .since = "1.0.0", .syntax = "key value", .summary = "Stores a string and gives the one before."},
    {.name = "getdel", .run = getdel, .arity = 2, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete)},
     .since = "6.2.0", .syntax = "key", .summary = "Gives a string and deletes its key."},
    {.name = "getex", .run = getex, .arity = -2, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .since = "6.2.0",
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST]",
     .summary = "Gives a string and sets or clears its deadline."},
    {.name = "mget", .run = mget, .arity = -2, .flags = kReadOnly | kFast,
     .keys = {key_range(1, -1, kRO | kAccess)}, .tips = "request_policy:multi_shard",
     .since = "1.0.0", .syntax = "key [key ...]", .summary = "Gives several keys' strings."},
    {.name = "mset", .run = mset, .arity = -3, .flags = kGrows, .keys = {key_range(1, -1, kOW | kUpdate, 2)},
     .tips = kManyKeys, .since = "1.0.1", .syntax = "key value [key value ...]",
     .summary = "Stores several strings at once."},
    {.name = "msetnx", .run = msetnx, .arity = -3, .flags = kGrows, .keys = {key_range(1, -1, kOW | kInsert, 2)},
     .since = "1.0.1", .syntax = "key value [key value ...]",
     .summary = "Stores several strings if all of their keys are missing."},
    {.name = "msetex", .run = msetex, .arity = -4, .flags = kGrows, .keys = {counted_keys(1, kOW | kUpdate, 2)},
     .tips = kManyKeys, .since = "8.4.0",
     .syntax = "numkeys key value [key value ...] [NX | XX] "
               "[EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
     .summary = "Stores several strings with one condition and one deadline."},
    {.name = "delex", .run = delex, .arity = -2, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete | kVariableFlags)}, .find_keys = delex_keys, .since = "8.4.0",
     .syntax = "key [IFEQ ifeq-value | IFNE ifne-value | IFDEQ ifdeq-digest | IFDNE ifdne-digest]",
     .summary = "Deletes a key, optionally on a condition about its string."},
    {.name = "digest", .run = digest, .arity = 2, .flags = kReadOnly | kFast, .keys = {key_at(1, kRO | kAccess)},
     .since = "8.4.0", .syntax = "key", .summary = "Gives the XXH3 hash of a string."},
};
// clang-format on

}  // namespace

void add_whole_string_commands(CommandTable& table) {
  table.add(Group::string, kWholeStringCommands);
}

}  // namespace inlay::detail
