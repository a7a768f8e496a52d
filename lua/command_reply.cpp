#include "lua/command_reply.hpp"

#include <algorithm>
#include <limits>
#include <new>

#include "lua/characters.hpp"
#include "lua/vm.hpp"
#include "protocol/number.hpp"

namespace inlay::lua {

// Recursive, since commands nest their replies only a few levels deep.
class CommandReply::Builder {
 public:
  Builder(lua_State* state, const CommandReply& reply)
      : state_(state), vm_(Vm::of(state)), parts_(reply.parts_), texts_(reply.texts_) {}

  void push_next() {
    vm_.charge(state_);
    const Part part = parts_.empty() ? Part{Kind::nil, 0} : parts_.front();
    if (!parts_.empty()) parts_ = parts_.subspan(1);
    switch (part.kind) {
      case Kind::nil: return lua_pushnil(state_);
      case Kind::boolean: return lua_pushboolean(state_, static_cast<int>(part.number));
      case Kind::integer: return lua_pushnumber(state_, static_cast<double>(part.number));
      case Kind::bulk: return lua::push(state_, take_text(part));
      case Kind::status: return push_tagged_text(part, Slot::ok);
      case Kind::big_number: return push_tagged_text(part, Slot::big_number);
      case Kind::error: return push_error(part);
      case Kind::real: return push_real(part);
      case Kind::verbatim: return push_verbatim();
      case Kind::array: return push_array(static_cast<int>(part.number));
      case Kind::map: return push_keyed(part, Slot::map);
      case Kind::set: return push_keyed(part, Slot::set);
    }
  }

 private:
  std::string_view take_text(Part part) {
    const std::string_view text = texts_.substr(0, static_cast<std::size_t>(part.number));
    texts_.remove_prefix(text.size());
    return text;
  }

  void push_tagged_text(Part part, Slot tag) {
    lua::push(state_, take_text(part));
    wrap_in_table(state_, tag);
  }

  void push_error(Part part) {
    push_tagged_text(part, Slot::err);
    lua::push(state_, Slot::already_counted);
    lua_pushboolean(state_, 1);
    lua_rawset(state_, -3);
  }

  void push_real(Part part) {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    lua_pushnumber(state_, detail::parse_loose_double(take_text(part)).value_or(kNan));
    wrap_in_table(state_, Slot::real);
  }

  void push_verbatim() {
    lua_createtable(state_, 0, 2);
    for (const Slot field : {Slot::format, Slot::string}) {
      lua::push(state_, field);
      push_next();
      lua_rawset(state_, -3);
    }
    wrap_in_table(state_, Slot::verbatim_string);
  }

  void open_table(int array_size) {
    luaL_checkstack(state_, LUA_MINSTACK, "reply is nested too deeply");
    lua_createtable(state_, array_size, 0);
  }

  void push_array(int size) {
    open_table(size);
    for (int i = 1; i <= size; ++i) {
      push_next();
      lua_rawseti(state_, -2, i);
    }
  }

  void push_keyed(Part part, Slot tag) {
    open_table(0);
    for (std::int64_t i = 0; i < part.number; ++i) {
      push_next();
      part.kind == Kind::map ? push_next() : lua_pushboolean(state_, 1);
      lua_rawset(state_, -3);
    }
    wrap_in_table(state_, tag);
  }

  lua_State* state_;
  Vm& vm_;
  std::span<const Part> parts_;
  std::string_view texts_;
};

void CommandReply::push_value(lua_State* state) const { Builder(state, *this).push_next(); }

void CommandReply::reset(detail::Protocol protocol, std::size_t max_size) {
  set_protocol(protocol);
  max_size_ = max_size;
  discard_reply();
}

void CommandReply::rewind(Level /*level*/) noexcept {
  parts_.clear();
  texts_.clear();
}

void CommandReply::release_if_over(std::size_t size) noexcept {
  if (parts_.capacity() * sizeof(Part) + texts_.capacity() <= size) return;
  std::vector<Part>().swap(parts_);
  std::string().swap(texts_);
}

void CommandReply::aggregate(detail::Aggregate kind, std::size_t size) {
  if (size > max_size_ / sizeof(Part) || size >= std::numeric_limits<int>::max()) {
    throw std::bad_alloc();
  }
  add(kind == detail::Aggregate::map   ? Kind::map
      : kind == detail::Aggregate::set ? Kind::set
                                       : Kind::array,
      static_cast<std::int64_t>(size));
}

void CommandReply::resp3_verbatim(std::string_view text, std::string_view format) {
  add(Kind::verbatim, 0);
  bulk(format);
  bulk(text);
}

void CommandReply::take_room(std::size_t size) {
  if (parts_.size() * sizeof(Part) + texts_.size() + size > max_size_) throw std::bad_alloc();
}

void CommandReply::add(Kind kind, std::int64_t number) {
  take_room(sizeof(Part));
  parts_.push_back({kind, number});
}

void CommandReply::add_text(Kind kind, std::string_view text) {
  take_room(text.size());
  texts_.append(text);
  add(kind, static_cast<std::int64_t>(text.size()));
}

void CommandReply::add_line(Kind kind, std::string_view text) {
  add_text(kind, text);
  std::replace_if(texts_.end() - static_cast<std::ptrdiff_t>(text.size()), texts_.end(),
                  is_line_break, ' ');
}

}  // namespace inlay::lua
