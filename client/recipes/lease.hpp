#pragma once

// The steps on a lease: a key that holds its owner's token and expires. Each does nothing, and
// gives false, unless the key holds this token.

#include <chrono>
#include <string>
#include <string_view>

#include "client/recipes/link.hpp"

namespace inlay::detail {

// Leaves at least `span` from now.
bool extend_lease(Link& link, const std::string& key, std::string_view token,
                  std::chrono::milliseconds span);

// Deletes the key, and wakes those who wait on `wake`. Only with a `receipt` is the result right
// after a lost reply.
bool release_lease(Link& link, const std::string& key, const std::string& wake,
                   std::string_view token, const std::string* receipt = nullptr);

}  // namespace inlay::detail
