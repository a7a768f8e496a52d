#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "storage/keyspace/collection.hpp"
#include "storage/types/json/json_value.hpp"

namespace inlay::detail {

extern const ValueType kJsonType;

// A JSON value that owns its memory: a key's, or an argument's. Used under the command lock.
class JsonDocument final : public CollectionOf<JsonDocument, kJsonType> {
 public:
  explicit JsonDocument(Heap& heap) : CollectionOf(heap), memory_(heap) {}
  ~JsonDocument() override { root_.free(memory_); }

  // No fewer than its values.
  std::size_t size() const override { return 1 + memory_.used() / sizeof(JsonValue); }
  std::string_view encoding() const override { return "raw"; }
  std::size_t memory_usage() const override { return sizeof(JsonDocument) + memory_.used(); }
  Owned<> clone() const override {
    Owned<JsonDocument> copy = make_collection<JsonDocument>(heap());
    copy->root_ = root_.clone(copy->memory_);
    return copy;
  }
  bool free_incrementally(std::size_t elements) noexcept override {
    return root_.free_some(memory_, elements);
  }

  const JsonValue& root() const { return root_; }
  JsonValue& root() { return root_; }
  // Where every value in it comes from.
  JsonHeap& memory() { return memory_; }
  void swap(JsonDocument& other) noexcept {
    std::swap(memory_, other.memory_);
    std::swap(root_, other.root_);
  }

 private:
  JsonHeap memory_;
  JsonValue root_;
};

}  // namespace inlay::detail
