// Operations on 32-bit integers, with LuaBitOp's interface.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <functional>

#include "lua/libraries.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

using Bits = std::uint32_t;

// Adding 2^52 + 2^51 rounds to even and leaves the integer, modulo 2^32, in the low bits.
Bits check_bits(lua_State* state, int index) {
  return static_cast<Bits>(std::bit_cast<std::uint64_t>(luaL_checknumber(state, index) + 0x1.8p52));
}

int push_bits(lua_State* state, Bits bits) {
  lua_pushnumber(state, static_cast<std::int32_t>(bits));
  return 1;
}

int to_bit(lua_State* state) { return push_bits(state, check_bits(state, 1)); }
int complement(lua_State* state) { return push_bits(state, ~check_bits(state, 1)); }
int swap_bytes(lua_State* state) {
  return push_bits(state, __builtin_bswap32(check_bits(state, 1)));
}

template <class Operation>
int fold(lua_State* state) {
  Bits bits = check_bits(state, 1);
  for (int i = lua_gettop(state); i > 1; --i) bits = Operation{}(bits, check_bits(state, i));
  return push_bits(state, bits);
}

Bits shift_left(Bits bits, int by) { return bits << by; }
Bits shift_right(Bits bits, int by) { return bits >> by; }
Bits shift_signed(Bits bits, int by) { return static_cast<std::int32_t>(bits) >> by; }
Bits rotate_left(Bits bits, int by) { return std::rotl(bits, by); }
Bits rotate_right(Bits bits, int by) { return std::rotr(bits, by); }

template <Bits (*kMove)(Bits, int)>
int move_bits(lua_State* state) {
  const Bits bits = check_bits(state, 1);
  return push_bits(state, kMove(bits, static_cast<int>(check_bits(state, 2) % 32)));
}

// A negative width asks for capitals.
int to_hex(lua_State* state) {
  Bits bits = check_bits(state, 1);
  const std::int64_t width =
      lua_isnone(state, 2) ? 8 : static_cast<std::int32_t>(check_bits(state, 2));
  const char* digits = width < 0 ? "0123456789ABCDEF" : "0123456789abcdef";
  std::array<char, 8> text{};
  const auto size = std::min<std::size_t>(std::abs(width), text.size());
  for (std::size_t i = size; i > 0; --i, bits >>= 4) text[i - 1] = digits[bits & 15];
  push(state, {text.data(), size});
  return 1;
}

}  // namespace

void push_bit_library(lua_State* state) {
  lua_newtable(state);
  add_functions(state, {{"tobit", to_bit},
                        {"tohex", to_hex},
                        {"bnot", complement},
                        {"bswap", swap_bytes},
                        {"band", fold<std::bit_and<Bits>>},
                        {"bor", fold<std::bit_or<Bits>>},
                        {"bxor", fold<std::bit_xor<Bits>>},
                        {"lshift", move_bits<shift_left>},
                        {"rshift", move_bits<shift_right>},
                        {"arshift", move_bits<shift_signed>},
                        {"rol", move_bits<rotate_left>},
                        {"ror", move_bits<rotate_right>}});
}

}  // namespace inlay::lua
