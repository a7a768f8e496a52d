#include "lua/script_reply.hpp"

#include <algorithm>
#include <array>

#include "lua/characters.hpp"
#include "lua/vm.hpp"
#include "protocol/seventeen_digits.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

// The stack holds each open table, and above a map or a set, the key that its walk has reached.
class ScriptReply {
 public:
  ScriptReply(lua_State* state, ReplyWriter& reply)
      : state_(state), vm_(Vm::of(state)), open_(vm_.scratch().open_tables), reply_(reply) {}

  void write() {
    open_.clear();
    do {
      vm_.charge(state_);
      write_top();
    } while (push_next_element());
  }

 private:
  using Kind = OpenTable::Kind;

  void write_top() {
    switch (lua_type(state_, -1)) {
      case LUA_TSTRING: reply_.bulk(to_view(state_, -1)); break;
      case LUA_TNUMBER: reply_.integer(truncate(lua_tonumber(state_, -1))); break;
      case LUA_TBOOLEAN: write_boolean(lua_toboolean(state_, -1) != 0); break;
      case LUA_TTABLE:
        if (!write_tagged_value() && open_aggregate()) return;
        break;
      default: reply_.null();
    }
    lua_pop(state_, 1);
  }

  void write_boolean(bool value) {
    if (vm_.run().protocol == detail::Protocol::resp3) return reply_.boolean(value);
    value ? reply_.integer(1) : reply_.null();
  }

  void write_error(std::string_view text, bool from_command) {
    reply_.error(text);
    vm_.backend().count_error(text, from_command);
  }

  // If the table on top has a field of that type, pushes it.
  bool find(Slot name, int type) {
    if (push_field(state_, name) == type) return true;
    lua_pop(state_, 1);
    return false;
  }

  // The table keeps the text alive.
  std::optional<std::string_view> find_text(Slot name) {
    if (!find(name, LUA_TSTRING)) return std::nullopt;
    const std::string_view text = to_view(state_, -1);
    lua_pop(state_, 1);
    return text;
  }

  bool write_tagged_value() {
    if (const auto error = find_text(Slot::err)) {
      push_field(state_, Slot::already_counted);
      write_error(detail::up_to_nul(*error), lua_toboolean(state_, -1) != 0);
      lua_pop(state_, 1);
    } else if (const auto status = find_text(Slot::ok)) {
      reply_.status(detail::up_to_nul(*status));
    } else if (find(Slot::real, LUA_TNUMBER)) {
      const double value = lua_tonumber(state_, -1);
      vm_.backend().prints_17_digits() ? reply_.real_text(detail::SeventeenDigits(value).view())
                                       : reply_.real(value);
      lua_pop(state_, 1);
    } else if (const auto digits = find_text(Slot::big_number)) {
      std::string& line = vm_.scratch().text.assign(*digits);
      std::ranges::replace_if(line, is_line_break, ' ');
      reply_.big_number(line);
    } else {
      return write_verbatim();
    }
    return true;
  }

  bool write_verbatim() {
    if (!find(Slot::verbatim_string, LUA_TTABLE)) return false;
    const auto format = find_text(Slot::format);
    const auto text = find_text(Slot::string);
    lua_pop(state_, 1);
    if (!format || !text) return false;
    std::array padded{' ', ' ', ' '};
    detail::up_to_nul(*format).copy(padded.data(), padded.size());
    reply_.verbatim(*text, {padded.data(), padded.size()});
    return true;
  }

  bool open_aggregate() {
    if (open_.size() >= vm_.reply_nesting() || lua_checkstack(state_, LUA_MINSTACK) == 0) {
      write_error("ERR reached lua stack limit", false);
      return false;
    }
    if (find(Slot::map, LUA_TTABLE)) {
      reply_.map(open_keyed(Kind::map));
    } else if (find(Slot::set, LUA_TTABLE)) {
      reply_.set(open_keyed(Kind::set));
    } else {
      reply_.array(open_array());
    }
    return true;
  }

  // An array ends at its first nil.
  std::size_t open_array() {
    std::size_t size = 0;
    for (bool more = true; more; size += more ? 1 : 0) {
      lua_rawgeti(state_, -1, static_cast<int>(size + 1));
      more = !lua_isnil(state_, -1);
      lua_pop(state_, 1);
    }
    open_.push_back({Kind::array, 0, size});
    return size;
  }

  std::size_t open_keyed(Kind kind) {
    lua_replace(state_, -2);
    std::size_t size = 0;
    for (lua_pushnil(state_); lua_next(state_, -2) != 0; lua_pop(state_, 1)) ++size;
    lua_pushnil(state_);
    open_.push_back({kind, 0, kind == Kind::map ? 2 * size : size});
    return size;
  }

  bool push_next_element() {
    for (; !open_.empty() && open_.back().done == open_.back().size; open_.pop_back()) {
      lua_pop(state_, open_.back().kind == Kind::array ? 1 : 2);
    }
    if (open_.empty()) return false;

    OpenTable& table = open_.back();
    ++table.done;
    if (table.kind == Kind::array) {
      lua_rawgeti(state_, -1, static_cast<int>(table.done));
    } else if (table.kind == Kind::map && table.done % 2 == 0) {
      // The value was left on top when its key was pushed.
    } else if (lua_next(state_, -2) == 0) {
      // Only the collector can have done this, to a weak table.
      fail(state_, "table changed while it was converted");
    } else {
      if (table.kind == Kind::set) lua_pop(state_, 1);
      lua_pushvalue(state_, table.kind == Kind::set ? -1 : -2);
    }
    return true;
  }

  lua_State* state_;
  Vm& vm_;
  std::vector<OpenTable>& open_;
  ReplyWriter& reply_;
};

}  // namespace

void write_script_reply(lua_State* state, ReplyWriter& reply) { ScriptReply(state, reply).write(); }

}  // namespace inlay::lua
