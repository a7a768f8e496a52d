#include "storage/rdb/reader.hpp"

#include <fmt/format.h>
#include <lzf.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "protocol/number.hpp"
#include "storage/rdb/crc64.hpp"
#include "storage/rdb/error.hpp"
#include "storage/rdb/loader.hpp"

namespace inlay::detail {
namespace {

// Small enough to stay in the cache from the read to the checksum.
constexpr std::uint64_t kReadSize = 128 * 1024;
// LZF's densest code turns three bytes into 264.
constexpr std::uint64_t kGreatestExpansion = 88;

constexpr std::string_view kEndsEarly = "the data ends early";

}  // namespace

RdbReader::RdbReader(const ByteSource& source) : source_(&source), size_(source.size) {}

std::uint64_t RdbReader::checksum() const {
  return crc64(crc_before_window_, window_.substr(0, position_));
}

void RdbReader::damaged(std::string_view cause) const {
  throw RdbError(RdbError::Kind::damaged, offset(), std::string(cause));
}

void RdbReader::unsupported(std::string_view what) const {
  throw RdbError(RdbError::Kind::unsupported, offset(), fmt::format("cannot hold {}", what));
}

// Moves the window so that it starts at the current offset and has at least `size` bytes.
void RdbReader::refill(std::uint64_t size) {
  if (size > remaining()) damaged(kEndsEarly);
  crc_before_window_ = checksum();
  std::size_t filled = window_.size() - position_;
  std::memmove(buffer_.data(), buffer_.data() + position_, filled);
  window_offset_ += std::exchange(position_, 0);
  buffer_.resize(std::max(size, std::min(kReadSize, remaining())));
  while (filled < size) {
    const std::size_t got = source_->read({buffer_.data() + filled, buffer_.size() - filled});
    if (got == 0) damaged(kEndsEarly);
    filled += got;
  }
  window_ = {buffer_.data(), filled};
}

std::uint64_t RdbReader::length_after(std::uint8_t first) {
  if (first < (1U << 6)) return first;
  if (first < (1U << 7)) return (first & 0x3fU) << 8 | byte();
  if (RdbPrefix{first} == RdbPrefix::length_32) return big_endian(raw(4));
  if (RdbPrefix{first} == RdbPrefix::length_64) return big_endian(raw(8));
  damaged("a malformed length");
}

std::uint64_t RdbReader::count() {
  const std::uint64_t count = length();
  if (count > remaining()) damaged(kEndsEarly);
  return count;
}

std::string_view RdbReader::string_after(std::uint8_t first) {
  switch (RdbPrefix{first}) {
    case RdbPrefix::integer_8: return integer(1);
    case RdbPrefix::integer_16: return integer(2);
    case RdbPrefix::integer_32: return integer(4);
    case RdbPrefix::compressed: return decompress();
    default: return raw(length_after(first));
  }
}

std::string_view RdbReader::integer(std::size_t width) {
  decoded_ = NumberText(signed_little_endian(raw(width))).view();
  return decoded_;
}

std::string_view RdbReader::decompress() {
  const std::uint64_t compressed_size = length();
  const std::uint64_t size = length();
  const std::string_view compressed = raw(compressed_size);
  if (size > 0 && size <= compressed_size * kGreatestExpansion &&
      std::in_range<unsigned>(std::max(size, compressed_size))) {
    decoded_.resize(size);
    if (lzf_decompress(compressed.data(), static_cast<unsigned>(compressed_size), decoded_.data(),
                       static_cast<unsigned>(size)) == size) {
      return decoded_;
    }
  }
  damaged("a malformed compressed string");
}

}  // namespace inlay::detail
