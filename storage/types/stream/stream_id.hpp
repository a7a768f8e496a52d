#pragma once

// The IDs of stream entries, and ranges of them. Plain values, usable on any thread.

#include <array>
#include <charconv>
#include <compare>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

namespace inlay::detail {

struct StreamId {
  static constexpr std::uint64_t kMaxPart = std::numeric_limits<std::uint64_t>::max();

  std::uint64_t ms = 0;
  std::uint64_t seq = 0;

  static constexpr StreamId max() { return {kMaxPart, kMaxPart}; }
  constexpr bool is_zero() const { return ms == 0 && seq == 0; }

  constexpr std::optional<StreamId> next() const {
    if (seq < kMaxPart) return StreamId{ms, seq + 1};
    if (ms < kMaxPart) return StreamId{ms + 1, 0};
    return std::nullopt;
  }
  constexpr std::optional<StreamId> previous() const {
    if (seq > 0) return StreamId{ms, seq - 1};
    if (ms > 0) return StreamId{ms - 1, kMaxPart};
    return std::nullopt;
  }

  friend constexpr auto operator<=>(const StreamId&, const StreamId&) = default;
};

// Both ends are included; by default, every ID.
struct StreamRange {
  StreamId first{};
  StreamId last = StreamId::max();
};

// "<ms>-<seq>", held without allocating.
class StreamIdText {
 public:
  explicit StreamIdText(StreamId id) {
    char* end = std::to_chars(text_.data(), text_.data() + kPartDigits, id.ms).ptr;
    *end++ = '-';
    end = std::to_chars(end, end + kPartDigits, id.seq).ptr;
    size_ = static_cast<std::uint8_t>(end - text_.data());
  }

  std::string_view view() const { return {text_.data(), size_}; }
  operator std::string_view() const { return view(); }

 private:
  static constexpr std::size_t kPartDigits = 20;

  std::array<char, 2 * kPartDigits + 2> text_;
  std::uint8_t size_;
};

}  // namespace inlay::detail
