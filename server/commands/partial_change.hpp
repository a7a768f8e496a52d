#pragma once

// A command that changes many elements can run out of memory between two of them. What it has done
// by then stands, so watchers and the AOF must hear of it even though the command fails.

#include <cstddef>

#include "server/core/call.hpp"

namespace inlay::detail {

// Calls `declare` after `change`, whether or not that throws.
template <class Change, class Declare>
void change_then_declare(Change&& change, Declare&& declare) {
  try {
    change();
  } catch (...) {
    declare();
    throw;
  }
  declare();
}

// For "COMMAND key element [element ...]", where an element is `width` arguments: calls `change`
// with the arguments of each, and then `declare` unless none was done. If one throws, the command
// is logged as far as it got. The elements start at the argument `first`.
template <class Change, class Declare>
void change_each(Call& call, std::size_t width, Change&& change, Declare&& declare,
                 std::size_t first = 2) {
  std::size_t next = first;
  change_then_declare(
      [&] {
        for (; next < call.arg_count(); next += width) change(call.args().subspan(next, width));
      },
      [&] {
        if (next == first) return;
        declare();
        if (next < call.arg_count()) call.log_as(call.args().first(next));
      });
}

}  // namespace inlay::detail
