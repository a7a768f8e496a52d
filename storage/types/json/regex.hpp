#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/types/json/work_limit.hpp"

namespace inlay::detail {

using CharacterRange = std::pair<char32_t, char32_t>;

// In order. Beyond ASCII, these are the letters of the Latin, Greek and Cyrillic alphabets.
inline constexpr CharacterRange kWordCharacters[] = {{'0', '9'},    {'A', 'Z'},     {'_', '_'},
                                                     {'a', 'z'},    {0xc0, 0xd6},   {0xd8, 0xf6},
                                                     {0xf8, 0x24f}, {0x388, 0x3f5}, {0x400, 0x481}};

// The regular expressions of a path's `=~`; docs/json.md has the syntax. A search follows every
// alternative at once, so its time is linear in the text, and it does not recurse. One thread at a
// time may use it.
class Regex {
 public:
  // None if the pattern is invalid, which in Redis matches nothing. Throws JsonError for a pattern
  // that may be valid there but cannot be run here.
  static std::optional<Regex> compile(std::string_view pattern, WorkLimit& work);

  // Whether it matches anywhere in the text.
  bool search(std::string_view text, WorkLimit& work);

 private:
  friend class RegexCompiler;

  struct CharacterSet {
    std::vector<CharacterRange> ranges;
    bool is_negated = false;
    bool ignores_case = false;

    bool contains(char32_t character) const;
  };

  enum class Op : std::uint8_t {
    consume,  // A character of the set whose number is the argument.
    fork,     // Goes on both with the next instruction and as `jump` does.
    jump,     // By as many instructions as the argument says.
    text_start,
    text_end,
    line_start,
    line_end,
    word_edge,
    no_word_edge,
  };
  struct Instruction {
    Op op;
    std::ptrdiff_t argument = 0;
  };
  // To run past its end is to match.
  using Program = std::vector<Instruction>;

  static bool holds(Op assertion, char32_t before, char32_t after);

  Program program_;
  std::vector<CharacterSet> sets_;
  // For each instruction, the last `place_` at which a search reached it.
  std::vector<std::size_t> reached_at_;
  std::size_t place_ = 0;
};

}  // namespace inlay::detail
