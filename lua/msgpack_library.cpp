// MessagePack, with the interface of lua-cmsgpack. Like it, this has no binary or extension types.

#include <algorithm>
#include <bit>

#include "lua/buffer.hpp"
#include "lua/byte_order.hpp"
#include "lua/libraries.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// A family's wider forms follow its first, each twice the size of the one before.
enum Tag : std::uint8_t {
  kShortMap = 0x80,
  kShortArray = 0x90,
  kShortString = 0xa0,
  kNil = 0xc0,
  kFalse = 0xc2,
  kTrue = 0xc3,
  kFloat = 0xca,
  kDouble = 0xcb,
  kUnsigned8 = 0xcc,
  kSigned8 = 0xd0,
  kString8 = 0xd9,
  kArray16 = 0xdc,
  kMap16 = 0xde,
  kSmallNegative = 0xe0,
};

// Deeper tables are packed as nil, which is also what ends a cycle.
constexpr int kPackDepth = 16;

class Packer {
 public:
  explicit Packer(lua_State* state) : state_(state), vm_(Vm::of(state)), out_(state) {}

  // Pops the value.
  void pack_top(int depth) {
    vm_.charge(state_);
    const int type = lua_type(state_, -1);
    if (type == LUA_TSTRING) {
      pack_string(to_view(state_, -1));
    } else if (type == LUA_TNUMBER) {
      pack_number(lua_tonumber(state_, -1));
    } else if (type == LUA_TBOOLEAN) {
      add(lua_toboolean(state_, -1) != 0 ? kTrue : kFalse);
    } else if (type == LUA_TTABLE && depth < kPackDepth) {
      pack_table(depth + 1);
    } else {
      add(kNil);
    }
    lua_pop(state_, 1);
  }

  void push_result() const { out_.push_result(); }

 private:
  void add(std::uint64_t tag, std::uint64_t value = 0, std::size_t size = 0) {
    out_.add(static_cast<char>(tag));
    write_unsigned(out_.extend(size), size, value, std::endian::big);
  }

  // In the narrowest form of the family that has `bits` bits.
  void add_narrowest(unsigned tag, std::size_t size, std::uint64_t value, std::size_t bits) {
    for (; 8 * size < bits; size *= 2) ++tag;
    add(tag, value, size);
  }

  void pack_string(std::string_view text) {
    const std::size_t size = text.size();
    size < 32 ? add(kShortString | size) : add_narrowest(kString8, 1, size, std::bit_width(size));
    out_.add(text);
  }

  void pack_number(double value) {
    const std::int64_t integer = truncate(value);
    const auto bits = static_cast<std::uint64_t>(integer);
    if (static_cast<double>(integer) != value) {
      const bool narrow = static_cast<double>(static_cast<float>(value)) == value;
      const std::size_t size = narrow ? sizeof(float) : sizeof(double);
      add(narrow ? kFloat : kDouble, real_bits(value, size), size);
    } else if (integer >= -32 && integer < 128) {
      add(bits);
    } else if (integer > 0) {
      add_narrowest(kUnsigned8, 1, bits, std::bit_width(bits));
    } else {
      add_narrowest(kSigned8, 1, bits, std::bit_width(~bits) + 1);
    }
  }

  // A table is an array if its keys are exactly 1 to n.
  void pack_table(int depth) {
    luaL_checkstack(state_, LUA_MINSTACK, "in function mp_encode_lua_table");
    unwrap_proxy(state_, -1);
    std::size_t size = 0;
    std::int64_t highest = 0;
    for (lua_pushnil(state_); lua_next(state_, -2) != 0; lua_pop(state_, 1), ++size) {
      const double key = lua_type(state_, -2) == LUA_TNUMBER ? lua_tonumber(state_, -2) : 0;
      const bool is_index = key >= 1 && static_cast<double>(truncate(key)) == key;
      highest = std::max(highest, is_index ? truncate(key) : INT64_MAX);
    }
    const bool is_array = static_cast<std::size_t>(highest) == size;
    if (size < 16) {
      add((is_array ? kShortArray : kShortMap) | size);
    } else {
      add_narrowest(is_array ? kArray16 : kMap16, 2, size, std::bit_width(size));
    }

    if (is_array) {
      for (int i = 1; i <= highest; ++i) {
        lua_rawgeti(state_, -1, i);
        pack_top(depth);
      }
      return;
    }
    for (lua_pushnil(state_); lua_next(state_, -2) != 0;) {
      lua_pushvalue(state_, -2);
      pack_top(depth);
      pack_top(depth);
    }
  }

  lua_State* state_;
  Vm& vm_;
  Buffer out_;
};

// Iterative: the stack holds each open table, and a map's key while its value is read. Tables grow
// with the elements that arrive, whatever size was declared.
class Unpacker {
 public:
  Unpacker(lua_State* state, std::string_view input)
      : state_(state), vm_(Vm::of(state)), open_(vm_.scratch().open_tables), rest_(input) {}

  std::size_t remaining() const { return rest_.size(); }

  void push_value() {
    open_.clear();
    do {
      vm_.charge(state_);
      if (read_item()) store_finished_value();
    } while (!open_.empty());
  }

 private:
  using Kind = OpenTable::Kind;

  std::string_view take(std::size_t size) {
    if (size > rest_.size()) fail(state_, "Missing bytes in input.");
    const std::string_view bytes = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return bytes;
  }
  std::size_t take_size(std::size_t width) { return read_unsigned(take(width), std::endian::big); }

  // Pushes a value. False if that is a table whose elements are still to come.
  bool read_item() {
    const std::size_t tag = take_size(1);
    const auto in = [tag](std::size_t first, std::size_t count) { return tag - first < count; };
    if (in(kShortMap, 16)) return open(Kind::map, 2 * (tag - kShortMap));
    if (in(kShortArray, 16)) return open(Kind::array, tag - kShortArray);
    if (in(kMap16, 2)) return open(Kind::map, 2 * take_size(2U << (tag - kMap16)));
    if (in(kArray16, 2)) return open(Kind::array, take_size(2U << (tag - kArray16)));

    if (tag < kShortMap || tag >= kSmallNegative) {
      lua_pushnumber(state_, static_cast<std::int8_t>(tag));
    } else if (in(kShortString, 32)) {
      push(state_, take(tag - kShortString));
    } else if (in(kString8, 3)) {
      push(state_, take(take_size(1U << (tag - kString8))));
    } else if (in(kUnsigned8, 4)) {
      // As in Redis, values from 2^63 on come out negative.
      const auto value = static_cast<std::int64_t>(take_size(1U << (tag - kUnsigned8)));
      lua_pushnumber(state_, static_cast<double>(value));
    } else if (in(kSigned8, 4)) {
      const std::int64_t value = read_signed(take(1U << (tag - kSigned8)), std::endian::big);
      lua_pushnumber(state_, static_cast<double>(value));
    } else if (in(kFloat, 2)) {
      lua_pushnumber(state_, read_real(take(sizeof(float) << (tag - kFloat)), std::endian::big));
    } else if (in(kFalse, 2)) {
      lua_pushboolean(state_, tag == kTrue ? 1 : 0);
    } else if (tag == kNil) {
      lua_pushnil(state_);
    } else {
      fail(state_, "Bad data format in input.");
    }
    return true;
  }

  bool open(Kind kind, std::size_t size) {
    if (open_.size() >= vm_.limits().nesting || lua_checkstack(state_, 3) == 0) {
      fail(state_, "stack overflow (in function mp_decode_to_lua_array)");
    }
    lua_newtable(state_);
    if (size > 0) open_.push_back({kind, 0, size});
    return size == 0;
  }

  // Puts the value on top into its table, and so on for each table that this completes.
  void store_finished_value() {
    for (; !open_.empty(); open_.pop_back()) {
      OpenTable& table = open_.back();
      ++table.done;
      if (table.kind == Kind::array) {
        lua_rawseti(state_, -2, static_cast<int>(table.done));
      } else if (table.done % 2 == 0) {
        lua_rawset(state_, -3);
      }
      if (table.done < table.size) return;
    }
  }

  lua_State* state_;
  Vm& vm_;
  std::vector<OpenTable>& open_;
  std::string_view rest_;
};

int pack_values(lua_State* state) {
  const int count = lua_gettop(state);
  luaL_argcheck(state, count > 0, 0, "MessagePack pack needs input.");
  Packer packer(state);
  for (int i = 1; i <= count; ++i) {
    lua_pushvalue(state, i);
    packer.pack_top(0);
  }
  packer.push_result();
  return 1;
}

// Returns up to `limit` values, after the offset to go on from (-1 at the end). With a limit and
// an offset of zero, returns all values and no offset.
int unpack_some(lua_State* state, int limit, int offset) {
  const std::string_view input = check_view(state, 1);
  const auto size = static_cast<int>(input.size());
  if (offset < 0 || limit < 0) {
    fail(state, "Invalid request to unpack with offset of %d and limit of %d.", offset, size);
  }
  if (static_cast<std::size_t>(offset) > input.size()) {
    fail(state, "Start offset %d greater than input length %d.", offset, size);
  }
  const bool all = limit == 0 && offset == 0;
  lua_settop(state, 1);
  Unpacker unpacker(state, input.substr(static_cast<std::size_t>(offset)));
  int count = 0;
  for (; unpacker.remaining() > 0 && (all || count < limit); ++count) {
    luaL_checkstack(state, 2,
                    "too many return values at once; use unpack_one or unpack_limit instead.");
    unpacker.push_value();
  }
  if (all) return count;
  const auto next = static_cast<lua_Integer>(input.size() - unpacker.remaining());
  lua_pushinteger(state, unpacker.remaining() == 0 ? -1 : next);
  lua_insert(state, 2);
  return count + 1;
}

int unpack_all(lua_State* state) { return unpack_some(state, 0, 0); }
int unpack_one(lua_State* state) { return unpack_some(state, 1, luaL_optint(state, 2, 0)); }
int unpack_limit(lua_State* state) {
  const int limit = luaL_checkint(state, 2);
  return unpack_some(state, limit, luaL_optint(state, 3, 0));
}

}  // namespace

void push_msgpack_library(lua_State* state) {
  lua_newtable(state);
  add_functions(state, {{"pack", pack_values},
                        {"unpack", guarded<unpack_all>},
                        {"unpack_one", guarded<unpack_one>},
                        {"unpack_limit", guarded<unpack_limit>}});
  push(state, "cmsgpack");
  lua_setfield(state, -2, "_NAME");
  push(state, "lua-cmsgpack 0.4.0");
  lua_setfield(state, -2, "_VERSION");
}

}  // namespace inlay::lua
