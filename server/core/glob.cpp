#include "server/core/glob.hpp"

#include <algorithm>

#include "protocol/args.hpp"

namespace inlay::detail {
namespace {

struct Step {
  bool matches;
  std::size_t length;  // Of the pattern's element.
};

signed char fold(char c, LetterCase letter_case) {
  return static_cast<signed char>(letter_case == LetterCase::ignore ? ascii_lower(c) : c);
}

// `pattern` starts with '['. A class that is never closed runs to the end.
Step match_class(std::string_view pattern, char c, LetterCase letter_case) {
  const bool negated = pattern.substr(1).starts_with('^');
  const signed char folded = fold(c, letter_case);
  bool found = false;
  std::size_t at = negated ? 2 : 1;
  for (; at < pattern.size() && pattern[at] != ']'; ++at) {
    if (pattern[at] == '\\' && at + 1 < pattern.size()) {
      found |= pattern[++at] == c;
    } else if (at + 2 < pattern.size() && pattern[at + 1] == '-') {
      const signed char a = fold(pattern[at], letter_case);
      const signed char b = fold(pattern[at + 2], letter_case);
      found |= std::min(a, b) <= folded && folded <= std::max(a, b);
      at += 2;
    } else {
      found |= fold(pattern[at], letter_case) == folded;
    }
  }
  return {found != negated, std::min(at + 1, pattern.size())};
}

Step match_one(std::string_view pattern, char c, LetterCase letter_case) {
  if (pattern.front() == '?') return {true, 1};
  if (pattern.front() == '[') return match_class(pattern, c, letter_case);
  const std::size_t length = pattern.front() == '\\' && pattern.size() > 1 ? 2 : 1;
  return {fold(pattern[length - 1], letter_case) == fold(c, letter_case), length};
}

}  // namespace

bool glob_matches(std::string_view pattern, std::string_view text, LetterCase letter_case) {
  // In Redis not even a star matches the empty string.
  if (text.empty()) return pattern.empty();

  // Only the latest star needs backtracking, since it can match whatever an earlier one could.
  bool seen_star = false;
  std::string_view after_star;
  std::string_view star_text;
  while (!text.empty()) {
    if (pattern.starts_with('*')) {
      pattern.remove_prefix(1);
      if (pattern.empty()) return true;
      seen_star = true;
      after_star = pattern;
      star_text = text;
      continue;
    }
    const Step step = pattern.empty() ? Step{} : match_one(pattern, text.front(), letter_case);
    if (step.matches) {
      pattern.remove_prefix(step.length);
      text.remove_prefix(1);
    } else if (seen_star) {
      star_text.remove_prefix(1);
      pattern = after_star;
      text = star_text;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*') == std::string_view::npos;
}

}  // namespace inlay::detail
