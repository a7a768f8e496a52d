#pragma once

// What SCAN, SSCAN, HSCAN and ZSCAN share.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "protocol/args.hpp"
#include "protocol/reply_writer.hpp"

namespace inlay::detail {

struct ScanOptions {
  std::size_t count = 10;
  std::optional<std::string_view> pattern;
  std::optional<std::string_view> type;  // SCAN alone.
  bool no_values = false;                // HSCAN alone.

  bool matches(std::string_view name) const;
};

std::uint64_t to_cursor(const Call& call, std::string_view arg);

enum class Scanned : std::uint8_t { keys, members, fields };
ScanOptions parse_scan_options(const Call& call, Args args, Scanned scanned);

// Scans `source` until `visit` has seen as many elements as the options ask for. Returns the
// cursor.
template <class Source, class Visit>
std::uint64_t scan_some(const Source& source, std::uint64_t cursor, const ScanOptions& options,
                        Visit&& visit) {
  std::size_t seen = 0;
  do {
    cursor = source.scan(cursor, [&](const auto& element) {
      ++seen;
      visit(element);
    });
  } while (cursor != 0 && seen < options.count);
  return cursor;
}

// Writes all of the reply but its `elements` bulk strings.
void begin_scan_reply(ReplyWriter& reply, std::uint64_t cursor, std::size_t elements);

}  // namespace inlay::detail
