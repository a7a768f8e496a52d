#pragma once

#include <string_view>

namespace inlay::detail {

enum class LetterCase : bool { exact, ignore };

// Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and `\`. It does not recurse, and takes at most time
// proportional to the product of the two lengths.
bool glob_matches(std::string_view pattern, std::string_view text,
                  LetterCase letter_case = LetterCase::exact);

}  // namespace inlay::detail
