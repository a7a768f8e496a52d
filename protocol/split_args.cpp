#include "protocol/split_args.hpp"

#include <charconv>

namespace inlay::detail {
namespace {

constexpr std::string_view kSpaces = " \t\r\n\v\f";
constexpr std::string_view kArgEnds = " \t\r\n";
constexpr std::string_view kEscapeLetters = "nrtab";
constexpr std::string_view kEscapedBytes = "\n\r\t\a\b";

bool is_one_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

char take(std::string_view& rest) {
  const char c = rest.front();
  rest.remove_prefix(1);
  return c;
}

// `rest` follows a backslash, and is not empty.
char take_escape(std::string_view& rest) {
  const char c = take(rest);
  if (c == 'x' && rest.size() >= 2) {
    unsigned char byte = 0;
    const char* end = rest.data() + 2;
    if (std::from_chars(rest.data(), end, byte, 16).ptr == end) {
      rest.remove_prefix(2);
      return static_cast<char>(byte);
    }
  }
  const std::size_t letter = kEscapeLetters.find(c);
  return letter == std::string_view::npos ? c : kEscapedBytes[letter];
}

// `rest` follows an opening quote. Returns whether the closing one is there and ends the argument.
bool take_quoted(std::string_view& rest, char quote, std::string& arg) {
  while (!rest.empty()) {
    const char c = take(rest);
    if (c == quote) return rest.empty() || is_one_of(rest.front(), kSpaces);
    const bool escapes = c == '\\' && !rest.empty() && (quote == '"' || rest.front() == quote);
    arg += escapes ? take_escape(rest) : c;
  }
  return false;
}

}  // namespace

std::optional<std::vector<std::string>> split_args(std::string_view line) {
  std::vector<std::string> args;
  while (!line.empty()) {
    if (is_one_of(line.front(), kSpaces)) {
      line.remove_prefix(1);
      continue;
    }
    std::string& arg = args.emplace_back();
    while (!line.empty() && !is_one_of(line.front(), kArgEnds)) {
      const char c = take(line);
      if (c == '"' || c == '\'') {
        if (!take_quoted(line, c, arg)) return std::nullopt;
        break;
      }
      arg += c;
    }
  }
  return args;
}

std::string quote_arg(std::string_view arg) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char c : arg) {
    const auto byte = static_cast<unsigned char>(c);
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (byte >= ' ' && byte <= '~') {
      quoted += c;
    } else if (is_one_of(c, kEscapedBytes)) {
      quoted += {'\\', kEscapeLetters[kEscapedBytes.find(c)]};
    } else {
      quoted += {'\\', 'x', kHexDigits[byte >> 4], kHexDigits[byte & 15]};
    }
  }
  quoted += '"';
  return quoted;
}

}  // namespace inlay::detail
