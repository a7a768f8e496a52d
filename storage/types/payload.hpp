#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <string_view>
#include <utility>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/hash_table.hpp"
#include "storage/types/varint.hpp"

namespace inlay::detail {

// The contents of a set or a hash, behind one pointer: either a short run of packed records, or the
// owner's table object. It keeps no heap pointer, so its owner must call `release`. A failed
// allocation changes nothing. Used under the command lock.
class Payload {
 public:
  enum class Layout : std::uint8_t { none, integers, strings, timed_strings, table };

  static constexpr std::size_t kMaxBytes = 65520;
  static constexpr std::size_t kHeaderSize = 8;  // Before `data`.

  Payload() = default;
  Payload(const Payload&) = delete;
  Payload& operator=(const Payload&) = delete;
  ~Payload() = default;

  // Starts an empty run, with room for `bytes`, in a payload whose layout is `none`.
  void start(Heap& heap, Layout layout, std::size_t bytes, std::uint8_t width = 0);
  template <class Table>
  void start_table(Heap& heap) {
    start(heap, Layout::table, sizeof(Table));
    new (data()) Table(heap);
  }
  // Starts as a copy of another's run.
  void start_copy(Heap& heap, const Payload& other);
  // The owner destroys a table first.
  void release(Heap& heap) noexcept;
  void swap(Payload& other) noexcept { std::swap(header_, other.header_); }

  Layout layout() const { return header_ != nullptr ? header_->layout : Layout::none; }
  bool is_table() const { return layout() == Layout::table; }
  std::size_t count() const { return header_ != nullptr ? header_->count : 0; }
  std::size_t bytes() const { return header_ != nullptr ? header_->bytes : 0; }
  std::size_t memory_usage() const { return header_ != nullptr ? header_->allocated : 0; }
  // The size of a record, where all have the same.
  std::size_t width() const { return header_->width; }
  char* data() const { return header_ != nullptr ? reinterpret_cast<char*>(header_ + 1) : nullptr; }
  template <class Table>
  Table& table() const {
    return *std::launder(reinterpret_cast<Table*>(header_ + 1));
  }

  // Each of these may move the run, which must stay within kMaxBytes. The caller fills the gap that
  // is returned. Only growth can throw.
  char* resize(Heap& heap, std::size_t offset, std::size_t old_bytes, std::size_t new_bytes);
  char* insert(Heap& heap, std::size_t offset, std::size_t record_bytes);
  char* append(Heap& heap, std::size_t record_bytes) { return insert(heap, bytes(), record_bytes); }
  void erase(Heap& heap, std::size_t offset, std::size_t run_bytes, std::size_t records) noexcept;

 private:
  struct Header {
    Layout layout;
    std::uint8_t width;
    std::uint16_t count;
    std::uint16_t bytes;
    std::uint16_t allocated;
  };
  static_assert(sizeof(Header) == kHeaderSize);

  static std::size_t block_size(std::size_t bytes);
  void reallocate(Heap& heap, std::size_t bytes);

  Header* header_ = nullptr;
};

// What a set and a hash share: the elements are packed until `T` converts them, for good, to a
// `Table`, which must `put` whatever `T::for_each` visits.
template <class T, class Table, const ValueType& Type>
// NOLINTNEXTLINE(bugprone-crtp-constructor-accessibility): `T` inherits the constructors.
class PackedOrTable : public CollectionOf<T, Type> {
 public:
  using CollectionOf<T, Type>::CollectionOf;
  ~PackedOrTable() override {
    if (payload_.is_table()) table().~Table();
    payload_.release(this->heap());
  }

  std::size_t size() const final { return payload_.is_table() ? table().size() : payload_.count(); }
  std::size_t memory_usage() const final {
    return sizeof(T) + payload_.memory_usage() + (payload_.is_table() ? table().memory_usage() : 0);
  }
  Owned<> clone() const final {
    Owned<T> copy = make_collection<T>(this->heap());
    payload_.is_table() ? copy_into_table(*copy)
                        : copy->payload_.start_copy(this->heap(), payload_);
    return copy;
  }
  bool free_incrementally(std::size_t elements) noexcept final {
    return !payload_.is_table() || table().drain(elements);
  }
  void reseed() final {
    if (payload_.is_table()) table().reseed();
  }
  // For prefetching. Null while packed.
  const BucketArray* element_table() const {
    return payload_.is_table() ? &table().buckets() : nullptr;
  }

 protected:
  using Layout = Payload::Layout;

  Table& table() const { return payload_.table<Table>(); }
  void convert_to_table() {
    T large(this->heap());
    copy_into_table(large);
    payload_.swap(large.payload_);
  }

  Payload payload_;

 private:
  void copy_into_table(PackedOrTable& empty) const {
    empty.payload_.template start_table<Table>(this->heap());
    Table& target = empty.table();
    target.reserve(size());
    this->template as<T>().for_each([&](const auto& element) { target.put(element); });
  }
};

// Names in one collection tend to share a prefix, so the last byte rejects most without a call.
inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a.back() == b.back() && a == b));
}

}  // namespace inlay::detail
