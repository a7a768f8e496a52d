#include "server/core/session.hpp"

#include "server/features/blocking/blocking.hpp"

namespace inlay::detail {

Session::Session() = default;
Session::~Session() = default;

}  // namespace inlay::detail
