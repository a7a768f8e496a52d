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

// Cuts a list into nodes. An item of over `kNodeBytes` is a node by itself. The others are packed,
// and cut only between chunks, so that counting the nodes need not look at each item.
class NodeCursor {
 public:
  explicit NodeCursor(const List& list) { enter(list.first_chunk()); }

  bool is_done() const { return chunk_ == nullptr; }
  bool is_at_large_item() const { return chunk_->item(at_).size() > kNodeBytes; }

  std::string_view take_large_item() {
    const std::string_view item = chunk_->item(at_);
    move_to(chunk_->after(at_));
    return item;
  }

  // Calls `visit(chunk, from, to)` for each run of the node's items.
  template <class Visit>
  void take_packed_node(Allowance& allowance, Visit visit) {
    for (std::size_t bytes = 0; !is_done() && !is_at_large_item() && bytes < kNodeBytes / 2;) {
      const ListChunk::Position end = end_of_run(allowance);
      visit(*chunk_, at_, end);
      bytes += end.offset - at_.offset;
      move_to(end);
    }
  }

 private:
  ListChunk::Position end_of_run(Allowance& allowance) const {
    --allowance.elements;
    if (chunk_->item_bytes() <= kNodeBytes) return chunk_->end();
    ListChunk::Position end = at_;
    for (; !chunk_->is_end(end) && chunk_->item(end).size() <= kNodeBytes; --allowance.elements) {
      end = chunk_->after(end);
    }
    return end;
  }
  void move_to(ListChunk::Position at) {
    at_ = at;
    if (chunk_->is_end(at)) enter(chunk_->next);
  }
  void enter(const ListChunk* chunk) {
    chunk_ = chunk;
    if (chunk != nullptr) at_ = chunk->begin();
  }

  const ListChunk* chunk_ = nullptr;
  ListChunk::Position at_{};
};

[[gnu::flatten]] void write_packed_node(NodeCursor& cursor, ValueOutput& to) {
  ListpackWriter pack;
  cursor.take_packed_node(to.allowance, [&](const ListChunk& chunk, auto at, auto end) {
    // A listpack takes up to two bytes more for an item than a chunk does.
    pack.reserve(end.offset - at.offset + 2 * chunk.count() + ListpackWriter::kStride);
    std::int64_t items = 0;
    for (; at.offset != end.offset; at = chunk.after(at), ++items) {
      const std::string_view item = chunk.item(at);
      if (item.size() <= ListpackWriter::kStride &&
          end.offset - at.offset > ListpackWriter::kStride && *item.data() > '9') [[likely]] {
        pack.add_by_stride(item);
      } else {
        add_text_or_integer(pack, item);
      }
    }
    to.allowance.elements -= items;
  });
  to.out.length(kPackedItems);
  to.out.string(pack.finish());
}

// The number of nodes comes first. So the list is walked twice, in slices both times.
struct NodeWalk {
  NodeCursor cursor;
  std::size_t nodes = 0;
  bool is_counted = false;
};

bool save_nodes(const List& list, ValueOutput& to) {
  if (to.is_start) to.state = NodeWalk{.cursor = NodeCursor(list)};
  auto& [cursor, nodes, is_counted] = std::any_cast<NodeWalk&>(to.state);
  if (!is_counted) {
    if (cursor.is_at_large_item()) {
      cursor.take_large_item();
    } else {
      cursor.take_packed_node(to.allowance, [](const auto&...) {});
    }
    ++nodes;
    if (!cursor.is_done()) return true;
    to.out.length(nodes);
    cursor = NodeCursor(list);
    is_counted = true;
  }
  if (cursor.is_at_large_item()) {
    to.out.length(kOneItem);
    to.out.string(cursor.take_large_item());
  } else {
    write_packed_node(cursor, to);
  }
  return !cursor.is_done();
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
