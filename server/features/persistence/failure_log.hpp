#pragma once

#include <exception>
#include <new>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"

namespace inlay::detail {

// Warns of a failure and its cause, or of the failure alone when memory has run out.
inline void log_failure(Engine& engine, std::string_view what,
                        const std::exception& cause) noexcept {
  try {
    engine.log(Verbosity::warning, std::string(what).append(": ").append(cause.what()));
  } catch (const std::bad_alloc&) {
    engine.log(Verbosity::warning, what);
  }
}

}  // namespace inlay::detail
