#include "storage/types/string/hyperloglog.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numbers>

#include "storage/types/murmur_hash.hpp"
#include "storage/types/string/dense_registers.hpp"

// The header is "HYLL", a byte that is 1 if sparse, three unused bytes, and the cached estimate in
// eight, low byte first, its top bit set when stale. Dense registers follow at six bits each, low
// bits first. Sparse ones follow as runs:
//
//   00nnnnnn            n + 1 zeros
//   01nnnnnn nnnnnnnn   n + 1 zeros
//   1vvvvvnn            n + 1 registers of value v + 1

namespace inlay::detail {
namespace {

constexpr std::string_view kMagic = "HYLL";
constexpr std::size_t kLayoutAt = 4;
constexpr std::size_t kCacheAt = 8;
constexpr std::size_t kHeaderSize = 16;
constexpr char kDense = 0;
constexpr char kSparse = 1;

constexpr std::size_t kRegisters = HyperLogLogUnion::kRegisters;
constexpr int kIndexBits = std::countr_zero(kRegisters);
constexpr int kRankBits = 64 - kIndexBits;
constexpr unsigned kRegisterMask = 63;
// Four dense registers make three whole bytes.
constexpr std::size_t kDenseSize = kHeaderSize + kRegisters / 4 * 3;

constexpr std::size_t kMaxShortZeroRun = 64;
constexpr std::size_t kMaxValueRun = 4;
constexpr std::uint8_t kMaxSparseValue = 32;

template <std::size_t kSize>
std::uint64_t read_little_endian(const char* bytes) {
  std::uint64_t value = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < kSize; ++i) {
    value |= std::uint64_t{static_cast<std::uint8_t>(bytes[i])} << (8 * i);
  }
  return value;
}

template <std::size_t kSize>
void write_little_endian(char* bytes, std::uint64_t value) {
  for (std::size_t i = 0; i < kSize; ++i) bytes[i] = static_cast<char>(value >> (8 * i));
}

std::uint64_t hash_element(std::string_view bytes) {
  // The layout prescribes it.
  constexpr std::uint64_t kSeed = 0xadc83b19;
  return murmur_hash(bytes, kSeed);
}

void mark_stale(std::span<char> bytes) {
  bytes[kHeaderSize - 1] = static_cast<char>(bytes[kHeaderSize - 1] | 0x80);
}

struct Run {
  std::uint8_t value = 0;
  std::size_t length = 0;
  std::size_t bytes = 0;
};

struct RunPlace {
  std::size_t at = kHeaderSize;
  std::size_t previous = kHeaderSize;  // The run before, if there is one.
  std::size_t offset = 0;              // Of the register within the run.
};

// Where a register's run starts; at or near the end if the runs stop short. This loop is most of
// the cost of adding to a sparse sketch, so it decodes lengths alone.
RunPlace find_run(std::string_view sketch, std::size_t index) {
  const auto* codes = reinterpret_cast<const std::uint8_t*>(sketch.data());
  RunPlace place{.offset = index};
  for (const std::size_t last = sketch.size() - 1; place.at < last;) {
    const unsigned code = codes[place.at];
    const bool is_long = code >> 6 == 1;
    const unsigned extra =
        is_long ? (code & 63) << 8 | codes[place.at + 1] : code & (code < 0x80 ? 63 : 3);
    if (place.offset <= extra) break;
    place.offset -= extra + 1;
    place.previous = place.at;
    place.at += is_long ? 2 : 1;
  }
  return place;
}

// Nothing at the end, or if the run is cut short.
std::optional<Run> read_run(std::string_view sketch, std::size_t at) {
  if (at >= sketch.size()) return std::nullopt;
  const unsigned code = static_cast<std::uint8_t>(sketch[at]);
  if (code >= 0x80) return Run{static_cast<std::uint8_t>((code >> 2 & 31) + 1), (code & 3) + 1, 1};
  if (code < 0x40) return Run{0, code + 1, 1};
  if (at + 1 == sketch.size()) return std::nullopt;
  return Run{0, ((code & 63) << 8 | static_cast<std::uint8_t>(sketch[at + 1])) + 1, 2};
}

void append_run(std::string& out, std::uint8_t value, std::size_t length) {
  if (length == 0) return;
  const std::size_t code = length - 1;
  if (value != 0) {
    out += static_cast<char>(0x80U | (value - 1U) << 2 | code);
    return;
  }
  if (length > kMaxShortZeroRun) out += static_cast<char>(0x40 | code >> 8);
  out += static_cast<char>(code);
}

// The two corrections of Otmar Ertl's estimator ("New cardinality estimation algorithms for
// HyperLogLog sketches"): for the share of registers that are empty, and of those that are not
// full. Each series is summed until it stops moving.
double sigma(double share) {
  if (share == 1) return std::numeric_limits<double>::infinity();
  double sum = share;
  for (double weight = 1;; weight *= 2) {
    share *= share;
    const double next = sum + share * weight;
    if (next == sum) return sum;
    sum = next;
  }
}

double tau(double share) {
  if (share == 0 || share == 1) return 0;
  double sum = 1 - share;
  for (double weight = 0.5;; weight /= 2) {
    share = std::sqrt(share);
    const double next = sum - (1 - share) * (1 - share) * weight;
    if (next == sum) return sum / 3;
    sum = next;
  }
}

}  // namespace

bool is_hyperloglog(std::string_view bytes) {
  if (bytes.size() < kHeaderSize || !bytes.starts_with(kMagic)) return false;
  return bytes[kLayoutAt] == kSparse || (bytes[kLayoutAt] == kDense && bytes.size() == kDenseSize);
}

std::optional<std::uint64_t> cached_cardinality(std::string_view bytes) {
  const std::uint64_t cached = read_little_endian<8>(bytes.data() + kCacheAt);
  if (cached >> 63 != 0) return std::nullopt;
  return cached;
}

void cache_cardinality(std::span<char> bytes, std::uint64_t cardinality) {
  write_little_endian<8>(bytes.data() + kCacheAt, cardinality);
}

bool HyperLogLogUnion::add(std::string_view bytes) {
  if (bytes[kLayoutAt] == kDense) {
    has_dense_ = true;
    merge_dense_registers(bytes.substr(kHeaderSize), registers_);
    return true;
  }

  std::size_t index = 0;
  for (std::size_t at = kHeaderSize; at < bytes.size();) {
    const auto run = read_run(bytes, at);
    if (!run || run->length > kRegisters - index) return false;
    for (std::size_t i = 0; run->value != 0 && i < run->length; ++i) {
      registers_[index + i] = std::max(registers_[index + i], run->value);
    }
    index += run->length;
    at += run->bytes;
  }
  return index == kRegisters;
}

std::uint64_t HyperLogLogUnion::cardinality() const {
  // Neighbours are often equal, and one counter would make each increment wait for the last.
  std::array<std::array<std::uint32_t, 4>, kRegisterMask + 1> counters{};
  std::size_t empty = 0;
  for (std::size_t first = 0; first < kRegisters; first += 8) {
    std::uint64_t eight = 0;
    std::memcpy(&eight, &registers_[first], sizeof eight);
    if (eight == 0) {
      empty += 8;
      continue;
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) ++counters[eight >> 8 * i & kRegisterMask][i % 4];
  }
  counters[0][0] += empty;
  const auto holding = [&](int value) -> double {
    return counters[value][0] + counters[value][1] + counters[value][2] + counters[value][3];
  };

  constexpr double kAll = kRegisters;
  constexpr double kAlpha = std::numbers::log2e / 2;
  double sum = kAll * tau((kAll - holding(kRankBits + 1)) / kAll);
  for (int value = kRankBits; value > 0; --value) sum = (sum + holding(value)) / 2;
  sum += kAll * sigma(holding(0) / kAll);

  // Only forged registers go beyond int64, where Redis on x86-64 answers with the lowest one.
  constexpr double kOutOfRange = 0x1p63;
  if (sum == 0) return static_cast<std::uint64_t>(kOutOfRange);
  return static_cast<std::uint64_t>(std::min(std::round(kAlpha * kAll * kAll / sum), kOutOfRange));
}

HyperLogLog::HyperLogLog(std::span<char> stored, std::size_t sparse_limit)
    : stored_(stored), sparse_limit_(sparse_limit) {
  if (stored.empty()) {
    copy_ = kMagic;
    copy_.resize(kHeaderSize);
    copy_[kLayoutAt] = kSparse;
    append_run(copy_, 0, kRegisters);
    mark_stale(copy_);
  } else if (stored[kLayoutAt] == kSparse) {
    copy_.assign(stored.data(), stored.size());
  }
}

std::optional<std::string_view> HyperLogLog::replacement() const {
  if (copy_.empty()) return std::nullopt;
  return copy_;
}

HyperLogLog::Outcome HyperLogLog::add(std::string_view element) {
  const std::uint64_t hash = hash_element(element);
  const int zeros = std::min(std::countr_zero(hash >> kIndexBits), kRankBits);
  const Outcome outcome = raise(hash % kRegisters, static_cast<std::uint8_t>(zeros + 1));
  if (outcome == Outcome::changed) mark_stale(bytes());
  return outcome;
}

void HyperLogLog::assign(const HyperLogLogUnion& all) {
  if (all.has_dense_) {
    write_dense(all);
  } else {
    // How runs are cut depends on the order of the changes, and Redis makes them one by one.
    HyperLogLogUnion own;
    const bool is_known = own.add({bytes().data(), bytes().size()});
    for (std::size_t first = 0; first < kRegisters; first += 16) {
      if (is_known && std::memcmp(&all.registers_[first], &own.registers_[first], 16) == 0)
        continue;
      for (std::size_t index = first; index < first + 16; ++index) {
        if (all.registers_[index] != 0) raise(index, all.registers_[index]);
      }
    }
  }
  mark_stale(bytes());
}

HyperLogLog::Outcome HyperLogLog::raise(std::size_t index, std::uint8_t rank) {
  if (bytes()[kLayoutAt] == kSparse) return raise_sparse(index, rank);
  char* packed = bytes().data() + kHeaderSize + index / 4 * 3;
  const std::size_t shift = index % 4 * 6;
  const std::uint64_t four = read_little_endian<3>(packed);
  const std::uint64_t old = four >> shift & kRegisterMask;
  if (old >= rank) return Outcome::unchanged;
  write_little_endian<3>(packed, four + ((rank - old) << shift));
  return Outcome::changed;
}

HyperLogLog::Outcome HyperLogLog::raise_sparse(std::size_t index, std::uint8_t rank) {
  if (rank > kMaxSparseValue) return raise_as_dense(index, rank);

  const auto [at, previous, offset] = find_run(copy_, index);
  const auto run = read_run(copy_, at);
  if (!run || offset >= run->length) return Outcome::corrupt;
  if (run->value >= rank) return Outcome::unchanged;

  std::string pieces;
  append_run(pieces, run->value, offset);
  append_run(pieces, rank, 1);
  append_run(pieces, run->value, run->length - offset - 1);
  if (pieces.size() > run->bytes && copy_.size() + pieces.size() - run->bytes > sparse_limit_) {
    return raise_as_dense(index, rank);
  }
  copy_.replace(at, run->bytes, pieces);
  join_runs(previous);
  return Outcome::changed;
}

HyperLogLog::Outcome HyperLogLog::raise_as_dense(std::size_t index, std::uint8_t rank) {
  HyperLogLogUnion unpacked;
  if (!unpacked.add(copy_)) return Outcome::corrupt;
  write_dense(unpacked);
  return raise(index, rank);
}

// Joins equal neighbours around a change. The bytes match Redis's only if this looks exactly as
// far.
void HyperLogLog::join_runs(std::size_t from) {
  constexpr int kSteps = 5;
  for (int step = 0; step < kSteps; ++step) {
    const auto run = read_run(copy_, from);
    if (!run) return;
    const auto next = read_run(copy_, from + run->bytes);
    if (next && run->value != 0 && next->value == run->value &&
        run->length + next->length <= kMaxValueRun) {
      std::string joined;
      append_run(joined, run->value, run->length + next->length);
      copy_.replace(from, run->bytes + next->bytes, joined);
    } else {
      from += run->bytes;
    }
  }
}

void HyperLogLog::write_dense(const HyperLogLogUnion& all) {
  if (!copy_.empty()) copy_.resize(kDenseSize);
  bytes()[kLayoutAt] = kDense;
  pack_dense_registers(all.registers_, bytes().subspan(kHeaderSize));
}

}  // namespace inlay::detail
