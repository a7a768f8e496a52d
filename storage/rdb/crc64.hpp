#pragma once

#include <cstdint>
#include <string_view>

namespace inlay::detail {

// Extends the checksum of RDB files and payloads (CRC-64/Jones, starting from zero) by `bytes`.
std::uint64_t crc64(std::uint64_t crc, std::string_view bytes);

}  // namespace inlay::detail
