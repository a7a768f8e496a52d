#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>

#include "storage/keyspace/collection.hpp"
#include "storage/keyspace/deadline.hpp"
#include "storage/keyspace/long_string.hpp"
#include "storage/keyspace/prefetch.hpp"
#include "storage/keyspace/time.hpp"

namespace inlay::detail {

// Counts snapshots. While one runs, an entry with another epoch than the keyspace's is unsaved.
enum class Epoch : std::uint8_t {};

// A key with its value and deadline, in one block:
//
//   header | size of a long key | key | short string, or pointer to the value | timer
//
// The timer is there when the key, or an element of its value, has a deadline. Only a Database
// makes and changes entries, and a change may move one. Used under the command lock.
class Entry {
 public:
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  std::string_view key() const {
    if (key_size_ != kLongKey) [[likely]] {
      return {body(), key_size_};
    }
    return {body() + sizeof(std::uint32_t), load<std::uint32_t>(body())};
  }

  bool is_string() const { return code_ == TypeCode::string; }
  const ValueType& type() const { return is_string() ? kStringType : collection().type(); }
  bool holds(const ValueType& wanted) const {
    return code_ == wanted.code && (wanted.code != TypeCode::other || &type() == &wanted);
  }

  std::string_view string() const {
    if (!indirect_) return {value(), value_size_};
    return long_string()->view();
  }
  // A string of at least `LongString::kMinShared` bytes as it is now, whatever becomes of the key.
  SharedBytes share_string() const { return long_string()->share(); }
  // Whether the string was changed in place, as by APPEND, since it was set.
  bool edited() const { return edited_; }

  const Collection& collection() const { return *load<Collection*>(value()); }
  template <class T>
  const T& as() const {
    return collection().as<T>();
  }

  bool has_timer() const { return has_timer_; }
  Deadline deadline() const { return has_timer_ ? load<Deadline>(timer()) : Deadline(); }

  Epoch epoch() const { return epoch_; }
  void set_epoch(Epoch epoch) { epoch_ = epoch; }

  // What eviction knows of the key's use: a time or a frequency.
  std::uint32_t usage() const { return usage_; }
  void set_usage(std::uint32_t usage) { usage_ = usage; }

  // Bytes on the heap, the value included.
  std::size_t memory_usage() const;

  // Starts loading a value that lies outside the entry.
  void prefetch_value() const {
    if (indirect_) prefetch_line(load<void*>(value()));
  }

  // Moves the collection out, leaving an empty string. For an entry that is about to go.
  Owned<> take_collection() noexcept;
  // The same for the block that a string of over 255 bytes lies in.
  OwnedBlock take_long_string(Heap& heap) noexcept;

 private:
  friend class Database;
  friend class ExpiryIndex;

  static constexpr std::uint8_t kLongKey = 255;
  static constexpr std::size_t kMaxShortString = 255;
  static constexpr std::size_t kTimerSize = sizeof(UnixTime) + sizeof(std::uint32_t);

  Entry() = default;

  // An empty string's entry with room for `value_size` bytes.
  static Entry* make(Heap& heap, std::string_view key, std::size_t value_size, bool timer);
  static std::size_t block_size(std::size_t key_size, std::size_t value_size, bool timer) {
    return sizeof(Entry) + (key_size >= kLongKey ? sizeof(std::uint32_t) : 0) + key_size +
           value_size + (timer ? kTimerSize : 0);
  }
  std::size_t block_size() const { return block_size(key().size(), value_size_, has_timer_); }

  void point_to(void* target, TypeCode code) {
    store(value(), target);
    code_ = code;
    indirect_ = true;
  }
  void forget_value() {
    code_ = TypeCode::string;
    indirect_ = false;
  }
  // Takes over the value of an entry with the same `value_size_`.
  void adopt_value(Entry& other);

  // NOLINTBEGIN(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  template <class T>
  static T load(const char* at) {
    T result;
    std::memcpy(&result, at, sizeof(T));
    return result;
  }
  template <class T>
  static void store(char* at, T item) {
    std::memcpy(at, &item, sizeof(T));
  }
  // NOLINTEND(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)

  LongString* long_string() const { return load<LongString*>(value()); }
  bool has_shared_string() const { return indirect_ && long_string()->is_shared(); }

  const char* body() const { return reinterpret_cast<const char*>(this + 1); }
  const char* value() const { return key().data() + key().size(); }
  char* value() { return const_cast<char*>(std::as_const(*this).value()); }
  const char* timer() const { return value() + value_size_; }
  char* timer() { return value() + value_size_; }
  std::uint32_t timer_position() const { return load<std::uint32_t>(timer() + sizeof(UnixTime)); }
  void set_timer_position(std::uint32_t position) { store(timer() + sizeof(UnixTime), position); }

  std::uint8_t key_size_ = 0;
  std::uint8_t value_size_ = 0;
  TypeCode code_ : 3 = TypeCode::string;
  bool indirect_ : 1 = false;
  bool has_timer_ : 1 = false;
  bool edited_ : 1 = false;
  std::uint8_t version_ : 2 = 0;  // Its place in the Database's `version_counts_`, as last counted.
  Epoch epoch_{};
  std::uint32_t usage_ = 0;
};

static_assert(sizeof(Entry) == 8);

}  // namespace inlay::detail
