#include "storage/rdb/writer.hpp"

#include <array>
#include <bit>
#include <utility>

#include "protocol/number.hpp"

namespace inlay::detail {
namespace {

// LZF seldom saves more than its own header on a shorter string.
constexpr std::size_t kShortestCompressed = 21;
constexpr std::size_t kLongestInteger = std::string_view("-2147483648").size();

}  // namespace

void append_little_endian(std::string& out, std::uint64_t value, std::size_t size) {
  out.append(std::bit_cast<std::array<char, 8>>(value).data(), size);
}

void append_big_endian(std::string& out, std::uint64_t value, std::size_t size) {
  append_little_endian(out, __builtin_bswap64(value << (64 - 8 * size)), size);
}

void append_rdb_length(std::string& out, std::uint64_t length) {
  if (length < (1U << 6)) return out.push_back(static_cast<char>(length));
  if (length < (1U << 14)) return append_big_endian(out, length | (1U << 14), 2);
  const bool narrow = std::in_range<std::uint32_t>(length);
  out.push_back(static_cast<char>(narrow ? RdbPrefix::length_32 : RdbPrefix::length_64));
  append_big_endian(out, length, narrow ? 4 : 8);
}

SnapshotChunk RdbWriter::take() { return std::exchange(chunk_, {}); }

void RdbWriter::string(std::string_view text) {
  if (text.size() >= kShortestCompressed) return piece(text, text.size());
  if (integer(text)) return;
  length(text.size());
  raw(text);
}

void RdbWriter::piece(std::string_view part, std::size_t whole_size) {
  chunk_.texts.push_back({.offset = size(), .size = part.size(), .whole_size = whole_size});
  raw(part);
}

bool RdbWriter::integer(std::string_view text) {
  if (text.empty() || text.size() > kLongestInteger || text.front() > '9') return false;
  const auto value = parse_integer(text);
  if (!value || !std::in_range<std::int32_t>(*value)) return false;

  const auto [prefix, width] =
      std::in_range<std::int8_t>(*value)    ? std::pair(RdbPrefix::integer_8, 1U)
      : std::in_range<std::int16_t>(*value) ? std::pair(RdbPrefix::integer_16, 2U)
                                            : std::pair(RdbPrefix::integer_32, 4U);
  chunk_.bytes.push_back(static_cast<char>(prefix));
  append_little_endian(chunk_.bytes, static_cast<std::uint64_t>(*value), width);
  return true;
}

}  // namespace inlay::detail
