#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "client/recipes/link.hpp"
#include "inlay/recipes/locks.hpp"

namespace inlay::detail {

// Keeps one lease alive from its construction to its destruction, on a thread and a connection of
// its own. It waits on the server, so that it follows the server's clock. `options` must outlive
// it.
class Renewer {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // `granted` is no later than the start of the lease.
  Renewer(const Link& model, std::string key, std::string token, const LockOptions& options,
          Time granted);
  ~Renewer();

  // Any thread may ask.
  bool has_lost() const { return lost_; }

 private:
  void run(Time granted) noexcept;
  void wait_for_next_renewal(Time granted);
  bool renew(Time& granted);
  bool pause(std::chrono::milliseconds span);

  std::string key_;
  std::string token_;
  const LockOptions& options_;
  Client client_;
  Link link_{client_};

  std::mutex mutex_;
  std::condition_variable stop_signal_;
  std::atomic<bool> stopping_ = false;
  std::atomic<bool> lost_ = false;
  std::thread thread_;
};

}  // namespace inlay::detail
