#include "storage/rdb/packed.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "storage/rdb/format.hpp"
#include "storage/rdb/reader.hpp"
#include "storage/rdb/writer.hpp"

namespace inlay::detail {
namespace {

constexpr std::uint8_t kEndMark = 0xff;
constexpr std::uint64_t kUnknownCount = 0xffff;
constexpr std::size_t kListpackHeaderSize = 6;

// A listpack's integers of whole bytes are marked 0xf1 and up.
constexpr std::uint8_t kListpackLongString = 0xf0;
constexpr std::array<std::size_t, 4> kListpackIntegerWidths = {2, 3, 4, 8};

// Each element of a listpack ends with its own size, in groups of seven bits.
std::size_t trailer_size(std::uint64_t size) { return (std::bit_width(size) + 6) / 7; }

char trailer_byte(std::uint64_t size, std::size_t index, std::size_t groups) {
  return static_cast<char>(((size >> 7 * (groups - 1 - index)) & 0x7f) | (index > 0 ? 0x80 : 0));
}

}  // namespace

PackedReader::PackedReader(RdbReader& in, Packing packing)
    : in_(in), packing_(packing), rest_(in.string()) {
  const std::size_t size = rest_.size();
  if (packing == Packing::intset) {
    width_ = little_endian(take(4));
    require(width_ == 2 || width_ == 4 || width_ == 8);
    declared_count_ = little_endian(take(4));
    return;
  }
  require(little_endian(take(4)) == size);
  if (packing == Packing::ziplist) declared_last_size_ = size - 1 - little_endian(take(4));
  if (const std::uint64_t count = little_endian(take(2)); count != kUnknownCount) {
    declared_count_ = count;
  }
  require(rest_.ends_with(static_cast<char>(kEndMark)));
  rest_.remove_suffix(1);
}

bool PackedReader::done() const {
  if (!rest_.empty()) return false;
  require(declared_count_.value_or(count_) == count_ && last_size_ == declared_last_size_);
  return true;
}

PackedElement PackedReader::next() {
  ++count_;
  if (packing_ == Packing::listpack) return next_of_listpack();
  return packing_ == Packing::ziplist ? next_of_ziplist() : next_of_intset();
}

std::int64_t PackedReader::next_integer() {
  const auto integer = next().integer();
  require(integer.has_value());
  return *integer;
}

void PackedReader::require(bool condition) const {
  if (condition) return;
  in_.damaged(packing_ == Packing::listpack  ? "a malformed listpack"
              : packing_ == Packing::ziplist ? "a malformed ziplist"
                                             : "a malformed intset");
}

std::string_view PackedReader::take(std::uint64_t size) {
  require(size <= rest_.size());
  const std::string_view bytes(rest_.data(), size);
  rest_.remove_prefix(size);
  return bytes;
}

PackedElement PackedReader::take_integer(std::size_t width) {
  return PackedElement(signed_little_endian(take(width)));
}

PackedElement PackedReader::next_of_intset() {
  const std::int64_t integer = signed_little_endian(take(width_));
  require(count_ == 1 || integer > last_integer_);
  last_integer_ = integer;
  return PackedElement(integer);
}

PackedElement PackedReader::next_of_ziplist() {
  const std::size_t before = rest_.size();
  const std::uint8_t first = take_byte();
  require(first != kEndMark);
  require((first == 0xfe ? little_endian(take(4)) : first) == last_size_);
  const PackedElement element = ziplist_content();
  last_size_ = before - rest_.size();
  return element;
}

PackedElement PackedReader::ziplist_content() {
  const std::uint8_t mark = take_byte();
  if (mark < 0x40) return PackedElement(take(mark));
  if (mark < 0x80) return PackedElement(take((mark & 0x3fU) << 8 | take_byte()));
  if (mark < 0xc0) return PackedElement(take(big_endian(take(4))));
  switch (mark) {
    case 0xfe: return take_integer(1);
    case 0xc0: return take_integer(2);
    case 0xf0: return take_integer(3);
    case 0xd0: return take_integer(4);
    case 0xe0: return take_integer(8);
    default: require(mark >= 0xf1 && mark <= 0xfd); return PackedElement(std::int64_t{mark - 0xf1});
  }
}

PackedElement PackedReader::next_of_listpack() {
  const std::size_t before = rest_.size();
  const PackedElement element = listpack_content();
  const std::size_t size = before - rest_.size();
  // Older versions of Redis put an empty group in front of a size that just fills two or more.
  const bool padded = size > 127 && rest_.starts_with('\0');
  const std::string_view trailer = take(trailer_size(padded ? size + 1 : size));
  for (std::size_t i = 0; i < trailer.size(); ++i) {
    require(trailer[i] == trailer_byte(size, i, trailer.size()));
  }
  return element;
}

PackedElement PackedReader::listpack_content() {
  const std::uint8_t mark = take_byte();
  if (mark < 0x80) return PackedElement(std::int64_t{mark});
  if (mark < 0xc0) return PackedElement(take(mark & 0x3fU));
  if (mark < 0xe0) {
    const std::int64_t bits = (mark & 0x1f) << 8 | take_byte();
    return PackedElement(bits < 4096 ? bits : bits - 8192);
  }
  if (mark < kListpackLongString) return PackedElement(take((mark & 0x0fU) << 8 | take_byte()));
  if (mark == kListpackLongString) return PackedElement(take(little_endian(take(4))));
  const std::size_t index = mark - kListpackLongString - 1U;
  require(index < kListpackIntegerWidths.size());
  return take_integer(kListpackIntegerWidths[index]);
}

ListpackWriter::ListpackWriter(bool pads_like_redis_7) : pads_like_redis_7_(pads_like_redis_7) {
  constexpr std::size_t kFirstRoom = 1024;
  bytes_.prepare(kFirstRoom);
  bytes_.commit(kListpackHeaderSize);
}

void ListpackWriter::add_long(std::string_view text) {
  std::string head;
  if (text.size() < 4096) {
    append_big_endian(head, 0xe000 | text.size(), 2);
  } else {
    head.push_back(static_cast<char>(kListpackLongString));
    append_little_endian(head, text.size(), 4);
  }
  bytes_.append(head);
  bytes_.append(text);
  const std::size_t size = head.size() + text.size();
  const std::size_t groups = trailer_size(pads_like_redis_7_ && size > 127 ? size + 1 : size);
  char* const trailer = bytes_.prepare(groups);
  for (std::size_t i = 0; i < groups; ++i) trailer[i] = trailer_byte(size, i, groups);
  bytes_.commit(groups);
  ++count_;
}

void ListpackWriter::add_wide(std::int64_t integer) {
  const auto bits = static_cast<std::uint64_t>(integer);
  char* const out = bytes_.prepare(2 + sizeof bits);
  std::size_t size = 1;
  if (integer >= -4096 && integer < 4096) {
    out[0] = static_cast<char>(0xc0 | (bits >> 8 & 0x1f));
    out[size++] = static_cast<char>(bits);
  } else {
    const std::int64_t magnitude = integer < 0 ? ~integer : integer;
    std::size_t index = 0;
    while (magnitude >> (8 * kListpackIntegerWidths[index] - 1) != 0) ++index;
    out[0] = static_cast<char>(kListpackLongString + 1 + index);
    std::memcpy(out + 1, &bits, sizeof bits);
    size += kListpackIntegerWidths[index];
  }
  end_short(out, size);
}

std::string_view ListpackWriter::finish() {
  char* const end = bytes_.prepare(1);
  char* const start = end - bytes_.size();
  *end = static_cast<char>(kEndMark);
  bytes_.commit(1);
  std::string header;
  append_little_endian(header, bytes_.size(), 4);
  append_little_endian(header, std::min<std::uint64_t>(count_, kUnknownCount), 2);
  header.copy(start, header.size());
  return bytes_.view();
}

}  // namespace inlay::detail
