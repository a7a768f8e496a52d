// The set's row, with its RDB form.

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/set/set.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::set, RdbTag::set_intset, RdbTag::set_listpack};

void load(ValueReader& from) {
  RdbReader& in = from.in();
  const auto add = [&](std::string_view member) {
    auto* set = from.open<Set>();
    if (set != nullptr && !set->insert(member, from.limits()))
      in.damaged("a duplicate member of a set");
  };
  if (from.layout() == RdbTag::set) {
    for (std::uint64_t left = in.count(); left > 0; --left) add(in.string());
    return;
  }
  PackedReader pack(in, from.layout() == RdbTag::set_intset ? Packing::intset : Packing::listpack);
  while (!pack.done()) add(pack.next().text());
}

// A set's listpack would need version 11, which Redis 7.0 does not read.
RdbLayout layout(const Collection& value) {
  return {value.encoding() == "intset" ? RdbTag::set_intset : RdbTag::set};
}

// The width and the count, and then the members, which a set of integers keeps in order.
std::string intset_of(const Set& set) {
  std::vector<std::int64_t> members;
  members.reserve(set.size());
  set.for_each([&](std::string_view member) { members.push_back(parse_integer(member).value()); });
  const auto width_of = [](std::int64_t member) -> std::size_t {
    return std::in_range<std::int16_t>(member) ? 2 : std::in_range<std::int32_t>(member) ? 4 : 8;
  };
  const std::size_t width = std::max(width_of(members.front()), width_of(members.back()));
  std::string bytes;
  append_little_endian(bytes, width, 4);
  append_little_endian(bytes, members.size(), 4);
  for (const std::int64_t member : members) append_little_endian(bytes, member, width);
  return bytes;
}

bool save(const Collection& value, ValueOutput& to) {
  if (to.tag == RdbTag::set_intset) {
    to.allowance.elements -= static_cast<std::int64_t>(value.size());
    to.out.string(intset_of(value.as<Set>()));
    return false;
  }
  if (to.is_start) to.out.length(value.size());
  to.position = value.as<Set>().scan(to.position, [&](std::string_view member) {
    --to.allowance.elements;
    to.out.string(member);
  });
  return to.position != 0;
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  std::uint64_t sum = 0;
  value.as<Set>().for_each([&](std::string_view member) { sum += digest_of(member); });
  return sum;
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> members;
  value.as<Set>().for_each([&](std::string_view member) { members.push_back(quote_arg(member)); });
  std::ranges::sort(members);
  return members;
}

}  // namespace

constinit const ValueType kSetType = {
    .name = "set",
    .code = TypeCode{2},
    .event_class = EventClass::set,
    .rdb_tags = kTags,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

}  // namespace inlay::detail
