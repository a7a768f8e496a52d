#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "storage/keyspace/time.hpp"

namespace inlay::detail {

class Collection;
class ValueReader;
struct ValueOutput;
enum class RdbTag : std::uint8_t;

// The letters of `notify-keyspace-events`, as bits.
enum class EventClass : std::uint32_t {
  keyspace = 1 << 0,            // K
  keyevent = 1 << 1,            // E
  generic = 1 << 2,             // g
  string = 1 << 3,              // $
  list = 1 << 4,                // l
  set = 1 << 5,                 // s
  hash = 1 << 6,                // h
  zset = 1 << 7,                // z
  expired = 1 << 8,             // x
  evicted = 1 << 9,             // e
  stream = 1 << 10,             // t
  key_miss = 1 << 11,           // m
  module = 1 << 12,             // d
  new_key = 1 << 13,            // n
  overwritten = 1 << 14,        // o
  type_changed = 1 << 15,       // c
  array = 1 << 16,              // a
  subkeyspace = 1 << 17,        // S
  subkeyevent = 1 << 18,        // T
  subkeyspace_item = 1 << 19,   // I
  subkeyspace_event = 1 << 20,  // V
  any_subkey_channel = subkeyspace | subkeyevent | subkeyspace_item | subkeyspace_event,
};

// The RDB versions that matter here. A file may have any other number.
enum class RdbVersion : std::uint16_t {
  first_with_checksum = 5,
  redis_6 = 9,
  plain = 10,
  with_streams = 11,
  with_field_deadlines = 12,
  with_idempotent_streams = 13,
  with_arrays_and_nacks = 14,
  newest_redis = 14,
  valkey_9 = 80,
};

// How a value is saved: its record's first byte, and the lowest version written with that byte.
struct RdbLayout {
  RdbTag tag;
  RdbVersion version = RdbVersion::plain;
};

// The oldest Redis that is to read a file or a payload.
struct RdbTarget {
  RdbVersion version = RdbVersion::newest_redis;
  // It has no module types built in, and ends a few sizes of listpack string in its own way.
  bool is_before_8 = false;
};

// Three bits of an entry, so that a typed lookup is one comparison. The numbers from 1 to 6 each
// belong to one type. Any number of types may be `other`; a lookup then asks the value as well.
enum class TypeCode : std::uint8_t { string = 0, other = 7 };

// All that the server knows of a type, apart from the methods of its Collection. A type has one
// constant row, and is identified by that row's address.
struct ValueType {
  // As TYPE gives it. A module type's name has nine characters, and identifies it in RDB files.
  std::string_view name;
  TypeCode code = TypeCode::other;
  EventClass event_class = EventClass::module;
  // Whether a value holds more than its elements, so that its key stays when they are gone.
  bool may_be_empty = false;
  // If elements can have deadlines: the command that is logged for one that expires, and the event.
  std::string_view expiry_command{};
  std::string_view expiry_event{};

  // The layouts that `load` reads. A module type has RdbTag::module, and its encoding's version.
  std::span<const RdbTag> rdb_tags{};
  std::uint16_t module_version = 0;
  void (*load)(ValueReader& from) = nullptr;
  RdbLayout (*layout)(const Collection& value) = nullptr;
  // Writes at least one more element of the value, and returns whether any remain.
  bool (*save)(const Collection& value, ValueOutput& to) = nullptr;

  // The same number for equal values, leaving out expired elements. Zero if all have expired.
  std::uint64_t (*digest)(const Collection& value, UnixTime now) = nullptr;
  // The elements as INLAY DUMP shows them.
  std::vector<std::string> (*describe)(const Collection& value, UnixTime now) = nullptr;
  // For a file of a lower version than `layout` asks for: another layout that `save` writes, if the
  // value fits one.
  std::optional<RdbTag> (*older_tag)(const Collection& value, RdbVersion version) = nullptr;
};

// The types that a server has.
using ValueTypes = std::span<const ValueType* const>;

// A string lies in its entry and is no Collection, so its row needs no functions.
inline constexpr ValueType kStringType = {
    .name = "string", .code = TypeCode::string, .event_class = EventClass::string};

}  // namespace inlay::detail
