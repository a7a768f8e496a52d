#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "lua/buffer.hpp"
#include "lua/json.hpp"
#include "lua/read_only.hpp"
#include "lua/vm.hpp"

namespace inlay::lua {
namespace {

// The stack holds each open table, and above an object, the key that its walk has reached.
class Encoder {
 public:
  Encoder(lua_State* state, const JsonSettings& settings)
      : state_(state),
        vm_(Vm::of(state)),
        open_(vm_.scratch().open_tables),
        settings_(settings),
        out_(state) {}

  void encode(int index) {
    open_.clear();
    lua_pushvalue(state_, index);
    do {
      vm_.charge(state_);
      write_top();
    } while (push_next_element());
    out_.push_result();
  }

 private:
  using Kind = OpenTable::Kind;

  [[noreturn]] void refuse(int index, const char* reason) {
    fail(state_, "Cannot serialise %s: %s", luaL_typename(state_, index), reason);
  }

  void write_top() {
    const int type = lua_type(state_, -1);
    if (type == LUA_TTABLE) return open_table();
    if (type == LUA_TSTRING) {
      write_string(to_view(state_, -1));
    } else if (type == LUA_TNUMBER) {
      write_number(-1);
    } else if (type == LUA_TBOOLEAN) {
      out_.add(lua_toboolean(state_, -1) != 0 ? "true" : "false");
    } else if (type == LUA_TNIL || type == LUA_TLIGHTUSERDATA) {
      out_.add("null");
    } else {
      refuse(-1, "type not supported");
    }
    lua_pop(state_, 1);
  }

  void write_string(std::string_view text) {
    out_.add('"');
    for (const char c : text) {
      const auto byte = static_cast<unsigned char>(c);
      if (byte >= ' ' && byte != 0x7f && c != '"' && c != '\\' && c != '/') {
        out_.add(c);
      } else if (const std::size_t at = kJsonEscaped.find(c); at != std::string_view::npos) {
        out_.add('\\');
        out_.add(kJsonEscapes[at]);
      } else {
        out_.add("\\u00");
        for (const int digit : {byte >> 4, byte & 15}) out_.add("0123456789abcdef"[digit]);
      }
    }
    out_.add('"');
  }

  void write_number(int index) {
    const double value = lua_tonumber(state_, index);
    if (!std::isfinite(value)) {
      const int policy = settings_.encode_invalid_numbers;
      if (policy == JsonSettings::kOff) refuse(index, "must not be NaN or Inf");
      if (policy == JsonSettings::kAsNull) return out_.add("null");
      if (std::isnan(value)) return out_.add("nan");
    }
    std::array<char, 32> text{};
    const char* end = std::to_chars(text.data(), text.data() + text.size(), value,
                                    std::chars_format::general, settings_.encode_number_precision)
                          .ptr;
    out_.add({text.data(), static_cast<std::size_t>(end - text.data())});
  }

  void open_table() {
    const std::size_t most =
        std::min<std::size_t>(settings_.encode_max_depth, vm_.limits().nesting);
    if (open_.size() >= most || lua_checkstack(state_, LUA_MINSTACK) == 0) {
      fail(state_, "Cannot serialise, excessive nesting (%d)", static_cast<int>(open_.size() + 1));
    }
    unwrap_proxy(state_, -1);
    if (const std::optional<std::size_t> length = array_length()) {
      out_.add('[');
      open_.push_back({Kind::array, 0, *length});
    } else {
      out_.add('{');
      lua_pushnil(state_);
      open_.push_back({Kind::map, 0, 0});
    }
  }

  bool is_marked_as_array() {
    if (lua_getmetatable(state_, -1) == 0) return false;
    unwrap_proxy(state_, -1);
    push_field(state_, Slot::json_array_mark);
    const bool marked = lua_toboolean(state_, -1) != 0;
    lua_pop(state_, 2);
    return marked;
  }

  // A table is an array if it has keys, all are positive integers, and few are missing.
  std::optional<std::size_t> array_length() {
    if (is_marked_as_array()) return lua_objlen(state_, -1);
    double highest = 0;
    double count = 0;
    for (lua_pushnil(state_); lua_next(state_, -2) != 0; lua_pop(state_, 1), ++count) {
      const double key = lua_type(state_, -2) == LUA_TNUMBER ? lua_tonumber(state_, -2) : 0;
      if (key < 1 || key > INT32_MAX || std::floor(key) != key) {
        lua_pop(state_, 2);
        return std::nullopt;
      }
      highest = std::max(highest, key);
    }
    if (count == 0) return std::nullopt;
    if (settings_.encode_sparse_ratio > 0 && highest > count * settings_.encode_sparse_ratio &&
        highest > settings_.encode_sparse_safe) {
      if (settings_.encode_sparse_as_object == JsonSettings::kOn) return std::nullopt;
      refuse(-1, "excessively sparse array");
    }
    return static_cast<std::size_t>(highest);
  }

  // The key is below its value.
  void write_key() {
    if (lua_type(state_, -2) == LUA_TSTRING) {
      write_string(to_view(state_, -2));
    } else if (lua_type(state_, -2) == LUA_TNUMBER) {
      out_.add('"');
      write_number(-2);
      out_.add('"');
    } else {
      refuse(-2, "table key must be a number or string");
    }
    out_.add(':');
  }

  bool push_next_element() {
    for (; !open_.empty(); open_.pop_back()) {
      OpenTable& table = open_.back();
      const bool is_array = table.kind == Kind::array;
      if (is_array ? table.done < table.size : lua_next(state_, -2) != 0) {
        if (table.done++ > 0) out_.add(',');
        is_array ? lua_rawgeti(state_, -1, static_cast<int>(table.done)) : write_key();
        return true;
      }
      out_.add(is_array ? ']' : '}');
      lua_pop(state_, 1);
    }
    return false;
  }

  lua_State* state_;
  Vm& vm_;
  std::vector<OpenTable>& open_;
  const JsonSettings& settings_;
  Buffer out_;
};

}  // namespace

void encode_json(lua_State* state, int index, const JsonSettings& settings) {
  Encoder(state, settings).encode(index);
}

}  // namespace inlay::lua
