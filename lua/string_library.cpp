#include <algorithm>
#include <cstring>

#include "lua/buffer.hpp"
#include "lua/characters.hpp"
#include "lua/libraries.hpp"
#include "lua/pattern.hpp"
#include "lua/vm.hpp"
#include "protocol/up_to_nul.hpp"

namespace inlay::lua {
namespace {

struct Span {
  std::size_t start;
  std::size_t end;
};

void push_size(lua_State* state, std::size_t size) {
  lua_pushinteger(state, static_cast<lua_Integer>(size));
}

bool take_anchor(std::string_view& pattern) {
  const bool anchored = pattern.starts_with('^');
  if (anchored) pattern.remove_prefix(1);
  return anchored;
}

// Argument 3 as an offset; a negative one counts from the end.
std::size_t start_offset(lua_State* state, std::string_view subject) {
  const auto size = static_cast<lua_Integer>(subject.size());
  const lua_Integer given = luaL_optinteger(state, 3, 1);
  return static_cast<std::size_t>(
      std::clamp<lua_Integer>(given < 0 ? size + given : given - 1, 0, size));
}

// The first match that starts in [first, last].
std::optional<Span> search(Matcher& matcher, std::size_t first, std::size_t last) {
  for (std::size_t start = first; start <= last; ++start) {
    if (start < last) start = matcher.skip_to_candidate(start);
    if (const auto end = matcher.match_at(start)) return Span{start, *end};
  }
  return std::nullopt;
}

int push_nil(lua_State* state) {
  lua_pushnil(state);
  return 1;
}

int push_span(lua_State* state, Span span) {
  push_size(state, span.start + 1);
  push_size(state, span.end);
  return 2;
}

// memmem takes linear time, which std::string_view::find does not promise.
int find_plain(lua_State* state, std::string_view subject, std::size_t from,
               std::string_view text) {
  Vm::of(state).charge(state, (subject.size() - from) / 1024);
  const void* found =
      memmem(subject.data() + from, subject.size() - from, text.data(), text.size());
  if (found == nullptr) return push_nil(state);
  const auto start = static_cast<std::size_t>(static_cast<const char*>(found) - subject.data());
  return push_span(state, {start, start + text.size()});
}

template <bool kReportsSpan>
int find_or_match(lua_State* state) {
  const std::string_view subject = check_view(state, 1);
  std::string_view pattern = check_view(state, 2);
  const std::size_t from = start_offset(state, subject);
  if (kReportsSpan &&
      (lua_toboolean(state, 4) != 0 ||
       detail::up_to_nul(pattern).find_first_of("^$*+?.([%-") == std::string_view::npos)) {
    return find_plain(state, subject, from, pattern);
  }
  const bool anchored = take_anchor(pattern);
  Matcher matcher(state, subject, pattern);
  const std::optional<Span> span = search(matcher, from, anchored ? from : subject.size());
  if (!span) return push_nil(state);
  if (!kReportsSpan) return matcher.push_captures();
  push_span(state, *span);
  return 2 + (matcher.capture_count() > 0 ? matcher.push_captures() : 0);
}

// The upvalues are the subject, the pattern and the offset to go on from.
int next_match(lua_State* state) {
  const std::string_view subject = to_view(state, lua_upvalueindex(1));
  Matcher matcher(state, subject, to_view(state, lua_upvalueindex(2)));
  const auto from = static_cast<std::size_t>(lua_tointeger(state, lua_upvalueindex(3)));
  const std::optional<Span> span = search(matcher, from, subject.size());
  if (!span) return 0;
  push_size(state, std::max(span->end, span->start + 1));
  lua_replace(state, lua_upvalueindex(3));
  return matcher.push_captures();
}

int gmatch(lua_State* state) {
  check_view(state, 1);
  check_view(state, 2);
  lua_settop(state, 2);
  lua_pushinteger(state, 0);
  lua_pushcclosure(state, guarded<next_match>, 3);
  return 1;
}

void add_template(lua_State* state, Buffer& out, const Matcher& matcher, std::string_view whole) {
  const std::string_view text = to_view(state, 3);
  Vm::of(state).charge(state, text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      out.add(text[i]);
      continue;
    }
    const char escaped = ++i < text.size() ? text[i] : '\0';
    if (!is_digit(escaped)) {
      out.add(escaped);
    } else if (escaped == '0') {
      out.add(whole);
    } else {
      matcher.push_capture(escaped - '1');
      out.add(to_view(state, -1));
      lua_pop(state, 1);
    }
  }
}

void add_replacement(lua_State* state, Buffer& out, const Matcher& matcher,
                     std::string_view whole) {
  if (lua_isstring(state, 3) != 0) return add_template(state, out, matcher, whole);
  if (lua_isfunction(state, 3)) {
    lua_pushvalue(state, 3);
    lua_call(state, matcher.push_captures(), 1);
  } else {
    matcher.push_capture(0);
    lua_gettable(state, 3);
  }
  if (lua_toboolean(state, -1) == 0) {
    out.add(whole);
  } else if (lua_isstring(state, -1) != 0) {
    out.add(to_view(state, -1));
  } else {
    fail(state, "invalid replacement value (a %s)", luaL_typename(state, -1));
  }
  lua_pop(state, 1);
}

int gsub(lua_State* state) {
  const std::string_view subject = check_view(state, 1);
  std::string_view pattern = check_view(state, 2);
  const int most = luaL_optint(state, 4, INT32_MAX);
  luaL_argcheck(state,
                lua_isstring(state, 3) != 0 || lua_isfunction(state, 3) || lua_istable(state, 3), 3,
                "string/function/table expected");

  const bool anchored = take_anchor(pattern);
  Matcher matcher(state, subject, pattern);
  Buffer out(state);
  std::size_t copied = 0;
  int count = 0;
  for (std::size_t from = 0; count < most; ++count) {
    const std::optional<Span> span = search(matcher, from, anchored ? 0 : subject.size());
    if (!span) break;
    out.add(subject.substr(copied, span->start - copied));
    add_replacement(state, out, matcher, subject.substr(span->start, span->end - span->start));
    copied = span->end;
    from = std::max(span->end, span->start + 1);
  }
  out.add(subject.substr(copied));
  out.push_result();
  lua_pushinteger(state, count);
  return 2;
}

// Lua's own takes a step per repeat, even of an empty string.
int repeat(lua_State* state) {
  const std::string_view text = check_view(state, 1);
  const std::size_t count = std::max(luaL_checkint(state, 2), 0);
  if (count > 0 && text.size() > Vm::of(state).limits().memory / count) fail_for_memory(state);
  Buffer out(state);
  const std::size_t size = text.size() * count;
  char* bytes = out.extend(size);
  for (std::size_t filled = text.copy(bytes, size); filled < size; filled *= 2) {
    std::copy_n(bytes, std::min(filled, size - filled), bytes + filled);
  }
  out.push_result();
  return 1;
}

}  // namespace

void harden_string_library(lua_State* state) {
  add_functions(state, {{"find", guarded<find_or_match<true>>},
                        {"match", guarded<find_or_match<false>>},
                        {"gfind", gmatch},
                        {"gmatch", gmatch},
                        {"gsub", guarded<gsub>},
                        {"rep", repeat}});
}

}  // namespace inlay::lua
