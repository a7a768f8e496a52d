#include "storage/types/json/json_value.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <new>

namespace inlay::detail {
namespace {

// An object with room for no more members than this is searched from its start.
constexpr std::size_t kMostUnindexed = 16;
constexpr std::size_t kMostChildren = std::size_t{1} << 31;

// The index is open addressing with linear probing, at most two thirds full. A slot holds a
// member's position plus one, or zero.
std::size_t index_slots(std::size_t capacity) {
  return capacity > kMostUnindexed ? std::bit_ceil(capacity + capacity / 2) : 0;
}

}  // namespace

void* JsonHeap::allocate(std::size_t size) {
  void* block = heap_->allocate(size);
  used_ += Heap::good_size(size);
  return block;
}

void* JsonHeap::reallocate(void* block, std::size_t old_size, std::size_t new_size) {
  void* moved = heap_->reallocate(block, old_size, new_size);
  used_ += Heap::good_size(new_size) - Heap::good_size(old_size);
  return moved;
}

void JsonHeap::free(void* block, std::size_t size) noexcept {
  heap_->free(block, size);
  used_ -= Heap::good_size(size);
}

// The children follow it, and then an object's index.
struct JsonValue::Block {
  std::uint32_t capacity;
  std::uint32_t hash_seed;
};

JsonValue::JsonValue(std::uint64_t value)
    : JsonValue(std::in_range<std::int64_t>(value) ? Kind::integer : Kind::large_integer) {
  wide_.integer = static_cast<std::int64_t>(value);
}

JsonValue::JsonValue(JsonHeap& heap, std::string_view head, std::string_view tail)
    : JsonValue(Kind::string) {
  const std::size_t size = head.size() + tail.size();
  if (!std::in_range<std::uint32_t>(size)) throw std::bad_alloc();
  char* text = nullptr;
  if (size <= kLongestInline) {
    inline_ = {.kind = Kind::string, .inline_size = static_cast<std::uint8_t>(size)};
    text = inline_.text;
  } else {
    text = wide_.text = static_cast<char*>(heap.allocate(size));
    wide_.size = static_cast<std::uint32_t>(size);
  }
  std::ranges::copy(tail, std::ranges::copy(head, text).out);
}

double JsonValue::real() const {
  if (is(Kind::real)) return wide_.real;
  return is(Kind::integer) ? static_cast<double>(integer()) : static_cast<double>(large_integer());
}

std::string_view JsonValue::string() const {
  if (wide_.inline_size == kNotInline) return {wide_.text, wide_.size};
  return {inline_.text, inline_.inline_size};
}

std::span<JsonValue> JsonValue::items() const {
  if (wide_.block == nullptr) return {};
  return {reinterpret_cast<JsonValue*>(wide_.block + 1), wide_.size};
}

std::span<JsonMember> JsonValue::members() const {
  if (wide_.block == nullptr) return {};
  return {reinterpret_cast<JsonMember*>(wide_.block + 1), wide_.size};
}

JsonValue& JsonValue::child(std::size_t position) const {
  return is(Kind::array) ? items()[position] : members()[position].value;
}

std::size_t JsonValue::position_of(const JsonValue& child) const {
  const auto offset = static_cast<std::size_t>(reinterpret_cast<const char*>(&child) -
                                               reinterpret_cast<const char*>(wide_.block + 1));
  return offset / (is(Kind::array) ? sizeof(JsonValue) : sizeof(JsonMember));
}

std::size_t JsonValue::capacity() const {
  return wide_.block != nullptr ? wide_.block->capacity : 0;
}

std::size_t JsonValue::block_size(std::size_t capacity) const {
  if (is(Kind::array)) return sizeof(Block) + capacity * sizeof(JsonValue);
  return sizeof(Block) + capacity * sizeof(JsonMember) +
         index_slots(capacity) * sizeof(std::uint32_t);
}

std::span<std::uint32_t> JsonValue::index() const {
  if (capacity() <= kMostUnindexed) return {};
  return {reinterpret_cast<std::uint32_t*>(members().data() + capacity()), index_slots(capacity())};
}

std::size_t JsonValue::home_slot(std::string_view name) const {
  return XXH3_64bits_withSeed(name.data(), name.size(), wide_.block->hash_seed) &
         (index_slots(capacity()) - 1);
}

// The slot of the member with that name, or the empty one that it would get.
std::size_t JsonValue::find_slot(std::string_view name) const {
  const std::span<const std::uint32_t> slots = index();
  std::size_t slot = home_slot(name);
  while (slots[slot] != 0 && members()[slots[slot] - 1].name.string() != name) {
    slot = (slot + 1) & (slots.size() - 1);
  }
  return slot;
}

JsonValue* JsonValue::find(std::string_view name) const {
  if (!is(Kind::object)) return nullptr;
  if (const std::span<const std::uint32_t> slots = index(); !slots.empty()) {
    const std::uint32_t entry = slots[find_slot(name)];
    return entry != 0 ? &members()[entry - 1].value : nullptr;
  }
  for (JsonMember& member : members()) {
    if (member.name.string() == name) return &member.value;
  }
  return nullptr;
}

std::size_t JsonValue::depth() const {
  std::size_t deepest = 0;
  for (std::size_t i = 0; i < size(); ++i) deepest = std::max(deepest, child(i).depth());
  return is_container() ? deepest + 1 : 0;
}

std::size_t JsonValue::memory_usage() const {
  if (is(Kind::string)) return string().size() > kLongestInline ? Heap::good_size(wide_.size) : 0;
  if (!is_container() || wide_.block == nullptr) return 0;
  std::size_t bytes = Heap::good_size(block_size(capacity()));
  for (std::size_t i = 0; i < size(); ++i) {
    bytes += child(i).memory_usage() + (is(Kind::object) ? members()[i].name.memory_usage() : 0);
  }
  return bytes;
}

JsonValue JsonValue::clone(JsonHeap& heap) const {
  if (is(Kind::string)) return {heap, string()};
  if (!is_container()) return *this;
  JsonValue copy(kind());
  copy.reserve(heap, size());
  try {
    for (std::size_t i = 0; i < size(); ++i) {
      JsonValue null;
      is(Kind::array) ? copy.insert(i, {&null, 1}) : copy.add(members()[i].name.clone(heap), null);
      copy.child(i) = child(i).clone(heap);
    }
  } catch (...) {
    copy.free(heap);
    throw;
  }
  return copy;
}

void JsonValue::set_capacity(JsonHeap& heap, std::size_t capacity) {
  if (capacity > kMostChildren) throw std::bad_alloc();
  void* const block =
      wide_.block == nullptr
          ? heap.allocate(block_size(capacity))
          : heap.reallocate(wide_.block, block_size(this->capacity()), block_size(capacity));
  wide_.block = new (block) Block{.capacity = static_cast<std::uint32_t>(capacity),
                                  .hash_seed = static_cast<std::uint32_t>(heap.hash_seed())};
  if (is(Kind::array) || index().empty()) return;
  std::ranges::fill(index(), 0);
  for (std::uint32_t i = 0; i < size(); ++i) index()[find_slot(members()[i].name.string())] = i + 1;
}

void JsonValue::reserve(JsonHeap& heap, std::size_t more) {
  if (size() + more > capacity()) set_capacity(heap, size() + std::max(more, size() / 2));
}

void JsonValue::shrink(JsonHeap& heap) noexcept {
  if (size() >= capacity() / 4) return;
  try {
    set_capacity(heap, 2 * size());
  } catch (const std::bad_alloc&) {
    // It keeps the room.
  }
}

void JsonValue::insert(std::size_t position, std::span<JsonValue> items) noexcept {
  wide_.size += static_cast<std::uint32_t>(items.size());
  const std::span<JsonValue> rest = this->items().subspan(position);
  std::ranges::copy_backward(rest.first(rest.size() - items.size()), rest.end());
  std::ranges::transform(items, rest.begin(), take_json);
}

void JsonValue::add(JsonValue name, JsonValue value) noexcept {
  ++wide_.size;
  members().back() = {.name = name, .value = value};
  if (!index().empty()) index()[find_slot(name.string())] = wide_.size;
}

void JsonValue::erase_items(JsonHeap& heap, std::size_t first, std::size_t last) noexcept {
  if (first == last) return;
  for (JsonValue& item : items().subspan(first, last - first)) item.free(heap);
  std::ranges::copy(items().subspan(last), items().subspan(first).begin());
  wide_.size -= static_cast<std::uint32_t>(last - first);
}

void JsonValue::erase_member(JsonHeap& heap, std::size_t position) noexcept {
  JsonMember& member = members()[position];
  if (const std::span<std::uint32_t> slots = index(); !slots.empty()) {
    const std::size_t mask = slots.size() - 1;
    std::size_t gap = find_slot(member.name.string());
    slots[find_slot(members().back().name.string())] = static_cast<std::uint32_t>(position + 1);
    std::swap(member, members().back());
    // An entry that probed past the gap moves into it.
    for (std::size_t slot = (gap + 1) & mask; slots[slot] != 0; slot = (slot + 1) & mask) {
      const std::size_t home = home_slot(members()[slots[slot] - 1].name.string());
      if (((slot - home) & mask) < ((slot - gap) & mask)) continue;
      slots[gap] = slots[slot];
      gap = slot;
    }
    slots[gap] = 0;
  } else {
    std::swap(member, members().back());
  }
  members().back().name.free(heap);
  members().back().value.free(heap);
  --wide_.size;
}

void JsonValue::erase(JsonHeap& heap, std::span<const std::size_t> positions) noexcept {
  if (is(Kind::object)) {
    for (const std::size_t position : positions) erase_member(heap, position);
    return;
  }
  std::size_t kept = positions.back();
  for (std::size_t i = kept; i < size(); ++i) {
    if (!positions.empty() && i == positions.back()) {
      items()[i].free(heap);
      positions = positions.first(positions.size() - 1);
    } else {
      items()[kept++] = items()[i];
    }
  }
  wide_.size = static_cast<std::uint32_t>(kept);
}

void JsonValue::free(JsonHeap& heap) noexcept {
  std::size_t unlimited = std::numeric_limits<std::size_t>::max();
  free_some(heap, unlimited);
}

bool JsonValue::free_some(JsonHeap& heap, std::size_t& allowance) noexcept {
  for (; size() > 0; --wide_.size) {
    if (allowance == 0 || !child(size() - 1).free_some(heap, allowance)) return false;
    if (is(Kind::object)) members().back().name.free(heap);
  }
  if (is(Kind::string) && string().size() > kLongestInline) heap.free(wide_.text, wide_.size);
  if (is_container() && wide_.block != nullptr) heap.free(wide_.block, block_size(capacity()));
  *this = JsonValue();
  allowance -= allowance > 0 ? 1 : 0;
  return true;
}

std::partial_ordering compare_json_numbers(const JsonValue& a, const JsonValue& b) {
  const auto as = []<class Number>(Number /*type*/, const JsonValue& number) {
    if (number.is(JsonValue::Kind::real)) return static_cast<Number>(number.real());
    if (number.is(JsonValue::Kind::integer)) return static_cast<Number>(number.integer());
    return static_cast<Number>(number.large_integer());
  };
  const std::partial_ordering rough = as(0.0, a) <=> as(0.0, b);
  if (std::is_neq(rough) || (a.is(JsonValue::Kind::real) && b.is(JsonValue::Kind::real)))
    return rough;
  // One is an integer that rounds to the other, so both are whole and fit.
  return as(__int128_t{}, a) <=> as(__int128_t{}, b);
}

namespace {

// These two are apart from `json_equal` to keep its frames small, since it recurses.

bool equal_but_for_children(const JsonValue& a, const JsonValue& b, JsonNumbers numbers,
                            std::size_t& steps) {
  using Kind = JsonValue::Kind;
  ++steps;
  if (a.is_number() && b.is_number()) {
    return (numbers == JsonNumbers::by_value || a.kind() == b.kind()) &&
           std::is_eq(compare_json_numbers(a, b));
  }
  if (a.kind() != b.kind() || a.size() != b.size()) return false;
  if (a.is(Kind::boolean)) return a.boolean() == b.boolean();
  if (a.is(Kind::string)) {
    steps += std::min(a.string().size(), b.string().size()) / kJsonBytesPerStep;
    return a.string() == b.string();
  }
  return true;
}

const JsonValue* counterpart(const JsonValue& a, std::size_t child, const JsonValue& b) {
  return a.is(JsonValue::Kind::array) ? &b.child(child) : b.find(a.members()[child].name.string());
}

}  // namespace

bool json_equal(const JsonValue& a, const JsonValue& b, JsonNumbers numbers, std::size_t& steps) {
  if (!equal_but_for_children(a, b, numbers, steps)) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const JsonValue* other = counterpart(a, i, b);
    if (other == nullptr || !json_equal(a.child(i), *other, numbers, steps)) return false;
  }
  return true;
}

}  // namespace inlay::detail
