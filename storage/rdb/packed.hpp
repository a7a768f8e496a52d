#pragma once

// The three layouts in which Redis packs many elements into one string. They are only a way in and
// out of files: nothing is kept in memory like this. One thread at a time may use an object.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "protocol/byte_buffer.hpp"
#include "protocol/copy_bytes.hpp"
#include "protocol/number.hpp"

namespace inlay::detail {

class RdbReader;

enum class Packing : std::uint8_t { ziplist, listpack, intset };

// Bytes, or an integer that stands for its decimal spelling.
class PackedElement {
 public:
  explicit PackedElement(std::string_view bytes) : bytes_(bytes) {}
  explicit PackedElement(std::int64_t integer) : integer_(integer) {}

  // Lasts as long as this object and the packed string do.
  std::string_view text() { return integer_ ? digits_.emplace(*integer_).view() : bytes_; }
  std::optional<std::int64_t> integer() const {
    return integer_ ? integer_ : parse_integer(bytes_);
  }

 private:
  std::string_view bytes_;
  std::optional<std::int64_t> integer_;
  std::optional<NumberText> digits_;
};

// The elements of the reader's next string, which lasts until that reader is used again. Once
// `done` has said yes, every field of the layout has been checked. Throws RdbError.
class PackedReader {
 public:
  PackedReader(RdbReader& in, Packing packing);

  bool done() const;
  PackedElement next();
  std::int64_t next_integer();

 private:
  void require(bool condition) const;
  std::string_view take(std::uint64_t size);
  std::uint8_t take_byte() { return static_cast<std::uint8_t>(take(1).front()); }
  PackedElement take_integer(std::size_t width);
  PackedElement next_of_ziplist();
  PackedElement next_of_listpack();
  PackedElement next_of_intset();
  PackedElement ziplist_content();
  PackedElement listpack_content();

  const RdbReader& in_;
  Packing packing_;
  std::string_view rest_;
  std::optional<std::uint64_t> declared_count_;
  std::uint64_t count_ = 0;
  std::size_t last_size_ = 0;           // Ziplist: of the element before,
  std::size_t declared_last_size_ = 0;  // and of the final one, by the header.
  std::size_t width_ = 0;               // Intset: of every element,
  std::int64_t last_integer_ = 0;       // and the one before.
};

class ListpackWriter {
 public:
  // Redis 7.4 and earlier end a few sizes of string with one more byte.
  explicit ListpackWriter(bool pads_like_redis_7 = false);

  void reserve(std::size_t bytes) { bytes_.prepare(bytes); }

  [[gnu::always_inline]] void add(std::string_view text) {
    if (text.size() >= 64) return add_long(text);
    char* const out = bytes_.prepare(text.size() + 2);
    out[0] = static_cast<char>(0x80 | text.size());
    copy_bytes(out + 1, text);
    end_short(out, 1 + text.size());
  }
  // For a text of up to `kStride` bytes, at whose start that many can be read: one move copies it.
  static constexpr std::size_t kStride = 16;
  [[gnu::always_inline]] void add_by_stride(std::string_view text) {
    char* const out = bytes_.prepare(kStride + 2);
    out[0] = static_cast<char>(0x80 | text.size());
    std::memcpy(out + 1, text.data(), kStride);
    end_short(out, 1 + text.size());
  }
  [[gnu::always_inline]] void add(std::int64_t integer) {
    if (integer < 0 || integer >= 128) return add_wide(integer);
    char* const out = bytes_.prepare(2);
    out[0] = static_cast<char>(integer);
    end_short(out, 1);
  }
  // The whole listpack. Nothing may follow.
  std::string_view finish();

 private:
  [[gnu::noinline]] void add_long(std::string_view text);
  void add_wide(std::int64_t integer);
  // For an element whose trailer is one byte.
  void end_short(char* element, std::size_t size) {
    element[size] = static_cast<char>(size);
    bytes_.commit(size + 1);
    ++count_;
  }

  bool pads_like_redis_7_;
  ByteBuffer bytes_;
  std::size_t count_ = 0;
};

}  // namespace inlay::detail
