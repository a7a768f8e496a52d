#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <unordered_set>
#include <utility>
#include <vector>

#include "client/recipes/lease.hpp"
#include "client/recipes/link.hpp"
#include "client/recipes/shared_renewer.hpp"

namespace inlay::detail {

struct Lease {
  std::string key;
  std::string token;
  std::chrono::milliseconds length{};
  // Its latest start by the server's clock, and a moment no later than that by this machine's.
  std::chrono::milliseconds server_start{};
  std::chrono::steady_clock::time_point real_start;
  // May be null or empty. It must outlive the Renewal.
  const std::function<void()>* on_lost = nullptr;
  decltype(&extend_lease) extend = extend_lease;
};

// For the leases of one user and database. Only the renewer's thread calls on it.
struct RenewalConnection {
  explicit RenewalConnection(std::unique_ptr<Transport> transport) : client(std::move(transport)) {}

  Client client;
  Link link{client};
  bool was_interrupted = false;
};

// One thread that keeps any number of leases on one server alive. It waits on that server, so that
// it follows the server's clock. Any thread may use it, through Renewal.
class Renewer {
 public:
  Renewer();
  ~Renewer();

 private:
  friend class Renewal;
  using Time = std::chrono::steady_clock::time_point;
  using Span = std::chrono::milliseconds;

  struct Entry : Lease {
    std::shared_ptr<RenewalConnection> connection;
    std::atomic<bool> lost = false;
    Time quiet_until;
    // Runs `on_lost`, which must not hold up the other leases.
    std::thread notifier;
  };
  using Entries = std::vector<std::shared_ptr<Entry>>;

  // A wait for `span` on the server's clock, which ends at `deadline` whatever that clock does.
  // Without a connection there is only the deadline.
  struct Wait {
    std::shared_ptr<RenewalConnection> connection;
    std::string key;
    Span span = kLongestSpan;
    Time deadline = Time::max();
  };
  class Round;
  class ActiveCall;

  void add(const std::shared_ptr<Entry>& entry);
  void remove(const std::shared_ptr<Entry>& entry) noexcept;
  void interrupt_call() noexcept;

  void run() noexcept;
  Entries await_entries();
  void wait(Wait next);
  void pause(Time end);
  void report_lost(const std::shared_ptr<Entry>& entry);

  std::mutex mutex_;
  std::condition_variable changed_;
  std::unordered_set<std::shared_ptr<Entry>> entries_;
  // Of the leases that were added since the last wait on the server began.
  Span shortest_new_ = kLongestSpan;
  // The connection that the thread is calling on, and the span if that call is a wait.
  Transport* active_ = nullptr;
  std::optional<Span> waiting_for_;
  bool interrupted_ = false;
  // The thread wakes by itself at this moment, if it is waiting on `changed_`.
  std::optional<Time> asleep_until_;
  bool stopping_ = false;
  std::thread thread_;
};

// Keeps one lease alive from its construction to its destruction, which waits for `on_lost`.
class Renewal {
 public:
  Renewal(std::shared_ptr<Renewer> renewer, std::shared_ptr<RenewalConnection> connection,
          Lease lease);
  Renewal(const Renewal&) = delete;
  Renewal& operator=(const Renewal&) = delete;
  ~Renewal() { renewer_->remove(entry_); }

  // Any thread may ask.
  bool has_lost() const { return entry_->lost; }

 private:
  std::shared_ptr<Renewer> renewer_;
  std::shared_ptr<Renewer::Entry> entry_;
};

}  // namespace inlay::detail
