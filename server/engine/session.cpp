#include "server/engine/session.hpp"

#include "server/engine/blocking.hpp"

namespace inlay::detail {

Session::Session() = default;
Session::~Session() = default;

}  // namespace inlay::detail
