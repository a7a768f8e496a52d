#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

#include "client/per_process.hpp"
#include "client/store/pool.hpp"

namespace inlay::detail {

// What the copies of a Store share. Any thread may use it.
class StoreState {
 public:
  // The part that a forked child makes anew.
  struct Process {
    std::shared_ptr<ConnectionPool> pool;
    std::shared_ptr<HeldLocks> locks;
  };

  explicit StoreState(std::function<std::shared_ptr<StoreBackend>()> open_backend)
      : open_backend_(std::move(open_backend)) {}

  Process& process() {
    return process_.get([this] { return open(); });
  }
  void close();

 private:
  std::unique_ptr<Process> open() const;

  std::function<std::shared_ptr<StoreBackend>()> open_backend_;
  std::atomic<bool> closed_ = false;
  PerProcess<Process> process_;
};

struct StoreAccess {
  static Store make(std::shared_ptr<StoreState> state) { return Store(std::move(state)); }
  static const std::shared_ptr<StoreState>& state(const Store& store) { return store.state_; }
};

}  // namespace inlay::detail
