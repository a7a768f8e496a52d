#pragma once

// A dense HyperLogLog's registers of six bits each, to and from a byte each. Their number is a
// multiple of 32, and `packed` has three bytes for every four. Any thread may use these.

#include <cstdint>
#include <span>
#include <string_view>

#include "storage/types/string/bitset.hpp"

namespace inlay::detail {

// Raises each of `registers` to the packed one, where that is higher.
void merge_dense_registers(std::string_view packed, std::span<std::uint8_t> registers,
                           BitKernel kernel = best_bit_kernel());
void pack_dense_registers(std::span<const std::uint8_t> registers, std::span<char> packed,
                          BitKernel kernel = best_bit_kernel());

}  // namespace inlay::detail
