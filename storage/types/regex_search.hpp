#pragma once

// What the regular expressions of ARGREP and of JSONPath share. Their dialects and alphabets
// differ, so each has its own compiler, and both run here.

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace inlay::detail {

enum class RegexOp : std::uint8_t {
  consume,  // A character of the set whose number is the argument.
  jump,     // By as many steps as the argument says.
  fork,     // Goes on both with the next step and as `jump` does.
  // These go on only at such a place in the text.
  text_start,
  text_end,
  line_start,
  line_end,
  word_start,
  word_end,
  word_edge,
  no_word_edge,
};

struct RegexStep {
  RegexOp op;
  std::ptrdiff_t argument = 0;
};

// To run past its end is to match.
using RegexProgram = std::vector<RegexStep>;

// Follows every alternative at once, so it does not recurse, and takes at most the text's length
// times the program's. It keeps its memory for the next search. One thread at a time may use it.
class RegexSearch {
 public:
  // Whether the program matches anywhere. `place` starts before the text's first character, and
  // has:
  //   bool is(RegexOp anchor)
  //   bool next_is_in(std::ptrdiff_t set)    False at the end of the text.
  //   bool advance(std::size_t steps_taken)  Passes a character. False if there was none.
  template <class Place>
  bool run(const RegexProgram& program, Place place) {
    reached_in_.resize(program.size());
    threads_.clear();
    for (;; threads_.swap(survivors_)) {
      ++round_;
      survivors_.clear();
      std::size_t steps = 0;
      for (threads_.push_back(0); !threads_.empty(); ++steps) {
        const std::size_t at = threads_.back();
        threads_.pop_back();
        if (at == program.size()) return true;
        if (std::exchange(reached_in_[at], round_) == round_) continue;
        const auto [op, argument] = program[at];
        if (op == RegexOp::consume) {
          if (place.next_is_in(argument)) survivors_.push_back(at + 1);
        } else if (op == RegexOp::fork || op == RegexOp::jump) {
          threads_.push_back(at + argument);
          if (op == RegexOp::fork) threads_.push_back(at + 1);
        } else if (place.is(op)) {
          threads_.push_back(at + 1);
        }
      }
      if (!place.advance(steps)) return false;
    }
  }

 private:
  std::vector<std::size_t> threads_;       // The steps to follow at this place,
  std::vector<std::size_t> survivors_;     // and at the next.
  std::vector<std::uint64_t> reached_in_;  // For each step, the last round that came to it.
  std::uint64_t round_ = 0;
};

}  // namespace inlay::detail
