// Running ARGREP's regular expressions.

#include "server/commands/array/regex.hpp"

namespace inlay::detail {
namespace {

bool is_word_byte(char byte) {
  const int lower = byte | 0x20;
  return (byte >= '0' && byte <= '9') || (lower >= 'a' && lower <= 'z') || byte == '_';
}

struct BytePlace {
  bool is(RegexOp anchor) const {
    const bool at_start = position == 0;
    const bool at_end = position == text.size();
    const bool after_word = !at_start && is_word_byte(text[position - 1]);
    const bool before_word = !at_end && is_word_byte(text[position]);
    switch (anchor) {
      case RegexOp::text_start: return at_start;
      case RegexOp::text_end: return at_end;
      case RegexOp::word_start: return !after_word && before_word;
      case RegexOp::word_end: return after_word && !before_word;
      // As in Redis, both ends of the text are edges, whatever is next to them.
      default:
        return (at_start || at_end || after_word != before_word) == (anchor == RegexOp::word_edge);
    }
  }
  bool next_is_in(std::ptrdiff_t set) const {
    return position < text.size() && program.sets[set][static_cast<unsigned char>(text[position])];
  }
  bool advance(std::size_t /*steps_taken*/) { return position++ < text.size(); }

  const ByteRegex::Program& program;
  std::string_view text;
  std::size_t position = 0;
};

}  // namespace

bool ByteRegex::is_found_in(std::string_view text) {
  return search_.run(program_.steps, BytePlace{program_, text});
}

}  // namespace inlay::detail
