#pragma once

#include <string_view>

#include "inlay/export.hpp"

namespace inlay {

// The version of the library that is linked, as "major.minor.patch".
INLAY_API std::string_view version() noexcept;

}  // namespace inlay
