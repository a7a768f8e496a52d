#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>
#include <vector>

#include "server/core/glob.hpp"
#include "storage/types/regex_search.hpp"

namespace inlay::detail {

// A regular expression of ARGREP: POSIX's extended syntax over bytes, with the escapes and flags of
// TRE, the library that Redis uses. That library and the system's depend on the host's locale and
// put no bound on memory or stack. Used by one thread at a time.
class ByteRegex {
 public:
  static constexpr std::size_t kMaxSteps = 100'000;

  struct Program {
    RegexProgram steps;
    std::vector<std::bitset<256>> sets;
  };

  // Takes its steps from `steps_left`. Fails the command if they are too many or `pattern` is
  // wrong.
  ByteRegex(std::string_view pattern, LetterCase letter_case, std::size_t& steps_left);

  bool is_found_in(std::string_view text);

 private:
  Program program_;
  RegexSearch search_;
};

}  // namespace inlay::detail
