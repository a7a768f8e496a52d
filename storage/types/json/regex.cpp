// Running a regular expression.

#include "storage/types/json/regex.hpp"

#include <algorithm>

#include "storage/types/json/utf8.hpp"

namespace inlay::detail {
namespace {

// Before the text and after it.
constexpr char32_t kNoCharacter = 0xffffffff;

// For the basic letters of the Latin, Greek and Cyrillic alphabets.
char32_t other_case(char32_t c) {
  struct Capitals {
    char32_t first;
    char32_t last;
    char32_t distance;
  };
  constexpr Capitals kCapitals[] = {{'A', 'Z', 32},     {0xc0, 0xd6, 32},   {0xd8, 0xde, 32},
                                    {0x391, 0x3ab, 32}, {0x400, 0x40f, 80}, {0x410, 0x42f, 32}};
  for (const auto& [first, last, distance] : kCapitals) {
    if (c >= first && c <= last) return c + distance;
    if (c >= first + distance && c <= last + distance) return c - distance;
  }
  return c;
}

bool is_word_character(char32_t c) {
  return std::ranges::any_of(kWordCharacters,
                             [&](auto range) { return c >= range.first && c <= range.second; });
}

}  // namespace

bool Regex::CharacterSet::contains(char32_t character) const {
  const char32_t other = ignores_case ? other_case(character) : character;
  return is_negated != std::ranges::any_of(ranges, [&](auto range) {
           return (character >= range.first && character <= range.second) ||
                  (other >= range.first && other <= range.second);
         });
}

bool Regex::holds(Op assertion, char32_t before, char32_t after) {
  switch (assertion) {
    case Op::text_start: return before == kNoCharacter;
    case Op::text_end: return after == kNoCharacter;
    case Op::line_start: return before == kNoCharacter || before == '\n';
    case Op::line_end: return after == kNoCharacter || after == '\n';
    default:
      return (is_word_character(before) != is_word_character(after)) ==
             (assertion == Op::word_edge);
  }
}

bool Regex::search(std::string_view text, WorkLimit& work) {
  // A step here is much cheaper than a step through a document.
  constexpr std::size_t kInstructionsPerStep = 16;
  reached_at_.resize(program_.size());
  std::vector<std::size_t> threads;
  std::vector<std::size_t> survivors;
  std::size_t done = 0;
  for (char32_t before = kNoCharacter;; threads.swap(survivors)) {
    const char32_t next = text.empty() ? kNoCharacter : take_character(text);
    ++place_;
    for (threads.push_back(0); !threads.empty(); ++done) {
      const std::size_t at = threads.back();
      threads.pop_back();
      if (at == program_.size()) return true;
      if (std::exchange(reached_at_[at], place_) == place_) continue;
      const auto [op, argument] = program_[at];
      if (op == Op::consume) {
        done += sets_[argument].ranges.size() / kInstructionsPerStep;
        if (sets_[argument].contains(next)) survivors.push_back(at + 1);
      } else if (op == Op::fork || op == Op::jump) {
        threads.push_back(at + argument);
        if (op == Op::fork) threads.push_back(at + 1);
      } else if (holds(op, before, next)) {
        threads.push_back(at + 1);
      }
    }
    work.spend(done / kInstructionsPerStep);
    done %= kInstructionsPerStep;
    if (next == kNoCharacter) return false;
    before = next;
  }
}

}  // namespace inlay::detail
