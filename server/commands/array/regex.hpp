#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "server/core/glob.hpp"

namespace inlay::detail {

// A regular expression of ARGREP: POSIX's extended syntax over bytes, with the escapes and flags of
// TRE, the library that Redis uses. That library and the system's depend on the host's locale and
// put no bound on memory or stack. Here nothing recurses, and a search takes at most the text's
// length times the count of steps. Used by one thread at a time.
class ByteRegex {
 public:
  static constexpr std::size_t kMaxSteps = 100'000;

  enum class Op : std::uint8_t {
    byte_in,  // Takes a byte of the set whose number is `operand`.
    jump,     // Goes on `operand` steps from here.
    fork,     // Goes on there, and at the next step too.
    // These go on only at such a place in the text.
    text_start,
    text_end,
    word_start,
    word_end,
    word_edge,
    no_word_edge,
  };
  struct Step {
    Op op;
    std::int32_t operand = 0;
  };
  // It has matched when it gets past its last step.
  struct Program {
    std::vector<Step> steps;
    std::vector<std::bitset<256>> sets;
  };

  // Takes its steps from `steps_left`. Fails the command if they are too many or `pattern` is
  // wrong.
  ByteRegex(std::string_view pattern, LetterCase letter_case, std::size_t& steps_left);

  bool is_found_in(std::string_view text);

 private:
  bool follow(std::string_view text, std::size_t position);

  Program program_;
  std::vector<std::size_t> open_;          // The steps to follow at this position.
  std::vector<std::size_t> waiting_;       // Those that have got as far as wanting a byte.
  std::vector<std::uint64_t> visited_in_;  // By step, the last round that came to it.
  std::uint64_t round_ = 0;
};

// In regex_compiler.cpp.
ByteRegex::Program compile_regex(std::string_view pattern, LetterCase letter_case,
                                 std::size_t max_steps);

constexpr bool is_word_byte(int byte) {
  return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
         byte == '_';
}

}  // namespace inlay::detail
