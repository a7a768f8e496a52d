#include "storage/keyspace/entry.hpp"

#include <algorithm>

#include "protocol/copy_bytes.hpp"

namespace inlay::detail {

Entry* Entry::make(Heap& heap, std::string_view key, std::size_t value_size, bool timer) {
  auto* entry = new (heap.allocate(block_size(key.size(), value_size, timer))) Entry;
  entry->value_size_ = static_cast<std::uint8_t>(value_size);
  entry->has_timer_ = timer;
  char* out = reinterpret_cast<char*>(entry + 1);
  if (key.size() < kLongKey) {
    entry->key_size_ = static_cast<std::uint8_t>(key.size());
  } else {
    entry->key_size_ = kLongKey;
    store(out, static_cast<std::uint32_t>(key.size()));
    out += sizeof(std::uint32_t);
  }
  copy_bytes(out, key);
  return entry;
}

void Entry::adopt_value(Entry& other) {
  std::memcpy(value(), other.value(), value_size_);
  code_ = other.code_;
  indirect_ = other.indirect_;
  edited_ = other.edited_;
  other.forget_value();
}

Owned<> Entry::take_collection() noexcept {
  Owned<> result(load<Collection*>(value()));
  forget_value();
  return result;
}

OwnedBlock Entry::take_long_string(Heap& heap) noexcept {
  LongString* text = long_string();
  forget_value();
  return {text, LongString::Release{&heap}};
}

std::size_t Entry::memory_usage() const {
  const std::size_t own = Heap::good_size(block_size());
  if (!indirect_) return own;
  if (!is_string()) return own + collection().memory_usage();
  return own + long_string()->block_size();
}

}  // namespace inlay::detail
