#pragma once

#include <stdexcept>
#include <string>

namespace inlay::detail {

// The peer's bytes are not RESP, or pass a limit. Nothing after them can be trusted.
class ProtocolError : public std::runtime_error {
 public:
  explicit ProtocolError(const std::string& cause)
      : std::runtime_error("Protocol error: " + cause) {}
};

}  // namespace inlay::detail
