#pragma once

#include <memory>

#include "bindings/c/object.hpp"
#include "client/pipe.hpp"
#include "inlay/server.hpp"
#include "platform/home_process.hpp"

namespace inlay::c {

// What a package puts in place of the socket of its language's Redis client.
class PipeObject final : public Object {
 public:
  explicit PipeObject(const Server& server) : pipe_(detail::open_pipe(server)) {}
  ~PipeObject() override;

  std::optional<Outcome> invoke(const Request& request) override;

 private:
  Pending<Value> wait(std::chrono::milliseconds timeout);

  detail::HomeProcess home_;
  std::unique_ptr<detail::Pipe> pipe_;
};

}  // namespace inlay::c
