#include "storage/keyspace/collection.hpp"

namespace inlay::detail {

std::string_view type_name(ValueType type) {
  constexpr std::array<std::string_view, 6> kNames = {"string", "list", "set",
                                                      "zset",   "hash", "stream"};
  return kNames[static_cast<std::size_t>(type)];
}

void DestroyCollection::operator()(Collection* collection) const noexcept {
  Heap& heap = collection->heap();
  const std::size_t size = collection->object_size();
  collection->~Collection();
  heap.free(collection, size);
}

}  // namespace inlay::detail
