// The list's row, with its RDB form.

#include "storage/keyspace/inspection.hpp"
#include "storage/rdb/packed.hpp"
#include "storage/rdb/value_reader.hpp"
#include "storage/rdb/value_writer.hpp"
#include "storage/types/list/list.hpp"
#include "storage/types/packed_form.hpp"

namespace inlay::detail {
namespace {

constexpr RdbTag kTags[] = {RdbTag::list, RdbTag::list_ziplist, RdbTag::list_of_ziplists,
                            RdbTag::list_of_listpacks};

// What a node of a list holds.
constexpr std::uint64_t kOneItem = 1;
constexpr std::uint64_t kPackedItems = 2;
constexpr std::size_t kNodeBytes = 8192;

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

RdbLayout layout(const Collection& /*value*/) { return {RdbTag::list_of_listpacks}; }

std::optional<RdbTag> older_tag(const Collection& /*value*/, RdbVersion /*version*/) {
  return RdbTag::list;
}

// Visits the items of the node that starts at `item`, and returns where the next one starts. A
// node is as large as Redis makes one by default, or is one item that is larger.
template <class Visit>
List::Iterator visit_node(List::Iterator item, Visit visit) {
  // About what a listpack adds to an item.
  constexpr std::size_t kItemOverhead = 3;
  std::size_t bytes = 0;
  do {
    bytes += (*item).size() + kItemOverhead;
    visit(*item);
  } while (++item != List::Iterator() && bytes + (*item).size() + kItemOverhead <= kNodeBytes);
  return item;
}

// The number of nodes comes first. So a list of several is walked twice, in slices both times.
struct NodeWalk {
  List::Iterator next;
  std::size_t nodes = 0;
  bool is_counted = false;
};

bool save_nodes(const List& list, ValueOutput& to) {
  if (to.is_start) to.state = NodeWalk{.next = list.begin()};
  auto& walk = std::any_cast<NodeWalk&>(to.state);
  if (!walk.is_counted) {
    walk.next = visit_node(walk.next, [&](std::string_view) { --to.allowance.elements; });
    ++walk.nodes;
    if (walk.next != list.end()) return true;
    to.out.length(walk.nodes);
    walk = {.next = list.begin(), .is_counted = true};
  }
  if (const std::string_view first = *walk.next; first.size() > kNodeBytes) {
    to.out.length(kOneItem);
    to.out.string(first);
    return ++walk.next != list.end();
  }
  ListpackWriter pack;
  walk.next = visit_node(walk.next, [&](std::string_view item) {
    --to.allowance.elements;
    add_text_or_integer(pack, item);
  });
  to.out.length(kPackedItems);
  to.out.string(pack.finish());
  return walk.next != list.end();
}

bool save(const Collection& value, ValueOutput& to) {
  const List& list = value.as<List>();
  if (to.tag == RdbTag::list_of_listpacks) return save_nodes(list, to);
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
    .older_tag = older_tag,
};

}  // namespace inlay::detail
