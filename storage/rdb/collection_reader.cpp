#include "storage/rdb/collection_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "protocol/number.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/stream_reader.hpp"
#include "storage/types/hash.hpp"
#include "storage/types/list.hpp"
#include "storage/types/set.hpp"
#include "storage/types/sorted_set.hpp"
#include "storage/types/stream.hpp"

namespace inlay::detail {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Redis keeps a field's deadline in 48 bits, and refuses a file with a later one. Valkey's later
// ones are brought forward to this, in the year 10889, so that Redis can load what we save.
constexpr std::uint64_t kLastFieldDeadline = (std::uint64_t{1} << 48) - 1;

// What a node of a list holds.
constexpr std::uint64_t kOneItem = 1;
constexpr std::uint64_t kPackedItems = 2;

Packing packing_of(RdbTag layout) {
  switch (layout) {
    case RdbTag::set_intset: return Packing::intset;
    case RdbTag::list_ziplist:
    case RdbTag::list_of_ziplists:
    case RdbTag::zset_ziplist:
    case RdbTag::hash_ziplist: return Packing::ziplist;
    default: return Packing::listpack;
  }
}

}  // namespace

// Where elements go, if anywhere. It makes the collection for the first of them, and holds the
// rules that do not depend on the layout.
class CollectionReader::Target {
 public:
  Target(const RdbReader& in, Heap* heap, const PackLimits& limits)
      : in_(in), heap_(heap), limits_(limits) {}

  template <class T>
  T* open() {
    opened_ = true;
    if (heap_ != nullptr && !value_) value_ = make_collection<T>(*heap_);
    return static_cast<T*>(value_.get());
  }

  void add_item(std::string_view item) {
    if (auto* list = open<List>()) list->push(ListEnd::back, item, limits_);
  }
  void add_member(std::string_view member) {
    auto* set = open<Set>();
    if (set != nullptr && !set->insert(member, limits_)) in_.damaged("a duplicate member of a set");
  }
  void add_scored(std::string_view member, double score) {
    if (std::isnan(score)) in_.damaged("a score that is not a number");
    auto* zset = open<SortedSet>();
    if (zset != nullptr && zset->put(member, score, limits_)) {
      in_.damaged("a duplicate member of a sorted set");
    }
  }
  void add_field(const HashField& field) {
    auto* hash = open<Hash>();
    if (hash != nullptr && !hash->put(field, limits_)) in_.damaged("a duplicate field of a hash");
  }

  std::optional<Owned<>> finish() {
    if (!opened_) return std::nullopt;
    return std::move(value_);
  }

 private:
  const RdbReader& in_;
  Heap* heap_;
  const PackLimits& limits_;
  Owned<> value_;
  bool opened_ = false;
};

std::optional<Owned<>> CollectionReader::read(RdbTag layout, Heap* heap) {
  Target target(in_, heap, limits_);
  read_into(target, layout);
  return target.finish();
}

void CollectionReader::read_into(Target& target, RdbTag layout) {
  switch (layout) {
    case RdbTag::list:
    case RdbTag::list_ziplist:
    case RdbTag::list_of_ziplists:
    case RdbTag::list_of_listpacks: return read_list(target, layout);
    case RdbTag::set:
    case RdbTag::set_intset:
    case RdbTag::set_listpack: return read_set(target, layout);
    case RdbTag::zset:
    case RdbTag::zset_text_scores:
    case RdbTag::zset_ziplist:
    case RdbTag::zset_listpack: return read_sorted_set(target, layout);
    case RdbTag::hash:
    case RdbTag::hash_deadlines: return read_hash(target, layout);
    case RdbTag::hash_valkey_deadlines:
      if (version_ != RdbVersion::valkey_9) break;
      return read_hash(target, layout);
    case RdbTag::hash_ziplist:
    case RdbTag::hash_listpack:
    case RdbTag::hash_listpack_deadlines: return read_packed_hash(target, layout);
    case RdbTag::stream_1:
    case RdbTag::stream_2:
    case RdbTag::stream_3:
    case RdbTag::stream_4:
    case RdbTag::stream_5: return read_stream(in_, layout, target.open<Stream>());
    case RdbTag::module:
    case RdbTag::module_prerelease: refuse_module("a value");
    case RdbTag::array: in_.unsupported("an array");
    case RdbTag::hash_zipmap: in_.unsupported("a hash in Redis 2.4's zipmap layout");
    default: break;
  }
  in_.damaged(fmt::format("an unknown type of value ({})", static_cast<unsigned>(layout)));
}

// A module's ID is nine letters of six bits each, then ten bits of version.
void CollectionReader::refuse_module(std::string_view what) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  const std::uint64_t id = in_.length();
  std::string name;
  for (int shift = 58; shift >= 10; shift -= 6) name += kLetters[(id >> shift) & 63];
  in_.unsupported(fmt::format("{} of the module type '{}'", what, name));
}

void CollectionReader::read_list(Target& target, RdbTag layout) {
  for (std::uint64_t nodes = layout == RdbTag::list_ziplist ? 1 : in_.count(); nodes > 0; --nodes) {
    const std::uint64_t content = layout == RdbTag::list_of_listpacks ? in_.length()
                                  : layout == RdbTag::list            ? kOneItem
                                                                      : kPackedItems;
    if (content == kOneItem) {
      target.add_item(in_.string());
      continue;
    }
    if (content != kPackedItems) in_.damaged("an unknown kind of list node");
    for (PackedReader pack(in_, packing_of(layout)); !pack.done();) {
      target.add_item(pack.next().text());
    }
  }
}

void CollectionReader::read_set(Target& target, RdbTag layout) {
  if (layout == RdbTag::set) {
    for (std::uint64_t left = in_.count(); left > 0; --left) target.add_member(in_.string());
    return;
  }
  for (PackedReader pack(in_, packing_of(layout)); !pack.done();) {
    target.add_member(pack.next().text());
  }
}

void CollectionReader::read_sorted_set(Target& target, RdbTag layout) {
  if (layout == RdbTag::zset || layout == RdbTag::zset_text_scores) {
    const std::uint64_t count = in_.count();
    if (auto* zset = count > 0 ? target.open<SortedSet>() : nullptr) zset->expect(count, limits_);
    for (std::uint64_t i = 0; i < count; ++i) {
      name_ = in_.string();
      target.add_scored(
          name_, layout == RdbTag::zset ? std::bit_cast<double>(in_.word()) : read_text_score());
    }
    return;
  }
  for (PackedReader pack(in_, packing_of(layout)); !pack.done();) {
    PackedElement member = pack.next();
    target.add_scored(member.text(), parse_double(pack.next().text()).value_or(kNan));
  }
}

double CollectionReader::read_text_score() {
  switch (const std::uint8_t size = in_.byte()) {
    case 253: return kNan;
    case 254: return kInfinity;
    case 255: return -kInfinity;
    default: return parse_double(in_.raw(size)).value_or(kNan);
  }
}

void CollectionReader::read_hash(Target& target, RdbTag layout) {
  const std::uint64_t earliest = layout == RdbTag::hash_deadlines ? in_.word() : 0;
  for (std::uint64_t left = in_.count(); left > 0; --left) {
    HashField field;
    if (layout == RdbTag::hash_deadlines) {
      if (const std::uint64_t n = in_.length()) field.deadline = field_deadline(earliest + n - 1);
    }
    field.name = name_ = in_.string();
    field.value = in_.string();
    if (layout == RdbTag::hash_valkey_deadlines) {
      field.value = value_ = field.value;
      const std::uint64_t ms = in_.word();
      if (static_cast<std::int64_t>(ms) != kRdbNone) field.deadline = field_deadline(ms);
    }
    target.add_field(field);
  }
}

void CollectionReader::read_packed_hash(Target& target, RdbTag layout) {
  const bool has_deadlines = layout == RdbTag::hash_listpack_deadlines;
  if (has_deadlines) in_.word();  // The earliest, which the fields will tell.
  for (PackedReader pack(in_, packing_of(layout)); !pack.done();) {
    PackedElement name = pack.next();
    PackedElement value = pack.next();
    HashField field{.name = name.text(), .value = value.text()};
    if (const std::int64_t ms = has_deadlines ? pack.next_integer() : 0) {
      field.deadline = field_deadline(static_cast<std::uint64_t>(ms));
    }
    target.add_field(field);
  }
}

UnixTime CollectionReader::field_deadline(std::uint64_t ms) const {
  if (static_cast<std::int64_t>(ms) < 0) in_.damaged("a hash field's deadline before 1970");
  return from_unix_ms(static_cast<std::int64_t>(std::min(ms, kLastFieldDeadline)));
}

}  // namespace inlay::detail
