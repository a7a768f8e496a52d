#include "storage/types/sorted_set/packed_scores.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <new>

#include "protocol/copy_bytes.hpp"

namespace inlay::detail {
namespace {

// An entry is a 16-bit header (the member's length, then four bits for the score's), the member,
// and the score's bytes from the most significant down to the last that is not zero: a whole
// number below 8,192 takes at most three.
class PackedEntry {
 public:
  explicit PackedEntry(const char* start) : start_(start) {
    std::memcpy(&header_, start, sizeof header_);
  }

  static std::size_t size_of(ScoredMember value) {
    return sizeof(Header) + value.member.size() + width_of(value.score);
  }

  static void write(char* out, ScoredMember value) {
    const unsigned width = width_of(value.score);
    const auto header = static_cast<Header>(value.member.size() << 4 | width);
    std::memcpy(out, &header, sizeof header);
    out = copy_bytes(out + sizeof header, value.member);
    const auto bits = std::bit_cast<std::uint64_t>(value.score);
    for (unsigned i = 0; i < width; ++i) out[i] = static_cast<char>(bits >> (56 - 8 * i));
  }

  std::size_t size() const { return sizeof header_ + member_size() + score_width(); }
  std::string_view member() const { return {start_ + sizeof header_, member_size()}; }

  double score() const {
    const char* bytes = start_ + sizeof header_ + member_size();
    std::uint64_t bits = 0;
    // The word that ends with the score, unless that starts before the entry.
    if (score_width() > 0 && size() >= sizeof bits) {
      std::memcpy(&bits, start_ + size() - sizeof bits, sizeof bits);
      return std::bit_cast<double>(__builtin_bswap64(bits) << (64 - 8 * score_width()));
    }
    for (unsigned i = 0; i < score_width(); ++i) {
      bits |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << (56 - 8 * i);
    }
    return std::bit_cast<double>(bits);
  }

  ScoredMember value() const { return {score(), member()}; }

 private:
  using Header = std::uint16_t;

  static unsigned width_of(double score) {
    return 8 - std::countr_zero(std::bit_cast<std::uint64_t>(score)) / 8;
  }
  std::size_t member_size() const { return header_ >> 4; }
  unsigned score_width() const { return header_ & 0xf; }

  const char* start_;
  Header header_ = 0;
};

}  // namespace

template <class Skips>
PackedScores::Place PackedScores::skip_while(Skips skips) const {
  Place place{0, 0};
  for (; place.rank < size_; ++place.rank) {
    const PackedEntry entry(data_ + place.offset);
    if (!skips(entry)) break;
    place.offset += entry.size();
  }
  return place;
}

std::size_t PackedScores::skip(std::size_t offset, std::size_t entries) const {
  for (; entries > 0; --entries) offset += PackedEntry(data_ + offset).size();
  return offset;
}

std::optional<PackedScores::Found> PackedScores::find(std::string_view member) const {
  const Place place = skip_while([=](PackedEntry entry) { return entry.member() != member; });
  if (place.rank == size_) return std::nullopt;
  return Found{place.rank, PackedEntry(data_ + place.offset).score()};
}

std::size_t PackedScores::rank_of_score(double score, Ties ties) const {
  return skip_while([=](PackedEntry entry) { return precedes(entry.score(), score, ties); }).rank;
}

std::size_t PackedScores::rank_of_member(std::string_view member, Ties ties) const {
  return skip_while([=](PackedEntry entry) { return precedes(entry.member(), member, ties); }).rank;
}

PackedScores::Place PackedScores::read(std::size_t first, std::span<ScoredMember> out,
                                       Place known) const {
  std::size_t offset =
      known.rank <= first ? skip(known.offset, first - known.rank) : skip(0, first);
  for (ScoredMember& value : out) {
    const PackedEntry entry(data_ + offset);
    value = entry.value();
    offset += entry.size();
  }
  return {first + out.size(), offset};
}

void PackedScores::insert(Heap& heap, ScoredMember value) {
  if (value.score == 0) value.score = 0;  // Redis's small sets have no negative zero.
  const std::size_t bytes = PackedEntry::size_of(value);
  if (used_ + bytes > capacity_) set_capacity(heap, used_ + bytes);
  const Place place = skip_while([=](PackedEntry entry) { return entry.value() < value; });
  std::memmove(data_ + place.offset + bytes, data_ + place.offset, used_ - place.offset);
  PackedEntry::write(data_ + place.offset, value);
  used_ += bytes;
  ++size_;
}

void PackedScores::copy_from(Heap& heap, const PackedScores& other) {
  if (other.size_ == 0) return;
  set_capacity(heap, other.used_);
  std::memcpy(data_, other.data_, other.used_);
  used_ = other.used_;
  size_ = other.size_;
}

void PackedScores::erase(Heap& heap, RankRange ranks) noexcept {
  if (ranks.size() == size_) return clear(heap);
  const std::size_t begin = skip(0, ranks.begin);
  const std::size_t end = skip(begin, ranks.size());
  std::memmove(data_ + begin, data_ + end, used_ - end);
  used_ -= end - begin;
  size_ -= ranks.size();
  try {
    if (used_ < capacity_ / 2) set_capacity(heap, used_);
  } catch (const std::bad_alloc&) {
    // The larger buffer serves as well.
  }
}

void PackedScores::clear(Heap& heap) noexcept {
  if (data_ != nullptr) heap.free(data_, capacity_);
  data_ = nullptr;
  used_ = capacity_ = size_ = 0;
}

void PackedScores::set_capacity(Heap& heap, std::size_t bytes) {
  const std::size_t capacity = Heap::good_size(bytes);
  data_ = static_cast<char*>(data_ == nullptr ? heap.allocate(capacity)
                                              : heap.reallocate(data_, capacity_, capacity));
  capacity_ = capacity;
}

}  // namespace inlay::detail
