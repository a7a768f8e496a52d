#include "server/engine/stats.hpp"

#include <algorithm>
#include <utility>

namespace inlay::detail {

void Stats::count_error(std::string_view text) noexcept {
  // Scripts choose their own codes, so the table is bounded.
  constexpr std::size_t kMaxCodes = 128;
  constexpr std::size_t kMaxCodeLength = 32;

  ++error_replies;
  const std::size_t space = text.substr(0, kMaxCodeLength).find(' ');
  const std::string_view code = space == std::string_view::npos ? "ERR" : text.substr(0, space);
  if (const auto found = errors.find(code); found != errors.end()) {
    ++found->second;
  } else if (errors.size() < kMaxCodes) {
    try {
      errors.emplace(code, 1);
    } catch (const std::bad_alloc&) {
      // The total still has it.
    }
  }
}

void Stats::reset() {
  std::ranges::fill(commands, CommandStats{});
  *this = {.commands = std::move(commands)};
}

}  // namespace inlay::detail
