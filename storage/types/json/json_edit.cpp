#include "storage/types/json/json_edit.hpp"

#include <algorithm>
#include <unordered_set>

namespace inlay::detail {
namespace {

// The matches come from a document that may be changed.
JsonValue& editable(const JsonValue* value) { return *const_cast<JsonValue*>(value); }

void erase_child(JsonValue& parent, const JsonValue& child, JsonHeap& heap) noexcept {
  const std::size_t position = parent.position_of(child);
  parent.erase(heap, {&position, 1});
}

// Makes all the room that `merge_into` will need.
void reserve_for_merge(JsonValue& target, const JsonValue& patch, JsonHeap& heap) {
  if (!target.is(JsonValue::Kind::object) || !patch.is(JsonValue::Kind::object)) return;
  std::size_t added = 0;
  for (const auto& [name, value] : patch.members()) {
    JsonValue* const old = target.find(name.string());
    if (old != nullptr) reserve_for_merge(*old, value, heap);
    if (old == nullptr && !value.is(JsonValue::Kind::null)) ++added;
  }
  target.reserve(heap, added);
}

// What is left of a patch that meets no object. Its members keep their order.
JsonValue clone_without_nulls(const JsonValue& patch, JsonHeap& heap) {
  if (!patch.is(JsonValue::Kind::object)) return patch.clone(heap);
  JsonValue copy(JsonValue::Kind::object);
  copy.reserve(heap, patch.size());
  try {
    for (const auto& [name, value] : patch.members()) {
      if (value.is(JsonValue::Kind::null)) continue;
      copy.add(name.clone(heap), JsonValue());
      copy.members().back().value = clone_without_nulls(value, heap);
    }
  } catch (...) {
    copy.free(heap);
    throw;
  }
  return copy;
}

// Takes the new parts from `parts`, which is the patch without its nulls.
void merge_into(JsonValue& target, const JsonValue& patch, JsonValue& parts,
                JsonHeap& heap) noexcept {
  if (!target.is(JsonValue::Kind::object) || !patch.is(JsonValue::Kind::object))
    return std::swap(target, parts);
  std::size_t next = 0;
  for (const auto& [name, value] : patch.members()) {
    JsonValue* const old = target.find(name.string());
    if (value.is(JsonValue::Kind::null)) {
      if (old != nullptr) erase_child(target, *old, heap);
      continue;
    }
    JsonMember& part = parts.members()[next++];
    old != nullptr ? merge_into(*old, value, part.value, heap)
                   : target.add(take_json(part.name), take_json(part.value));
  }
  target.shrink(heap);
}

void merge_in_place(JsonValue& target, const JsonValue& patch, JsonHeap& heap) {
  LooseJsonValues loose(heap);
  JsonValue& parts = loose.append();
  parts = clone_without_nulls(patch, heap);
  reserve_for_merge(target, patch, heap);
  merge_into(target, patch, parts, heap);
}

// Of the values in `among`, those in `value` that lie in no other.
std::size_t count_inside(const JsonValue& value,
                         const std::unordered_set<const JsonValue*>& among) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < value.size(); ++i) {
    count += among.contains(&value.child(i)) ? 1 : count_inside(value.child(i), among);
  }
  return count;
}

}  // namespace

JsonEdit::JsonEdit(JsonDocument& document, std::span<const PathSegment> path, JsonLimits& limits,
                   Filter filter)
    : document_(document), path_(path), limits_(limits), filter_(filter) {
  select();
}

void JsonEdit::select() {
  matches_ = select_json(document_.root(), path_, limits_.work);
  targets_ = matches_;
  std::erase_if(targets_, [&](const JsonMatch& match) { return !filter_(*match.value); });
  std::ranges::sort(targets_, [](const JsonMatch& a, const JsonMatch& b) {
    return a.depth != b.depth ? a.depth > b.depth : std::greater()(a.value, b.value);
  });
  targets_.erase(std::ranges::unique(targets_, {}, &JsonMatch::value).begin(), targets_.end());
}

void JsonEdit::check_size(std::size_t more) const {
  if (more > 0 && document_.memory_usage() + more > limits_.document_bytes) {
    throw JsonError(kErrJsonTooLarge);
  }
}

void JsonEdit::check_room(const JsonValue& value, std::size_t levels) const {
  if (targets_.empty()) return;
  if (targets_.front().depth + levels + value.depth() > kMaxJsonDepth) {
    throw JsonError(kErrJsonTooDeep);
  }
  check_size(size() * (value.memory_usage() + levels * sizeof(JsonValue)));
}

void JsonEdit::replace(const Make& make) {
  JsonHeap& heap = document_.memory();
  LooseJsonValues values(heap);
  // Once the old and the new values together pass the limit, the old ones are measured too.
  std::size_t measured = 0;
  std::size_t old_bytes = 0;
  const std::size_t limit = std::max(limits_.document_bytes, document_.memory_usage());
  for (const JsonMatch& target : targets_) {
    JsonValue& value = values.append();
    value = make(*target.value, heap);
    if (document_.memory_usage() <= limit) continue;
    for (; measured < values.size(); ++measured) {
      old_bytes += targets_[measured].value->memory_usage();
    }
    if (document_.memory_usage() - limit > std::min(old_bytes, limit)) {
      throw JsonError(kErrJsonTooLarge);
    }
  }
  for (std::size_t i = 0; i < size(); ++i) std::swap(editable(targets_[i].value), values[i]);
}

void JsonEdit::set(const JsonValue& value) {
  check_room(value, 0);
  replace([&](const JsonValue& /*old*/, JsonHeap& heap) { return value.clone(heap); });
}

void JsonEdit::merge(const JsonValue& patch) {
  check_room(patch, 0);
  if (size() == 1) return merge_in_place(editable(targets_[0].value), patch, document_.memory());
  // One target may lie in another, and then room that was made for a merge could go before it.
  replace([&](const JsonValue& old, JsonHeap& heap) {
    LooseJsonValues loose(heap);
    JsonValue& copy = loose.append();
    if (patch.is(JsonValue::Kind::object) && old.is(JsonValue::Kind::object))
      copy = old.clone(heap);
    merge_in_place(copy, patch, heap);
    return take_json(copy);
  });
}

void JsonEdit::add_member(std::string_view name, const JsonValue& value) {
  check_room(value, 1);
  JsonHeap& heap = document_.memory();
  LooseJsonValues parts(heap);
  parts.append();
  parts.append();
  parts[0] = JsonValue(heap, name);
  parts[1] = value.clone(heap);
  JsonValue& object = editable(targets_.front().value);
  object.reserve(heap, 1);
  object.add(take_json(parts[0]), take_json(parts[1]));
}

void JsonEdit::insert(std::span<const Owned<JsonDocument>> items,
                      const std::function<std::size_t(const JsonValue&)>& position) {
  JsonHeap& heap = document_.memory();
  std::size_t bytes = 0;
  for (const Owned<JsonDocument>& item : items) {
    check_room(item->root(), 1);
    bytes += sizeof(JsonValue) + item->memory().used();
  }
  check_size(size() * bytes);

  LooseJsonValues copies(heap);
  for (const JsonMatch& target : targets_) {
    position(*target.value);
    for (const Owned<JsonDocument>& item : items) {
      JsonValue& copy = copies.append();
      copy = item->root().clone(heap);
    }
    editable(target.value).reserve(heap, items.size());
  }
  // Making room in one target has moved those that are its items.
  if (!targets_.empty() && targets_.front().depth != targets_.back().depth) select();
  for (std::size_t i = 0; i < size(); ++i) {
    JsonValue& array = editable(targets_[i].value);
    array.insert(position(array), copies.from(i * items.size()).first(items.size()));
  }
}

void JsonEdit::erase_items(const std::function<Range(const JsonValue&)>& range) noexcept {
  for (const JsonMatch& target : targets_) {
    JsonValue& array = editable(target.value);
    const Range gone = range(array);
    array.erase_items(document_.memory(), gone.first, gone.last);
    array.shrink(document_.memory());
  }
}

void JsonEdit::keep_items(const std::function<Range(const JsonValue&)>& range) noexcept {
  for (const JsonMatch& target : targets_) {
    JsonValue& array = editable(target.value);
    const Range kept = range(array);
    array.erase_items(document_.memory(), kept.last, array.size());
    array.erase_items(document_.memory(), 0, kept.first);
    array.shrink(document_.memory());
  }
}

std::size_t JsonEdit::count_outermost() const {
  std::size_t outermost = size();
  if (size() > 1 && targets_.front().depth != targets_.back().depth) {
    std::unordered_set<const JsonValue*> all;
    for (const JsonMatch& target : targets_) all.insert(target.value);
    for (const JsonMatch& target : targets_) outermost -= count_inside(*target.value, all);
  }
  return outermost;
}

void JsonEdit::erase() {
  std::vector<std::size_t> positions;
  positions.reserve(size());
  for (std::size_t i = 0; i < size();) {
    JsonValue& parent = editable(targets_[i].parent);
    for (positions.clear(); i < size() && targets_[i].parent == &parent; ++i) {
      positions.push_back(parent.position_of(*targets_[i].value));
    }
    parent.erase(document_.memory(), positions);
    parent.shrink(document_.memory());
  }
}

}  // namespace inlay::detail
