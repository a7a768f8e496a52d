#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "client/store/backend.hpp"

namespace inlay::detail {

[[noreturn]] void throw_store_closed();

// A Store's connections in one process. It makes one whenever all are in use, so a call never waits
// for another. Taking an idle one costs one atomic exchange. Any thread may use it.
class ConnectionPool {
  struct Slot;

 public:
  // The sole use of one connection, for a scope. A connection whose call has thrown is not used
  // again.
  class Borrowed {
   public:
    explicit Borrowed(ConnectionPool& pool) : pool_(pool), slot_(pool.take()) {}
    Borrowed(const Borrowed&) = delete;
    Borrowed& operator=(const Borrowed&) = delete;
    ~Borrowed() { pool_.give_back(slot_, is_reusable_); }

    Transport& transport() const { return *slot_.transport; }
    void set_reusable(bool is_reusable) { is_reusable_ = is_reusable; }

    Reply call(Args args) {
      Reply reply = use([&] { return transport().call(args); });
      if (reply.is_error()) [[unlikely]] {
        note_error(reply);
      }
      return reply;
    }
    std::vector<Reply> pipeline(std::span<const Args> commands);
    std::optional<Reply> try_call(Args args, bool cancel);

   private:
    template <class Step>
    auto use(Step step) -> decltype(step()) {
      try {
        return step();
      } catch (...) {
        is_reusable_ = false;
        pool_.rethrow_failure();
      }
    }
    void note_error(const Reply& reply);

    ConnectionPool& pool_;
    Slot& slot_;
    bool is_reusable_ = true;
  };

  explicit ConnectionPool(std::shared_ptr<StoreBackend> backend) : backend_(std::move(backend)) {}
  ConnectionPool(const ConnectionPool&) = delete;
  ConnectionPool& operator=(const ConnectionPool&) = delete;

  // Throws ConnectionError after `close`.
  StoreBackend& backend() const;
  bool is_closed() const { return closed_.load(std::memory_order_relaxed); }
  // Ends the calls that are waiting, and closes the backend.
  void close();

 private:
  // Idle connections beyond this many are closed.
  static constexpr std::size_t kMaxIdle = 32;

  struct Slot {
    std::atomic<bool> is_taken = false;
    // Changed by the slot's taker, under the mutex.
    std::unique_ptr<Transport> transport;
    std::size_t index = 0;
    std::atomic<Slot*> next = nullptr;
  };

  static bool try_take(Slot& slot) {
    return !slot.is_taken.load(std::memory_order_relaxed) &&
           !slot.is_taken.exchange(true, std::memory_order_acquire);
  }

  Slot& take() {
    Slot* slot = &first_;
    while (slot != nullptr && !try_take(*slot)) slot = slot->next.load(std::memory_order_acquire);
    if (slot != nullptr && slot->transport && !is_closed()) [[likely]] {
      return *slot;
    }
    return connect(slot != nullptr ? *slot : add_slot());
  }

  void give_back(Slot& slot, bool is_reusable) noexcept {
    if (!is_reusable || is_closed()) [[unlikely]] {
      disconnect(slot);
    }
    slot.is_taken.store(false, std::memory_order_release);
    if (has_overflow_.load(std::memory_order_relaxed)) [[unlikely]] {
      disconnect_surplus();
    }
  }

  Slot& add_slot();
  Slot& connect(Slot& slot);
  void disconnect(Slot& slot) noexcept;
  void disconnect_idle() noexcept;
  [[gnu::noinline]] void disconnect_surplus() noexcept;
  [[noreturn]] void rethrow_failure();

  std::shared_ptr<StoreBackend> backend_;
  std::atomic<bool> closed_ = false;
  // A slot past the first `kMaxIdle` may be connected. Changed under the mutex.
  std::atomic<bool> has_overflow_ = false;
  // The slots form a list that only grows, so it is read without the mutex.
  Slot first_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Slot>> others_;
};

}  // namespace inlay::detail
