#include "server/commands/array/regex.hpp"

namespace inlay::detail {
namespace {

bool is_at(ByteRegex::Op place, std::string_view text, std::size_t position) {
  using Op = ByteRegex::Op;
  const bool at_start = position == 0;
  const bool at_end = position == text.size();
  const bool after_word = !at_start && is_word_byte(text[position - 1]);
  const bool before_word = !at_end && is_word_byte(text[position]);
  switch (place) {
    case Op::text_start: return at_start;
    case Op::text_end: return at_end;
    case Op::word_start: return !after_word && before_word;
    case Op::word_end: return after_word && !before_word;
    // As in Redis, both ends of the text are edges, whatever is next to them.
    default: return (at_start || at_end || after_word != before_word) == (place == Op::word_edge);
  }
}

}  // namespace

ByteRegex::ByteRegex(std::string_view pattern, LetterCase letter_case, std::size_t& steps_left)
    : program_(compile_regex(pattern, letter_case, steps_left)),
      visited_in_(program_.steps.size()) {
  steps_left -= program_.steps.size();
}

bool ByteRegex::is_found_in(std::string_view text) {
  open_.clear();
  for (std::size_t position = 0;; ++position) {
    open_.push_back(0);
    if (follow(text, position)) return true;
    if (position == text.size()) return false;
    const auto byte = static_cast<unsigned char>(text[position]);
    for (const std::size_t at : waiting_) {
      if (program_.sets[program_.steps[at].operand][byte]) open_.push_back(at + 1);
    }
  }
}

// Follows each open step until it wants a byte. True if one gets past the last step.
bool ByteRegex::follow(std::string_view text, std::size_t position) {
  ++round_;
  waiting_.clear();
  while (!open_.empty()) {
    const std::size_t at = open_.back();
    open_.pop_back();
    if (at == program_.steps.size()) return true;
    if (visited_in_[at] == round_) continue;
    visited_in_[at] = round_;
    const Step step = program_.steps[at];
    if (step.op == Op::byte_in) {
      waiting_.push_back(at);
    } else if (step.op == Op::jump || step.op == Op::fork) {
      open_.push_back(at + step.operand);
      if (step.op == Op::fork) open_.push_back(at + 1);
    } else if (is_at(step.op, text, position)) {
      open_.push_back(at + 1);
    }
  }
  return false;
}

}  // namespace inlay::detail
