#pragma once

// HyperLogLog sketches kept in strings, with Redis's layout, hash and estimator, so that the same
// commands give the same bytes and a value can move between the two. Any client can write such a
// string, so nothing past its header is trusted. Used by one thread at a time.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace inlay::detail {

// Whether the header is right, and the size too if it is dense. All below need this to hold.
bool is_hyperloglog(std::string_view bytes);

// The estimate kept in the header, unless the sketch has changed since.
std::optional<std::uint64_t> cached_cardinality(std::string_view bytes);
void cache_cardinality(std::span<char> bytes, std::uint64_t cardinality);

// The union of any number of sketches, unpacked.
class HyperLogLogUnion {
 public:
  static constexpr std::size_t kRegisters = 16384;

  // False if the sketch is corrupt.
  [[nodiscard]] bool add(std::string_view bytes);
  std::uint64_t cardinality() const;

 private:
  friend class HyperLogLog;

  std::array<std::uint8_t, kRegisters> registers_{};
  bool has_dense_ = false;
};

// Changes one sketch. A dense one is changed where it is stored, and that cannot fail. A sparse one
// changes size, so it is worked on as a copy which the caller stores once all has gone well.
class HyperLogLog {
 public:
  enum class Outcome : std::uint8_t { unchanged, changed, corrupt };

  // No bytes make a new sketch. One that would outgrow `sparse_limit` bytes becomes dense.
  HyperLogLog(std::span<char> stored, std::size_t sparse_limit);
  HyperLogLog(const HyperLogLog&) = delete;
  HyperLogLog& operator=(const HyperLogLog&) = delete;
  ~HyperLogLog() = default;

  [[nodiscard]] Outcome add(std::string_view element);
  // This sketch is one of those in the union, or new.
  void assign(const HyperLogLogUnion& all);

  // What to store, if the change was not made in place.
  std::optional<std::string_view> replacement() const;

 private:
  std::span<char> bytes() { return copy_.empty() ? stored_ : std::span<char>(copy_); }
  Outcome raise(std::size_t index, std::uint8_t rank);
  Outcome raise_sparse(std::size_t index, std::uint8_t rank);
  Outcome raise_as_dense(std::size_t index, std::uint8_t rank);
  void join_runs(std::size_t from);
  void write_dense(const HyperLogLogUnion& all);

  std::span<char> stored_;
  std::string copy_;
  std::size_t sparse_limit_;
};

}  // namespace inlay::detail
