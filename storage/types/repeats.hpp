#pragma once

namespace inlay::detail {

// Whether a random sample may hold an element twice. If not, it is no larger than its collection.
enum class Repeats : bool { forbidden, allowed };

}  // namespace inlay::detail
