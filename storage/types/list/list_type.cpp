// The list's row, with its RDB form.

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/list/list.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::list, RdbTag::list_ziplist, RdbTag::list_of_ziplists,
                            RdbTag::list_of_listpacks};

// What a node of a list holds.
constexpr std::uint64_t kOneItem = 1;
constexpr std::uint64_t kPackedItems = 2;

void load(ValueReader& from) {
  RdbReader& in = from.in();
  const RdbTag tag = from.layout();
  const bool has_listpacks = tag == RdbTag::list_of_listpacks;
  const auto add = [&](std::string_view item) {
    if (auto* list = from.open<List>()) list->push(ListEnd::back, item, from.limits());
  };
  for (std::uint64_t nodes = tag == RdbTag::list_ziplist ? 1 : in.count(); nodes > 0; --nodes) {
    const std::uint64_t content = has_listpacks         ? in.length()
                                  : tag == RdbTag::list ? kOneItem
                                                        : kPackedItems;
    if (content == kOneItem) {
      add(in.string());
      continue;
    }
    if (content != kPackedItems) in.damaged("an unknown kind of list node");
    PackedReader pack(in, has_listpacks ? Packing::listpack : Packing::ziplist);
    while (!pack.done()) add(pack.next().text());
  }
}

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::list}; }

bool save(const Collection& value, ValueOutput& to) {
  const List& list = value.as<List>();
  if (to.is_start) to.out.length(list.size());
  auto item = to.is_start ? list.begin() : std::any_cast<List::Iterator>(to.state);
  for (;; --to.allowance.elements) {
    to.out.string(*item);
    if (++item == list.end()) return false;
    if (to.allowance.is_spent(to.out)) break;
  }
  to.state = item;
  return true;
}

std::uint64_t digest(const Collection& value, UnixTime /*now*/) {
  Digest result;
  for (const std::string_view item : value.as<List>()) result << item;
  return result.value();
}

std::vector<std::string> describe(const Collection& value, UnixTime /*now*/) {
  std::vector<std::string> items;
  items.reserve(value.size());
  for (const std::string_view item : value.as<List>()) items.push_back(quote_arg(item));
  return items;
}

}  // namespace

constinit const ValueType kListType = {
    .name = "list",
    .code = TypeCode{1},
    .event_class = EventClass::list,
    .rdb_tags = kTags,
    .load = load,
    .layout = layout,
    .save = save,
    .digest = digest,
    .describe = describe,
};

}  // namespace inlay::detail
