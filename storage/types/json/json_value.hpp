#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/keyspace/heap.hpp"

namespace inlay::detail {

// No value lies inside more arrays and objects than this, which bounds all recursion over values.
inline constexpr std::size_t kMaxJsonDepth = 128;
inline constexpr std::string_view kErrJsonTooDeep = "ERR recursion limit exceeded";
inline constexpr std::string_view kErrJsonTooLarge =
    "ERR JSON document exceeds maximum allowed size (proto-max-bulk-len)";

// `what()` is a whole error reply, worded as Redis words it.
class JsonError : public std::runtime_error {
 public:
  explicit JsonError(std::string_view text) : std::runtime_error(std::string(text)) {}
};

// The server's heap, with a count of the bytes that one document has on it.
class JsonHeap {
 public:
  explicit JsonHeap(Heap& heap) : heap_(&heap) {}

  void* allocate(std::size_t size);
  void* reallocate(void* block, std::size_t old_size, std::size_t new_size);
  void free(void* block, std::size_t size) noexcept;
  std::size_t used() const { return used_; }
  std::uint64_t hash_seed() const { return heap_->hash_seed(); }

 private:
  Heap* heap_;
  std::size_t used_ = 0;
};

struct JsonMember;

// One JSON value in 16 bytes, which hold a scalar or a short string outright. It is a handle: a
// copy shares what is on the heap, and the owner calls `free` once. Arrays and objects keep their
// children side by side, so growing or shrinking one moves its children, but not theirs. An object
// keeps its members in order, and a large one has an index of their names.
//
// What takes no heap, or is noexcept, cannot fail. The rest changes nothing if it throws
// std::bad_alloc. Used under the command lock.
class JsonValue {
 public:
  enum class Kind : std::uint8_t {
    null,
    boolean,
    integer,
    large_integer,  // From 2^63 to 2^64 - 1.
    real,           // Finite.
    string,         // Valid UTF-8.
    array,
    object,
  };

  // Null, false, zero or empty.
  explicit JsonValue(Kind kind = Kind::null) : wide_{.kind = kind} {}
  explicit JsonValue(bool value) : JsonValue(Kind::boolean) { wide_.integer = value; }
  explicit JsonValue(std::int64_t value) : JsonValue(Kind::integer) { wide_.integer = value; }
  explicit JsonValue(std::uint64_t value);
  explicit JsonValue(double value) : JsonValue(Kind::real) { wide_.real = value; }
  // The string `head` followed by `tail`.
  JsonValue(JsonHeap& heap, std::string_view head, std::string_view tail = "");

  Kind kind() const { return wide_.kind; }
  bool is(Kind kind) const { return wide_.kind == kind; }
  bool is_number() const { return kind() >= Kind::integer && kind() <= Kind::real; }
  bool is_container() const { return kind() >= Kind::array; }

  bool boolean() const { return wide_.integer != 0; }
  std::int64_t integer() const { return wide_.integer; }
  std::uint64_t large_integer() const { return static_cast<std::uint64_t>(wide_.integer); }
  // Of any number.
  double real() const;
  std::string_view string() const;

  // The number of children: items or members. A scalar or a string has none.
  std::size_t size() const { return is_container() ? wide_.size : 0; }
  std::span<JsonValue> items() const;
  std::span<JsonMember> members() const;
  JsonValue& child(std::size_t position) const;
  std::size_t position_of(const JsonValue& child) const;
  // Null if it is no object, or has no such member.
  JsonValue* find(std::string_view name) const;

  // How many arrays and objects its deepest value lies in or is.
  std::size_t depth() const;
  // The bytes that it has on the heap.
  std::size_t memory_usage() const;
  JsonValue clone(JsonHeap& heap) const;

  // Makes room for so many more children, which `insert` and `add` need. They take ownership.
  void reserve(JsonHeap& heap, std::size_t more);
  void insert(std::size_t position, std::span<JsonValue> items) noexcept;
  // No member has that name yet.
  void add(JsonValue name, JsonValue value) noexcept;

  // Frees the items from `first` up to `last`.
  void erase_items(JsonHeap& heap, std::size_t first, std::size_t last) noexcept;
  // Frees the children at these positions, which descend. As in Redis, an object's last member
  // takes the place of one that goes.
  void erase(JsonHeap& heap, std::span<const std::size_t> positions) noexcept;
  // Gives back room if it has much to spare.
  void shrink(JsonHeap& heap) noexcept;

  // Leaves it null.
  void free(JsonHeap& heap) noexcept;
  // Frees values while `allowance` lasts, taking one off for each. True once it is null; until then
  // it is fit only for more freeing.
  bool free_some(JsonHeap& heap, std::size_t& allowance) noexcept;

 private:
  struct Block;
  static constexpr std::size_t kLongestInline = 14;
  static constexpr std::uint8_t kNotInline = 255;

  struct Inline {
    Kind kind;
    std::uint8_t inline_size;
    char text[kLongestInline];
  };
  struct Wide {
    Kind kind;
    std::uint8_t inline_size = kNotInline;
    std::uint32_t size = 0;
    union {
      std::int64_t integer = 0;
      double real;
      char* text;
      Block* block;  // Null for a container with no room.
    };
  };

  std::size_t capacity() const;
  std::size_t block_size(std::size_t capacity) const;
  void set_capacity(JsonHeap& heap, std::size_t capacity);
  std::span<std::uint32_t> index() const;
  std::size_t home_slot(std::string_view name) const;
  std::size_t find_slot(std::string_view name) const;
  void erase_member(JsonHeap& heap, std::size_t position) noexcept;

  union {
    Inline inline_;
    Wide wide_;
  };
};

static_assert(sizeof(JsonValue) == 16);

struct JsonMember {
  JsonValue name;
  JsonValue value;
};

// Whether 1 and 1.0 are the same.
enum class JsonNumbers : bool { by_kind, by_value };

// Comparing this much text counts as one step of a query.
inline constexpr std::size_t kJsonBytesPerStep = 64;
// The order of an object's members does not matter. Adds the work that it took to `steps`.
bool json_equal(const JsonValue& a, const JsonValue& b, JsonNumbers numbers, std::size_t& steps);
// Of two numbers, with no rounding.
std::partial_ordering compare_json_numbers(const JsonValue& a, const JsonValue& b);

// Owns values that are not in a document yet, or no longer.
class LooseJsonValues {
 public:
  explicit LooseJsonValues(JsonHeap& heap) : heap_(heap) {}
  LooseJsonValues(const LooseJsonValues&) = delete;
  LooseJsonValues& operator=(const LooseJsonValues&) = delete;
  ~LooseJsonValues() { truncate(0); }

  // Appends a null, to be assigned a value only now, so that a failure here cannot leak it.
  JsonValue& append() { return values_.emplace_back(); }
  std::size_t size() const { return values_.size(); }
  JsonValue& operator[](std::size_t position) { return values_[position]; }
  std::span<JsonValue> from(std::size_t first) { return std::span(values_).subspan(first); }
  void truncate(std::size_t size) noexcept {
    for (; values_.size() > size; values_.pop_back()) values_.back().free(heap_);
  }

 private:
  JsonHeap& heap_;
  std::vector<JsonValue> values_;
};

// Leaves null behind.
inline JsonValue take_json(JsonValue& value) noexcept { return std::exchange(value, JsonValue()); }

}  // namespace inlay::detail
