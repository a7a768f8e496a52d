#include <cmath>

#include "lua/libraries.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// POSIX's lrand48, so that a seed gives the sequence that it gives in Redis. In [0, 1).
double next_fraction(Vm& vm) {
  std::optional<std::uint64_t>& seeded = vm.libraries().seeded_random;
  std::optional<std::uint64_t>& random_state = seeded ? seeded : vm.run().unseeded_random;
  if (!random_state) random_state = vm.backend().random();
  *random_state = (*random_state * 0x5deece66d + 11) & 0xffff'ffff'ffff;
  return static_cast<double>((*random_state >> 17) % INT32_MAX) / INT32_MAX;
}

int random(lua_State* state) {
  const double fraction = next_fraction(Vm::of(state));
  const int count = lua_gettop(state);
  if (count > 2) fail(state, "wrong number of arguments");
  if (count == 0) {
    lua_pushnumber(state, fraction);
    return 1;
  }
  const double low = count == 2 ? luaL_checkint(state, 1) : 1;
  const double high = luaL_checkint(state, count);
  luaL_argcheck(state, low <= high, count, "interval is empty");
  lua_pushnumber(state, std::floor(fraction * (high - low + 1)) + low);
  return 1;
}

int random_seed(lua_State* state) {
  const auto seed = static_cast<std::uint32_t>(luaL_checkinteger(state, 1));
  Vm::of(state).libraries().seeded_random = std::uint64_t{seed} << 16 | 0x330e;
  return 0;
}

}  // namespace

void harden_math_library(lua_State* state) {
  add_functions(state, {{"random", guarded<random>}, {"randomseed", random_seed}});
}

}  // namespace inlay::lua
