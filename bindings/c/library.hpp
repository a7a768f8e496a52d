#pragma once

// The object behind handle zero, and the stores, servers and tokens that it makes.

#include <stop_token>
#include <utility>

#include "bindings/c/object.hpp"
#include "inlay/store.hpp"

namespace inlay::c {

// Also takes zero.
std::shared_ptr<Object> target_of(inlay_handle handle);
// Zero gives one that never stops.
std::stop_token token_of(inlay_handle handle);

class ServerObject final : public Object {
 public:
  explicit ServerObject(Options options) : server(std::move(options)) {}

  std::optional<Outcome> invoke(const Request& request) override;

  Server server;
};

}  // namespace inlay::c
