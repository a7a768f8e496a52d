#include "server/core/engine.hpp"

namespace inlay::detail {

std::string_view inlay_version() { return INLAY_VERSION; }

}  // namespace inlay::detail
