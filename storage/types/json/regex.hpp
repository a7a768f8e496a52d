#pragma once

#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "storage/types/json/work_limit.hpp"
#include "storage/types/regex_search.hpp"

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

  class Place;

  RegexProgram program_;
  std::vector<CharacterSet> sets_;
  RegexSearch search_;
};

}  // namespace inlay::detail
