#pragma once

#include <memory>

#include "client/transport.hpp"

namespace inlay::detail {

class SharedFolder;

// A transport that follows a shared folder from owner to owner. It connects at its first call. When
// an owner goes, it sends the next one whatever is certain to have had no effect, and throws
// OutcomeUnknown for the rest. A transaction or a watch is lost, and using it further throws.
std::unique_ptr<Transport> make_folder_transport(std::shared_ptr<SharedFolder> folder);

}  // namespace inlay::detail
