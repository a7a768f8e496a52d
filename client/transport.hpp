#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <vector>

#include "inlay/reply.hpp"
#include "protocol/args.hpp"

namespace inlay::detail {

// What carries a Client's commands, none of which is empty. Used by one thread at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual Reply call(Args words) = 0;
  virtual std::vector<Reply> pipeline(std::span<const Args> commands) = 0;
  // Without a timeout it waits for ever.
  virtual std::optional<Reply> receive(std::optional<std::chrono::milliseconds> timeout) = 0;
};

}  // namespace inlay::detail
