#pragma once

// The commands for Bloom filters.

#include <cstdint>
#include <string_view>

#include "server/config/directive.hpp"
#include "server/core/call.hpp"
#include "server/core/command_table.hpp"
#include "storage/types/bloom/bloom_chain.hpp"

namespace inlay::detail {

// What a new filter is made with. As a server's settings, the defaults for one that is not told.
struct BloomSettings {
  double error_rate = 0.01;
  std::int64_t capacity = 100;
  std::int64_t expansion = 2;  // Zero: it does not scale.
};

constexpr std::string_view kErrNoFilter = "ERR not found";
constexpr std::string_view kErrFilterTooLarge =
    "ERR filter exceeds maximum allowed size (proto-max-bulk-len)";

// Whether a filter may have this many bytes of bits.
inline bool allows_filter_of(const Call& call, std::uint64_t bytes) {
  return bytes <= static_cast<std::uint64_t>(call.config().proto_max_bulk_len) ||
         call.is_replayed();
}

void add_bloom_commands(CommandTable& table);
// BF.SCANDUMP and BF.LOADCHUNK.
void add_bloom_chunk_commands(CommandTable& table);
void add_bloom_directives(DirectiveTable& table);

}  // namespace inlay::detail
