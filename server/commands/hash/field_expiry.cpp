#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <unordered_set>
#include <vector>

#include "server/commands/hash/commands.hpp"
#include "server/commands/hash/field_args.hpp"
#include "server/commands/partial_change.hpp"
#include "server/core/call.hpp"

namespace inlay::detail {
namespace {

// What the commands answer for each field.
constexpr std::int64_t kNoField = -2;
constexpr std::int64_t kNoDeadline = -1;
constexpr std::int64_t kConditionNotMet = 0;
constexpr std::int64_t kUpdated = 1;
constexpr std::int64_t kDeleted = 2;

std::optional<HashField> find_field(const Write<Hash>& hash, std::string_view name) {
  return hash ? hash.view().find(name) : std::nullopt;
}

// The fields that a command has changed, with their values or without, on their way to the log. All
// its memory is taken before the first change, so that no change can go unlogged.
class ChangedFields {
 public:
  explicit ChangedFields(std::size_t most_args) {
    args_.reserve(kHeadRoom + most_args);
    args_.resize(kHeadRoom);
  }

  void add(std::string_view arg) { args_.push_back(arg); }
  std::size_t size() const { return args_.size() - kHeadRoom; }
  // A field is `width` arguments.
  Subkeys names(std::size_t width = 1) const { return {Args(args_).subspan(kHeadRoom), width}; }

  void log_after(Call& call, std::initializer_list<std::string_view> head) {
    log_from(call, put_before(kHeadRoom, head));
  }
  // With FIELDS and their count after `head`. A field is `width` arguments.
  void log_counted(Call& call, std::initializer_list<std::string_view> head,
                   std::size_t width = 1) {
    const NumberText count(std::uint64_t{size() / width});
    log_from(call, put_before(put_before(kHeadRoom, {"FIELDS", count}), head));
  }

 private:
  static constexpr std::size_t kHeadRoom = 6;

  std::size_t put_before(std::size_t end, std::initializer_list<std::string_view> args) {
    std::ranges::copy(args, &args_[end - args.size()]);
    return end - args.size();
  }
  void log_from(Call& call, std::size_t first) const { call.log_as(Args(args_).subspan(first)); }

  std::vector<std::string_view> args_;
};

// One change made to several fields of a hash. It remembers those that it was made to, and logs
// them with an absolute deadline and no condition, so that a replay does the same.
class FieldChange {
 public:
  // With no deadline the fields persist, and with one that has passed they are deleted.
  FieldChange(Call& call, Write<Hash>& hash, Deadline deadline)
      : call_(call), hash_(hash), deadline_(deadline) {
    if (deadline) fate_ = call.is_past(*deadline) ? Fate::deleted : Fate::expiring;
  }
  static FieldChange deletion(Call& call, Write<Hash>& hash) {
    FieldChange change(call, hash, std::nullopt);
    change.fate_ = Fate::deleted;
    return change;
  }

  bool deletes() const { return fate_ == Fate::deleted; }

  // Calls `decide` with each field, or with none where it is missing, and changes it on true.
  template <class Decide>
  void apply(Args names, Decide&& decide) {
    ChangedFields changed(names.size());
    change_then_declare(
        [&] {
          for (const std::string_view name : names) {
            if (!decide(find_field(hash_, name))) continue;
            apply_to(name);
            changed.add(name);
          }
        },
        [&] { declare(changed); });
  }

  // Replies with the fields' values, and only then changes them, so a reply that fails loses none.
  void read_and_apply(Args names) {
    std::unordered_set<std::string_view> gone;
    call_.reply().array(names.size());
    for (const std::string_view name : names) {
      const std::optional<HashField> field = find_field(hash_, name);
      const bool repeated = deletes() && names.size() > 1 && field && !gone.insert(name).second;
      field && !repeated ? call_.reply().bulk(field->value) : call_.reply().null();
    }
    apply(names, [&](const std::optional<HashField>& field) {
      return field && (field->deadline || fate_ != Fate::persistent);
    });
  }

 private:
  enum class Fate : std::uint8_t { deleted, expiring, persistent };

  void apply_to(std::string_view name) {
    if (deletes()) {
      hash_->erase(name);
    } else {
      if (deadline_) hash_.reserve_timer();
      hash_->set_deadline(name, deadline_);
    }
  }

  void declare(ChangedFields& fields) {
    if (fields.size() == 0) return;
    if (fate_ == Fate::deleted) {
      hash_.changed("hdel", fields.names());
      fields.log_after(call_, {"HDEL", call_.key()});
    } else if (fate_ == Fate::expiring) {
      hash_.changed("hexpire", fields.names());
      const NumberText deadline(to_unix_ms(*deadline_));
      fields.log_counted(call_, {"HPEXPIREAT", call_.key(), deadline});
    } else {
      hash_.changed("hpersist", fields.names());
      fields.log_counted(call_, {"HPERSIST", call_.key()});
    }
  }

  Call& call_;
  Write<Hash>& hash_;
  Deadline deadline_;
  Fate fate_ = Fate::persistent;
};

template <TimeForm Form>
void hexpire(Call& call) {
  auto hash = call.write<Hash>(call.key());
  const FieldExpiry expiry = parse_field_expiry(call, Form);
  FieldChange change(call, hash, expiry.deadline);
  call.reply().array(expiry.fields.size());
  change.apply(expiry.fields, [&](const std::optional<HashField>& field) {
    const bool applies = field && expiry.applies_to(field->deadline);
    if (applies) {
      call.reply().integer(change.deletes() ? kDeleted : kUpdated);
    } else {
      call.reply().integer(field ? kConditionNotMet : kNoField);
    }
    return applies;
  });
}

void hpersist(Call& call) {
  auto hash = call.write<Hash>(call.key());
  const Args names = parse_field_list(call);
  call.reply().array(names.size());
  FieldChange(call, hash, std::nullopt).apply(names, [&](const std::optional<HashField>& field) {
    const bool applies = field && field->deadline;
    call.reply().integer(applies ? kUpdated : field ? kNoDeadline : kNoField);
    return applies;
  });
}

// Seconds are rounded up.
template <TimeForm Form>
void httl(Call& call) {
  const Hash* hash = call.read<Hash>(call.key());
  const Args names = parse_field_list(call);
  const UnixTime base = Form.absolute ? UnixTime() : call.now();
  call.reply().array(names.size());
  for (const std::string_view name : names) {
    const std::optional<HashField> field = hash != nullptr ? hash->find(name) : std::nullopt;
    if (field && field->deadline) {
      const std::int64_t ms = (*field->deadline - base).count();
      call.reply().integer((ms + Form.unit_ms() - 1) / Form.unit_ms());
    } else {
      call.reply().integer(field ? kNoDeadline : kNoField);
    }
  }
}

void hgetdel(Call& call) {
  auto hash = call.write<Hash>(call.key());
  FieldChange::deletion(call, hash).read_and_apply(parse_field_list(call));
}

void hgetex(Call& call) {
  auto hash = call.write<Hash>(call.key());
  const FieldAccess access = parse_hgetex(call);
  if (access.deadline || access.ttl_flag) {
    return FieldChange(call, hash, access.deadline).read_and_apply(access.args);
  }
  reply_values(call, hash ? &hash.view() : nullptr, access.args);
}

bool meets_condition(const Write<Hash>& hash, const FieldAccess& access) {
  if (access.condition == FieldAccess::Condition::always) return true;
  const bool must_exist = access.condition == FieldAccess::Condition::all_exist;
  for (std::size_t i = 0; i < access.args.size(); i += 2) {
    if (find_field(hash, access.args[i]).has_value() != must_exist) return false;
  }
  return true;
}

// Fields that are set with a deadline in the past are announced, and deleted at once.
void set_expired_fields(Call& call, Write<Hash>& hash, Args args) {
  std::vector<std::string_view> effect = {"HDEL", call.key()};
  for (std::size_t i = 0; i < args.size(); i += 2) effect.push_back(args[i]);
  Hash& fields = hash.ensure();
  for (std::size_t i = 0; i < args.size(); i += 2) fields.erase(args[i]);
  hash.changed("hset", Subkeys{args, 2});
  hash.notify(EventClass::hash, "hdel", {args, 2});
  call.log_as(effect);
}

void declare_set_fields(Call& call, Write<Hash>& hash, const FieldAccess& access,
                        ChangedFields& args) {
  if (args.size() == 0) return;
  hash.changed("hset", args.names(2));
  if (access.deadline) {
    hash.notify(EventClass::hash, "hexpire", args.names(2));
    const NumberText deadline(to_unix_ms(*access.deadline));
    args.log_counted(call, {"HSETEX", call.key(), "PXAT", deadline}, 2);
  } else if (access.ttl_flag) {
    args.log_counted(call, {"HSETEX", call.key(), "KEEPTTL"}, 2);
  } else {
    args.log_counted(call, {"HSETEX", call.key()}, 2);
  }
}

void set_fields(Call& call, Write<Hash>& hash, const FieldAccess& access) {
  ChangedFields changed(access.args.size());
  Hash& fields = hash.ensure();
  if (access.deadline) hash.reserve_timer(access.args.size() / 2);
  change_then_declare(
      [&] {
        for (std::size_t i = 0; i < access.args.size(); i += 2) {
          HashField field{access.args[i], access.args[i + 1], access.deadline};
          if (const auto old = access.ttl_flag ? fields.find(field.name) : std::nullopt) {
            field.deadline = old->deadline;
          }
          fields.put(field, call.limits());
          changed.add(access.args[i]);
          changed.add(access.args[i + 1]);
          // Redis shows a field first among equals once its deadline has been set again.
          if (access.deadline) fields.set_deadline(field.name, access.deadline);
        }
      },
      [&] { declare_set_fields(call, hash, access, changed); });
}

void hsetex(Call& call) {
  const FieldAccess access = parse_hsetex(call);
  auto hash = call.write<Hash>(call.key());
  if (call.has_failed()) return;
  if (!meets_condition(hash, access)) return call.reply().integer(0);
  if (access.deadline && call.is_past(*access.deadline)) {
    set_expired_fields(call, hash, access.args);
  } else {
    set_fields(call, hash, access);
  }
  call.reply().integer(1);
}

constexpr std::array<KeySpec, 3> kUpdatedKey = {key_at(1, kRW | kUpdate)};
constexpr std::array<KeySpec, 3> kReadFields = {key_at(1, kRO | kAccess)};
constexpr std::string_view kFieldsSyntax = "key FIELDS numfields field [field ...]";

// clang-format off
constexpr Command kFieldExpiryCommands[] = {
    {.name = "hexpire", .run = hexpire<kEx>, .arity = -6, .flags = kWrite | kFast, .keys = kUpdatedKey,
     .since = "7.4.0", .syntax = "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after so many seconds."},
    {.name = "hpexpire", .run = hexpire<kPx>, .arity = -6, .flags = kWrite | kFast,
     .keys = kUpdatedKey, .since = "7.4.0",
     .syntax = "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire after so many milliseconds."},
    {.name = "hexpireat", .run = hexpire<kExAt>, .arity = -6, .flags = kWrite | kFast,
     .keys = kUpdatedKey, .since = "7.4.0",
     .syntax = "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in seconds."},
    {.name = "hpexpireat", .run = hexpire<kPxAt>, .arity = -6, .flags = kWrite | kFast,
     .keys = kUpdatedKey, .since = "7.4.0",
     .syntax = "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Makes fields expire at a Unix time in milliseconds."},
    {.name = "hpersist", .run = hpersist, .arity = -5, .flags = kWrite | kFast, .keys = kUpdatedKey,
     .since = "7.4.0", .syntax = kFieldsSyntax, .summary = "Takes away the deadlines of fields."},
    {.name = "httl", .run = httl<kEx>, .arity = -5, .flags = kReadOnly | kFast, .keys = kReadFields,
     .tips = "nondeterministic_output", .since = "7.4.0", .syntax = kFieldsSyntax,
     .summary = "Tells how many seconds fields have left."},
    {.name = "hpttl", .run = httl<kPx>, .arity = -5, .flags = kReadOnly | kFast, .keys = kReadFields,
     .tips = "nondeterministic_output", .since = "7.4.0", .syntax = kFieldsSyntax,
     .summary = "Tells how many milliseconds fields have left."},
    {.name = "hexpiretime", .run = httl<kExAt>, .arity = -5, .flags = kReadOnly | kFast, .keys = kReadFields,
     .since = "7.4.0", .syntax = kFieldsSyntax, .summary = "Tells when fields expire, in Unix seconds."},
    {.name = "hpexpiretime", .run = httl<kPxAt>, .arity = -5, .flags = kReadOnly | kFast,
     .keys = kReadFields, .since = "7.4.0", .syntax = kFieldsSyntax,
     .summary = "Tells when fields expire, in Unix milliseconds."},
    {.name = "hgetdel", .run = hgetdel, .arity = -5, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete)}, .since = "8.0.0", .syntax = kFieldsSyntax,
     .summary = "Reads fields and removes them."},
    {.name = "hgetex", .run = hgetex, .arity = -5, .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)}, .since = "8.0.0",
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | "
               "PERSIST] FIELDS numfields field [field ...]",
     .summary = "Reads fields, and sets or takes away their deadlines."},
    {.name = "hsetex", .run = hsetex, .arity = -6, .flags = kWrite | kDenyOom | kFast, .keys = kUpdatedKey,
     .since = "8.0.0",
     .syntax = "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | "
               "PXAT unix-time-milliseconds | KEEPTTL] FIELDS numfields field value [field value ...]",
     .summary = "Sets fields together with their deadline."},
};
// clang-format on

}  // namespace

void reply_values(Call& call, const Hash* hash, Args names) {
  call.reply().array(names.size());
  for (const std::string_view name : names) {
    const std::optional<HashField> field = hash != nullptr ? hash->find(name) : std::nullopt;
    field ? call.reply().bulk(field->value) : call.reply().null();
  }
}

void add_field_expiry_commands(CommandTable& table) {
  table.add(Group::hash, kFieldExpiryCommands);
}

}  // namespace inlay::detail
