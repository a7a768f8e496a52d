// The set's row, with its RDB form.

#include <algorithm>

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

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::set}; }

bool save(const Collection& value, ValueOutput& to) {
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
