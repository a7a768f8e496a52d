#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "storage/keyspace/time.hpp"
#include "storage/rdb/format.hpp"

namespace inlay::detail {

struct ByteSource;

// Takes the RDB format's primitives from untrusted input, and throws RdbError if they are not
// there. A view that it returns lasts until the next read. One thread at a time may use it.
class RdbReader {
 public:
  // The input outlives the reader.
  explicit RdbReader(const ByteSource& source);
  explicit RdbReader(std::string_view bytes) : window_(bytes), size_(bytes.size()) {}
  RdbReader(const RdbReader&) = delete;
  RdbReader& operator=(const RdbReader&) = delete;

  std::uint64_t offset() const { return window_offset_ + position_; }
  std::uint64_t remaining() const { return size_ - offset(); }
  // Of all that has been read.
  std::uint64_t checksum() const;

  std::string_view raw(std::uint64_t size) {
    if (size > window_.size() - position_) refill(size);
    position_ += size;
    return {window_.data() + position_ - size, size};
  }
  std::uint8_t byte() { return static_cast<std::uint8_t>(raw(1).front()); }
  RdbTag tag() { return static_cast<RdbTag>(byte()); }
  std::uint64_t word() { return little_endian(raw(8)); }
  UnixTime time() { return from_unix_ms(static_cast<std::int64_t>(word())); }
  std::uint64_t length() { return length_after(byte()); }
  // A number of things that take at least a byte each.
  std::uint64_t count();
  std::string_view string() {
    const std::uint8_t first = byte();
    return first < (1U << 6) ? raw(first) : string_after(first);
  }

  [[noreturn]] void damaged(std::string_view cause) const;
  // `what` is something that this server cannot hold.
  [[noreturn]] void unsupported(std::string_view what) const;

 private:
  void refill(std::uint64_t size);
  std::uint64_t length_after(std::uint8_t first);
  std::string_view string_after(std::uint8_t first);
  std::string_view integer(std::size_t width);
  std::string_view decompress();

  const ByteSource* source_ = nullptr;
  std::string buffer_;
  std::string decoded_;
  std::string_view window_;
  std::size_t position_ = 0;         // In the window.
  std::uint64_t window_offset_ = 0;  // In the input.
  std::uint64_t size_;
  std::uint64_t crc_before_window_ = 0;
};

}  // namespace inlay::detail
