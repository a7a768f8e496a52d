#pragma once

// What SCAN, SSCAN, HSCAN and ZSCAN share.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/args.hpp"
#include "protocol/reply_writer.hpp"
#include "storage/keyspace/collection.hpp"

namespace inlay::detail {

struct ScanOptions {
  std::size_t count = 10;
  std::optional<std::string_view> pattern;
  std::optional<std::string_view> type;  // SCAN alone.
  bool no_values = false;                // HSCAN alone.

  bool matches(std::string_view name) const;
};

std::uint64_t to_cursor(std::string_view arg);

// `scanned` is the type of the key, or none for the keyspace.
ScanOptions parse_scan_options(Args args, std::optional<ValueType> scanned);

// Calls `step(cursor)`, which returns the next cursor, until `seen()` elements reach the count.
template <class Step, class Seen>
std::uint64_t scan_some(std::uint64_t cursor, const ScanOptions& options, Step&& step,
                        Seen&& seen) {
  do {
    cursor = step(cursor);
  } while (cursor != 0 && seen() < options.count);
  return cursor;
}

// Writes all of the reply but its `elements` bulk strings.
void begin_scan_reply(ReplyWriter& reply, std::uint64_t cursor, std::size_t elements);

}  // namespace inlay::detail
