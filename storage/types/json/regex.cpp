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

class Regex::Place {
 public:
  Place(const Regex& regex, std::string_view text, WorkLimit& work)
      : sets_(regex.sets_), rest_(text), work_(work) {
    take_next();
  }

  bool is(RegexOp anchor) const {
    switch (anchor) {
      case RegexOp::text_start: return before_ == kNoCharacter;
      case RegexOp::text_end: return next_ == kNoCharacter;
      case RegexOp::line_start: return before_ == kNoCharacter || before_ == '\n';
      case RegexOp::line_end: return next_ == kNoCharacter || next_ == '\n';
      default:
        return (is_word_character(before_) != is_word_character(next_)) ==
               (anchor == RegexOp::word_edge);
    }
  }
  bool next_is_in(std::ptrdiff_t set) {
    unpaid_ += sets_[set].ranges.size() / kStepsPerUnit;
    return next_ != kNoCharacter && sets_[set].contains(next_);
  }
  bool advance(std::size_t steps_taken) {
    unpaid_ += steps_taken;
    work_.spend(unpaid_ / kStepsPerUnit);
    unpaid_ %= kStepsPerUnit;
    before_ = next_;
    take_next();
    return before_ != kNoCharacter;
  }

 private:
  // A step here is much cheaper than a step through a document.
  static constexpr std::size_t kStepsPerUnit = 16;

  void take_next() { next_ = rest_.empty() ? kNoCharacter : take_character(rest_); }

  const std::vector<CharacterSet>& sets_;
  std::string_view rest_;
  WorkLimit& work_;
  char32_t before_ = kNoCharacter;
  char32_t next_ = kNoCharacter;
  std::size_t unpaid_ = 0;
};

bool Regex::search(std::string_view text, WorkLimit& work) {
  return search_.run(program_, Place(*this, text, work));
}

}  // namespace inlay::detail
