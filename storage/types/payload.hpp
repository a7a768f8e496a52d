#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>
#include <utility>

#include "storage/keyspace/heap.hpp"

namespace inlay::detail {

// The contents of a set or a hash, behind one pointer: either a short run of packed records, or the
// owner's table object. It keeps no heap pointer, so its owner must call `release`. A failed
// allocation changes nothing. Used under the command lock.
class Payload {
 public:
  enum class Layout : std::uint8_t { none, integers, strings, timed_strings, table };

  static constexpr std::size_t kMaxBytes = 65520;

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

  static std::size_t block_size(std::size_t bytes);
  void reallocate(Heap& heap, std::size_t bytes);

  Header* header_ = nullptr;
};

// A packed string is its length, seven bits to a byte, and then its bytes.

constexpr std::size_t packed_size(std::string_view text) {
  std::size_t size = text.size() + 1;
  for (std::size_t rest = text.size() >> 7; rest != 0; rest >>= 7) ++size;
  return size;
}

// Returns the end of what it wrote.
inline char* write_packed(char* out, std::string_view text) {
  std::size_t rest = text.size();
  for (; rest >= 0x80; rest >>= 7) *out++ = static_cast<char>(rest | 0x80);
  *out++ = static_cast<char>(rest);
  if (!text.empty()) std::memcpy(out, text.data(), text.size());
  return out + text.size();
}

// The next record starts where the result ends.
inline std::string_view read_packed(const char* in) {
  std::size_t size = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<unsigned char>(*in++);
    size |= std::size_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return {in, size};
  }
}

inline const char* end_of(std::string_view text) { return text.data() + text.size(); }

// Names in one collection tend to share a prefix, so the last byte rejects most without a call.
inline bool same_name(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || (a.back() == b.back() && a == b));
}

}  // namespace inlay::detail
