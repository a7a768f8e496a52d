#pragma once

#include <memory>
#include <mutex>

namespace inlay::detail {

class Renewer;

// Gives the clients of one server the same Renewer, which the last of them destroys. Any thread may
// use it.
class SharedRenewer {
 public:
  std::shared_ptr<Renewer> get();

 private:
  std::mutex mutex_;
  std::weak_ptr<Renewer> renewer_;
};

}  // namespace inlay::detail
