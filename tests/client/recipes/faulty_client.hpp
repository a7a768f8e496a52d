#pragma once

#include <memory>
#include <string>

#include "client/recipes/shared_renewer.hpp"
#include "inlay/client.hpp"

namespace inlay::test {

// What goes wrong between a client and a server of any back end. Each count is of the next scripts
// that the client sends. Its duplicates are not affected.
struct ClientFaults {
  // The script runs, and its reply is lost.
  int lost_replies = 0;
  // The script does not run, and `error` is the reply.
  int errors = 0;
  std::string error{};
  detail::SharedRenewer* shared_renewer = nullptr;
};

// A client like `model`. `faults` must outlive it.
Client faulty_client(Client& model, ClientFaults& faults);

}  // namespace inlay::test
