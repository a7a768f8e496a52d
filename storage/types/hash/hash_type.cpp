// The hash's row, with its RDB form.

#include <algorithm>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/hash/hash.hpp"
#include "storage/types/packed_form.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::hash,
                            RdbTag::hash_zipmap,
                            RdbTag::hash_ziplist,
                            RdbTag::hash_listpack,
                            RdbTag::hash_deadlines,
                            RdbTag::hash_listpack_deadlines,
                            RdbTag::hash_valkey_deadlines};

// Redis keeps a field's deadline in 48 bits, and refuses a file with a later one. Valkey's later
// ones are brought forward to this, in the year 10889, so that Redis can load what we save.
constexpr std::uint64_t kLastFieldDeadline = (std::uint64_t{1} << 48) - 1;

UnixTime field_deadline(const RdbReader& in, std::uint64_t ms) {
  if (static_cast<std::int64_t>(ms) < 0) in.damaged("a hash field's deadline before 1970");
  return from_unix_ms(static_cast<std::int64_t>(std::min(ms, kLastFieldDeadline)));
}

void add_field(ValueReader& from, const HashField& field) {
  auto* hash = from.open<Hash>();
  if (hash != nullptr && !hash->put(field, from.limits()))
    from.in().damaged("a duplicate field of a hash");
}

void load_packed(ValueReader& from) {
  RdbReader& in = from.in();
  const bool has_deadlines = from.layout() == RdbTag::hash_listpack_deadlines;
  if (has_deadlines) in.word();  // The earliest, which the fields will tell.
  PackedReader pack(in,
                    from.layout() == RdbTag::hash_ziplist ? Packing::ziplist : Packing::listpack);
  while (!pack.done()) {
    PackedElement name = pack.next();
    PackedElement value = pack.next();
    HashField field{.name = name.text(), .value = value.text()};
    if (const std::int64_t ms = has_deadlines ? pack.next_integer() : 0) {
      field.deadline = field_deadline(in, static_cast<std::uint64_t>(ms));
    }
    add_field(from, field);
  }
}

void load(ValueReader& from) {
  RdbReader& in = from.in();
  const RdbTag tag = from.layout();
  const bool is_valkey = tag == RdbTag::hash_valkey_deadlines;
  if (tag == RdbTag::hash_zipmap) in.unsupported("a hash in Redis 2.4's zipmap layout");
  if (is_valkey && from.version() != RdbVersion::valkey_9) from.refuse_layout();
  if (tag != RdbTag::hash && tag != RdbTag::hash_deadlines && !is_valkey) return load_packed(from);

  const std::uint64_t earliest = tag == RdbTag::hash_deadlines ? in.word() : 0;
  std::string value;
  for (std::uint64_t left = in.count(); left > 0; --left) {
    HashField field;
    if (const std::uint64_t n = tag == RdbTag::hash_deadlines ? in.length() : 0) {
      field.deadline = field_deadline(in, earliest + n - 1);
    }
    field.name = from.lasting_string();
    field.value = in.string();
    if (is_valkey) {
      field.value = value = field.value;
      const std::uint64_t ms = in.word();
      if (static_cast<std::int64_t>(ms) != kRdbNone) field.deadline = field_deadline(in, ms);
    }
    add_field(from, field);
  }
}

RdbLayout layout(const Collection& value) {
  const Hash& hash = value.as<Hash>();
  if (hash.next_deadline()) return {RdbTag::hash_deadlines, RdbVersion::with_field_deadlines};
  const bool is_small = hash.encoding() != "hashtable" && hash.memory_usage() < kMostPackedMemory;
  return {is_small ? RdbTag::hash_listpack : RdbTag::hash};
}

std::optional<RdbTag> older_tag(const Collection& value, RdbVersion /*version*/) {
  return value.next_deadline() ? std::nullopt : std::optional(RdbTag::hash);
}

bool save(const Collection& value, ValueOutput& to) {
  if (to.tag == RdbTag::hash_listpack) {
    ListpackWriter pack;
    value.as<Hash>().for_each([&](const HashField& field) {
      --to.allowance.elements;
      add_text_or_integer(pack, field.name);
      add_text_or_integer(pack, field.value);
    });
    to.out.string(pack.finish());
    return false;
  }
  const Deadline earliest = value.next_deadline();
  if (to.is_start && earliest) to.out.time(*earliest);
  if (to.is_start) to.out.length(value.size());
  to.position = value.as<Hash>().scan(to.position, [&](const HashField& field) {
    --to.allowance.elements;
    if (earliest) to.out.length(field.deadline ? (*field.deadline - *earliest).count() + 1 : 0);
    to.out.string(field.name);
    to.out.string(field.value);
  });
  return to.position != 0;
}

std::uint64_t digest(const Collection& value, UnixTime now) {
  std::uint64_t sum = 0;
  value.as<Hash>().for_each([&](const HashField& field) {
    if (!has_passed(field.deadline, now)) sum += digest_of(field.name, field.value, field.deadline);
  });
  return sum;
}

std::vector<std::string> describe(const Collection& value, UnixTime now) {
  std::vector<std::string> fields;
  value.as<Hash>().for_each([&](const HashField& field) {
    fields.push_back(quote_arg(field.name) + ": " + quote_arg(field.value) +
                     time_left(field.deadline, now));
  });
  std::ranges::sort(fields);
  return fields;
}

}  // namespace

constinit const ValueType kHashType = {
    .name = "hash",
    .code = TypeCode{4},
    .event_class = EventClass::hash,
    .expiry_command = "HDEL",
    .expiry_event = "hexpired",
    .rdb_tags = kTags,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
    .older_tag = older_tag,
};

}  // namespace inlay::detail
