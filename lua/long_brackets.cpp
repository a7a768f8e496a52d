#include "lua/long_brackets.hpp"

#include <algorithm>
#include <optional>

#include "lua/buffer.hpp"

namespace inlay::lua {
namespace {

// The count of "=" in the long bracket that `text` starts with. `bracket` is '[' or ']'.
std::optional<std::size_t> bracket_level(std::string_view text, char bracket) {
  if (!text.starts_with(bracket)) return std::nullopt;
  const std::size_t end = text.find_first_not_of('=', 1);
  if (end == std::string_view::npos || text[end] != bracket) return std::nullopt;
  return end - 1;
}

std::size_t size_before_closing(std::string_view text, std::size_t level) {
  std::size_t size = 0;
  while (size < text.size() && bracket_level(text.substr(size), ']') != level) ++size;
  return size;
}

// Of the short string or line comment that `text` starts with, or else of one character.
std::size_t plain_token_size(std::string_view text) {
  if (text.starts_with("--")) {
    return bracket_level(text.substr(2), '[') ? 2
                                              : std::min(text.find_first_of("\r\n"), text.size());
  }
  if (text[0] != '"' && text[0] != '\'') return 1;
  std::size_t last = 1;
  while (last < text.size() && text[last] != text[0]) last += text[last] == '\\' ? 2 : 1;
  return std::min(last + 1, text.size());
}

std::size_t unused_level(std::string_view text) {
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const char c : text) {
    run = c == '=' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest + 1;
}

void add_bracket(Buffer& out, char bracket, std::size_t level) {
  out.add(bracket);
  std::fill_n(out.extend(level), level, '=');
  out.add(bracket);
}

}  // namespace

void push_with_wider_brackets(lua_State* state, std::string_view source) {
  Buffer out(state);
  while (!source.empty()) {
    const std::optional<std::size_t> level = bracket_level(source, '[');
    if (!level) {
      const std::size_t size = plain_token_size(source);
      out.add(source.substr(0, size));
      source.remove_prefix(size);
      continue;
    }
    source.remove_prefix(*level + 2);
    const std::string_view text = source.substr(0, size_before_closing(source, *level));
    source.remove_prefix(text.size());
    const bool nests = *level == 0 && text.find("[[") != std::string_view::npos;
    const std::size_t new_level = nests ? unused_level(text) : *level;
    add_bracket(out, '[', new_level);
    out.add(text);
    if (source.empty()) break;
    add_bracket(out, ']', new_level);
    source.remove_prefix(*level + 2);
  }
  out.push_result();
  lua_replace(state, -2);
}

}  // namespace inlay::lua
