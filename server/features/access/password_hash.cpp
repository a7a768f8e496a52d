#include "server/features/access/password_hash.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace inlay::detail {
namespace {

constexpr std::string_view kHexDigits = "0123456789abcdef";
constexpr std::size_t kBlockSize = 64;
using State = std::array<std::uint32_t, 8>;

// FIPS 180-4: the fractions of the square roots, and of the cube roots, of the first primes.
constexpr State kInitialState = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
constexpr std::array<std::uint32_t, 64> kRoundConstants = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

void absorb(State& state, const char* block) {
  using std::rotr;
  std::array<std::uint32_t, 64> schedule{};
  for (std::size_t i = 0; i < kBlockSize; ++i) {
    schedule[i / 4] = schedule[i / 4] << 8 | static_cast<unsigned char>(block[i]);
  }
  for (std::size_t i = 16; i < schedule.size(); ++i) {
    const std::uint32_t far = schedule[i - 15];
    const std::uint32_t near = schedule[i - 2];
    schedule[i] = schedule[i - 16] + (rotr(far, 7) ^ rotr(far, 18) ^ far >> 3) + schedule[i - 7] +
                  (rotr(near, 17) ^ rotr(near, 19) ^ near >> 10);
  }

  State work = state;
  for (std::size_t i = 0; i < schedule.size(); ++i) {
    const auto [a, b, c, d, e, f, g, h] = work;
    const std::uint32_t chosen = h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) +
                                 ((e & f) ^ (~e & g)) + kRoundConstants[i] + schedule[i];
    const std::uint32_t majority =
        (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    work = {chosen + majority, a, b, c, d + chosen, e, f, g};
  }
  for (std::size_t i = 0; i < state.size(); ++i) state[i] += work[i];
}

}  // namespace

PasswordHash PasswordHash::of(std::string_view password) {
  State state = kInitialState;
  const std::uint64_t bit_count = std::uint64_t{password.size()} * 8;
  for (; password.size() >= kBlockSize; password.remove_prefix(kBlockSize)) {
    absorb(state, password.data());
  }
  std::array<char, kBlockSize> block{};
  *std::ranges::copy(password, block.begin()).out = '\x80';
  if (password.size() >= kBlockSize - sizeof bit_count) {
    absorb(state, block.data());
    block = {};
  }
  for (std::size_t i = 0; i < sizeof bit_count; ++i) {
    block[kBlockSize - 1 - i] = static_cast<char>(bit_count >> (8 * i));
  }
  absorb(state, block.data());

  PasswordHash hash;
  for (std::size_t i = 0; i < hash.digits_.size(); ++i) {
    hash.digits_[i] = kHexDigits[state[i / 8] >> (28 - 4 * (i % 8)) & 15];
  }
  return hash;
}

std::optional<PasswordHash> PasswordHash::parse(std::string_view digits) {
  PasswordHash hash;
  if (digits.size() != hash.digits_.size() ||
      digits.find_first_not_of(kHexDigits) != std::string_view::npos) {
    return std::nullopt;
  }
  std::ranges::copy(digits, hash.digits_.begin());
  return hash;
}

bool PasswordHash::operator==(const PasswordHash& other) const {
  // Volatile, so that the compiler cannot leave the loop at the first difference.
  volatile int difference = 0;
  for (std::size_t i = 0; i < digits_.size(); ++i) {
    difference = difference | (digits_[i] ^ other.digits_[i]);
  }
  return difference == 0;
}

}  // namespace inlay::detail
