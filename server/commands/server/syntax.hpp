#pragma once

// Reads a command's `syntax` into the tree of arguments that COMMAND DOCS gives. In that notation
// [a] is optional, <a | b> is a choice, "a [a ...]" repeats, and an argument in capitals is a
// keyword.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inlay::detail {

struct SyntaxNode {
  enum class Kind : std::uint8_t { value, keyword, choice, sequence };

  Kind kind = Kind::value;
  std::string name;
  std::string_view token;  // The keyword, alone or in front of the rest.
  bool optional = false;
  bool multiple = false;
  bool token_repeats = false;
  std::vector<SyntaxNode> children;

  bool operator==(const SyntaxNode&) const = default;
};

// Throws std::invalid_argument if the brackets do not match.
std::vector<SyntaxNode> parse_syntax(std::string_view syntax);

}  // namespace inlay::detail
