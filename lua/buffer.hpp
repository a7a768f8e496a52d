#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "lua/vm.hpp"

namespace inlay::lua {

// Builds a string in memory that Lua owns and counts, so an error may abandon it. Unlike a
// luaL_Buffer it is small, and keeps to the one stack slot that its constructor pushes.
class Buffer {
 public:
  explicit Buffer(lua_State* state) : state_(state), slot_(lua_gettop(state) + 1) {
    lua_pushnil(state);
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;

  // Returns room for `count` more bytes, which the caller fills.
  char* extend(std::size_t count) {
    if (count > capacity_ - size_) grow(size_ + count);
    size_ += count;
    return bytes_ + size_ - count;
  }
  void add(char byte) { *extend(1) = byte; }
  void add(std::string_view text) { std::copy(text.begin(), text.end(), extend(text.size())); }

  std::size_t size() const { return size_; }
  void push_result() const { lua_pushlstring(state_, bytes_, size_); }

 private:
  void grow(std::size_t needed) {
    capacity_ = std::max(needed, 2 * capacity_);
    char* larger = static_cast<char*>(lua_newuserdata(state_, capacity_));
    std::copy_n(bytes_, size_, larger);
    bytes_ = larger;
    lua_replace(state_, slot_);
  }

  lua_State* state_;
  int slot_;
  std::array<char, 256> initial_;
  char* bytes_ = initial_.data();
  std::size_t size_ = 0;
  std::size_t capacity_ = initial_.size();
};

}  // namespace inlay::lua
