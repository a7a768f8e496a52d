// Packing of binary records, with the interface of the `struct` library as on a 64-bit system.

#include <algorithm>
#include <bit>

#include "lua/buffer.hpp"
#include "lua/byte_order.hpp"
#include "lua/characters.hpp"
#include "lua/libraries.hpp"
#include "lua/vm.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

constexpr int kMaxIntegerSize = 32;

struct Field {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real, gap, chars, c_string };
  Kind kind;
  std::size_t size;  // Zero for a string whose length the data gives.

  bool is_text() const { return kind == Kind::chars || kind == Kind::c_string; }
};
using Kind = Field::Kind;

// Reads the format in argument 1, a field at a time.
class Format {
 public:
  enum class UnknownLetters : bool { refuse, skip };

  explicit Format(lua_State* state, UnknownLetters unknown = UnknownLetters::refuse)
      : state_(state), rest_(detail::up_to_nul(check_view(state, 1))), unknown_(unknown) {
    Vm::of(state).charge(state, rest_.size());
  }

  std::optional<Field> next() {
    while (!rest_.empty()) {
      const char option = rest_.front();
      rest_.remove_prefix(1);
      if (const std::optional<Field> field = read_field(option)) return field;
      read_setting(option);
    }
    return std::nullopt;
  }

  std::endian order() const { return order_; }

  std::size_t padding(Field field, std::size_t offset) const {
    if (field.size == 0 || field.kind == Kind::chars) return 0;
    const std::size_t alignment = std::min(field.size, alignment_);
    return (alignment - (offset & (alignment - 1))) & (alignment - 1);
  }

 private:
  std::optional<Field> read_field(char option) {
    const Kind integer =
        option == detail::ascii_lower(option) ? Kind::signed_integer : Kind::unsigned_integer;
    switch (option) {
      case 'b':
      case 'B': return Field{integer, 1};
      case 'h':
      case 'H': return Field{integer, 2};
      case 'l':
      case 'L':
      case 'T': return Field{integer, 8};
      case 'i':
      case 'I': return Field{integer, read_integer_size()};
      case 'f': return Field{Kind::real, sizeof(float)};
      case 'd': return Field{Kind::real, sizeof(double)};
      case 'x': return Field{Kind::gap, 1};
      case 'c': return Field{Kind::chars, static_cast<std::size_t>(read_number(1))};
      case 's': return Field{Kind::c_string, 0};
      default: return std::nullopt;
    }
  }

  void read_setting(char option) {
    if (option == '>' || option == '<') {
      order_ = option == '>' ? std::endian::big : std::endian::little;
    } else if (option == '!') {
      const int alignment = read_number(8);
      alignment_ = static_cast<std::size_t>(alignment);
      if (!std::has_single_bit(alignment_)) {
        fail(state_, "alignment %d is not a power of 2", alignment);
      }
    } else if (option != ' ' && (unknown_ == UnknownLetters::refuse || !is_alphanumeric(option))) {
      luaL_argerror(state_, 1, lua_pushfstring(state_, "invalid format option '%c'", option));
    }
  }

  std::size_t read_integer_size() {
    const int size = read_number(4);
    if (size > kMaxIntegerSize) {
      fail(state_, "integral size %d is larger than limit of %d", size, kMaxIntegerSize);
    }
    return static_cast<std::size_t>(size);
  }

  int read_number(int fallback) {
    std::optional<std::int64_t> number;
    for (; !rest_.empty() && is_digit(rest_.front()); rest_.remove_prefix(1)) {
      number = number.value_or(0) * 10 + (rest_.front() - '0');
      if (*number > INT32_MAX) fail(state_, "integral size overflow");
    }
    return static_cast<int>(number.value_or(fallback));
  }

  lua_State* state_;
  std::string_view rest_;
  UnknownLetters unknown_;
  std::endian order_ = std::endian::native;
  std::size_t alignment_ = 1;
};

std::uint64_t integer_bits(double value) {
  if (value >= 0x1p63) return value < 0x1p64 ? static_cast<std::uint64_t>(value) : 0;
  return static_cast<std::uint64_t>(truncate(value));
}

void pack_text(lua_State* state, Buffer& out, Field field, int argument) {
  const std::string_view text = check_view(state, argument);
  // Redis blames the argument after the one at fault.
  luaL_argcheck(state, text.size() >= field.size, argument + 1, "string too short");
  out.add(field.size == 0 ? text : text.substr(0, field.size));
  if (field.kind == Kind::c_string) out.add('\0');
}

int pack_struct(lua_State* state) {
  Format format(state);
  // A missing argument is read as this nil, and not as the buffer.
  lua_pushnil(state);
  Buffer out(state);
  int argument = 2;
  while (const std::optional<Field> field = format.next()) {
    const std::size_t padding = format.padding(*field, out.size());
    std::fill_n(out.extend(padding), padding, '\0');
    if (field->kind == Kind::gap) {
      out.add('\0');
    } else if (field->is_text()) {
      pack_text(state, out, *field, argument++);
    } else {
      const double value = luaL_checknumber(state, argument++);
      const std::uint64_t bits =
          field->kind == Kind::real ? real_bits(value, field->size) : integer_bits(value);
      write_unsigned(out.extend(field->size), field->size, bits, format.order());
    }
  }
  out.push_result();
  return 1;
}

// `c0` takes its length from the value before it, which is then not a result.
std::size_t pop_length(lua_State* state) {
  if (lua_gettop(state) == 2 || lua_isnumber(state, -1) == 0) {
    fail(state, "format 'c0' needs a previous size");
  }
  const double length = lua_tonumber(state, -1);
  lua_pop(state, 1);
  // In Redis on x86-64, a length past 64 bits comes out as zero.
  return length >= 0x1p64 ? 0 : static_cast<std::size_t>(truncate(length));
}

void push_field(lua_State* state, Kind kind, std::string_view bytes, std::endian order) {
  switch (kind) {
    case Kind::signed_integer:
      return lua_pushnumber(state, static_cast<double>(read_signed(bytes, order)));
    case Kind::unsigned_integer:
      return lua_pushnumber(state, static_cast<double>(read_unsigned(bytes, order)));
    case Kind::real: return lua_pushnumber(state, read_real(bytes, order));
    case Kind::chars: return push(state, bytes);
    case Kind::c_string: return push(state, detail::up_to_nul(bytes));
    case Kind::gap: return;
  }
}

int unpack_struct(lua_State* state) {
  Format format(state);
  const std::string_view data = check_view(state, 2);
  auto offset = static_cast<std::size_t>(luaL_optinteger(state, 3, 1));
  luaL_argcheck(state, offset-- != 0, 3, "offset must be 1 or greater");
  const auto require = [&](std::size_t size) {
    luaL_argcheck(state, offset <= data.size() && size <= data.size() - offset, 2,
                  "data string too short");
  };
  lua_settop(state, 2);
  while (const std::optional<Field> field = format.next()) {
    require(0);
    offset += format.padding(*field, offset);
    std::size_t size = field->size;
    if (field->kind == Kind::c_string) {
      const std::size_t end = data.find('\0', offset);
      if (end == std::string_view::npos) fail(state, "unfinished string in data");
      size = end + 1 - offset;
    } else if (field->kind == Kind::chars && size == 0) {
      size = pop_length(state);
    }
    require(size);
    luaL_checkstack(state, 2, "too many results");
    push_field(state, field->kind, data.substr(offset, size), format.order());
    offset += size;
  }
  lua_pushinteger(state, static_cast<lua_Integer>(offset + 1));
  return lua_gettop(state) - 2;
}

int size(lua_State* state) {
  Format format(state, Format::UnknownLetters::skip);
  std::size_t total = 0;
  while (const std::optional<Field> field = format.next()) {
    luaL_argcheck(state, field->kind != Kind::c_string, 1, "option 's' has no fixed size");
    luaL_argcheck(state, field->kind != Kind::chars || field->size != 0, 1,
                  "option 'c0' has no fixed size");
    total += format.padding(*field, total) + field->size;
  }
  lua_pushinteger(state, static_cast<lua_Integer>(total));
  return 1;
}

}  // namespace

void push_struct_library(lua_State* state) {
  lua_newtable(state);
  add_functions(state, {{"pack", pack_struct}, {"unpack", unpack_struct}, {"size", size}});
}

}  // namespace inlay::lua
