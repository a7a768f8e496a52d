#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/keyspace/heap.hpp"
#include "storage/keyspace/value_type.hpp"

namespace inlay::detail {

// The settings that shape collections. Most are the sizes up to which they stay packed in one
// buffer.
struct PackLimits {
  std::int64_t hash_entries = 512;
  std::int64_t hash_value = 64;
  std::int64_t set_integer_entries = 512;
  std::int64_t set_entries = 128;
  std::int64_t set_value = 64;
  std::int64_t zset_entries = 128;
  std::int64_t zset_value = 64;
  std::int64_t list_size = -2;
  std::int64_t stream_node_entries = 100;
  std::int64_t stream_node_bytes = 4096;
  std::int64_t stream_idmp_seconds = 100;
  std::int64_t stream_idmp_size = 100;
  std::int64_t hll_sparse_bytes = 3000;
  std::int64_t array_slice_size = 4096;
};

struct DestroyCollection {
  void operator()(Collection* collection) const noexcept;
};

template <class T = Collection>
using Owned = std::unique_ptr<T, DestroyCollection>;

// What the keyspace needs from every value that is not a string. A type derives from CollectionOf,
// has a constructor from `Heap&`, and keeps all its memory on that heap. An operation that throws
// std::bad_alloc leaves it valid. Used under the command lock.
class Collection {
 public:
  explicit Collection(Heap& heap) : heap_(&heap) {}
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  virtual ~Collection() = default;

  Heap& heap() const { return *heap_; }
  template <class T>
  const T& as() const {
    return static_cast<const T&>(*this);
  }

  virtual const ValueType& type() const = 0;
  // Elements: items, members, fields or entries.
  virtual std::size_t size() const = 0;
  // As OBJECT ENCODING names the nearest of Redis's layouts.
  virtual std::string_view encoding() const = 0;
  // Bytes on the heap, this object included.
  virtual std::size_t memory_usage() const = 0;
  virtual Owned<> clone() const = 0;

  // About how many elements freeing it goes through, those that `size` leaves out included.
  virtual std::size_t free_effort() const { return size(); }
  // Frees about `elements` elements of a value that is no longer wanted, so that a huge one goes in
  // slices. True when only a cheap destructor remains. Nothing else may be called afterwards.
  virtual bool free_incrementally(std::size_t elements) noexcept = 0;

  // Calls `reseed` on each of its hash tables.
  virtual void reseed() {}

  // For elements with deadlines of their own: the earliest one, and the removal of up to `limit`
  // elements whose deadline is before `now`, which returns their names.
  virtual std::optional<UnixTime> next_deadline() const { return std::nullopt; }
  virtual std::vector<std::string> remove_expired(UnixTime /*now*/, std::size_t /*limit*/) {
    return {};
  }

  // The subclass's sizeof.
  virtual std::size_t object_size() const noexcept = 0;

 private:
  Heap* heap_;
};

// The base of the final class `T`, whose row is `Type`.
template <class T, const ValueType& Type>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `T` may derive through another base.
class CollectionOf : public Collection {
 public:
  static constexpr const ValueType& kType = Type;

  using Collection::Collection;
  const ValueType& type() const final { return Type; }
  std::size_t object_size() const noexcept final { return sizeof(T); }
};

inline void DestroyCollection::operator()(Collection* collection) const noexcept {
  Heap& heap = collection->heap();
  const std::size_t size = collection->object_size();
  collection->~Collection();
  heap.free(collection, size);
}

// Constructs a `T` from the heap that it lies on. `Owner` is the smart pointer that frees it.
template <class T, class Owner>
Owner make_on_heap(Heap& heap) {
  void* block = heap.allocate(sizeof(T));
  try {
    return Owner(new (block) T(heap));
  } catch (...) {
    heap.free(block, sizeof(T));
    throw;
  }
}

template <class T>
Owned<T> make_collection(Heap& heap) {
  return make_on_heap<T, Owned<T>>(heap);
}

}  // namespace inlay::detail
