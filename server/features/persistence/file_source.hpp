#pragma once

#include <cstdint>
#include <span>

#include "storage/files/file_system.hpp"
#include "storage/rdb/loader.hpp"

namespace inlay::detail {

// Feeds the snapshot loader from the start of a file, which outlives the source.
inline ByteSource file_source(File& file) {
  auto read = [&file, offset = std::uint64_t{0}](std::span<char> buffer) mutable {
    const std::size_t count = file.read(offset, buffer);
    offset += count;
    return count;
  };
  return {.read = read, .size = file.size()};
}

}  // namespace inlay::detail
