#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "platform/home_process.hpp"

namespace inlay::detail {

// A value that each process makes for itself. A forked child leaks its parent's, and takes no mutex
// that a thread of the parent may have held. Any thread may use it.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    const Cell* const cell = cell_.load(std::memory_order_acquire);
    if (cell->home.is_forked()) return;
    delete cell->value.load(std::memory_order_acquire);
    delete cell;
  }

  // `make` gives a unique_ptr<T>, and runs in one thread at a time. If it throws, the next call
  // tries again.
  template <class Make>
  T& get(Make make) {
    const Cell* const cell = cell_.load(std::memory_order_acquire);
    T* const value = cell->value.load(std::memory_order_acquire);
    if (value != nullptr && !cell->home.is_forked()) [[likely]] {
      return *value;
    }
    return make_once(make);
  }

  // Null if this process has made none. It waits for one that is being made.
  T* find() {
    Cell& cell = own_cell();
    const std::lock_guard lock(cell.making);
    return cell.value.load(std::memory_order_acquire);
  }

 private:
  struct Cell {
    HomeProcess home;
    std::atomic<T*> value = nullptr;
    std::mutex making;
  };

  Cell& own_cell() {
    Cell* cell = cell_.load(std::memory_order_acquire);
    if (!cell->home.is_forked()) return *cell;
    auto fresh = std::make_unique<Cell>();
    return cell_.compare_exchange_strong(cell, fresh.get()) ? *fresh.release() : *cell;
  }

  template <class Make>
  [[gnu::noinline]] T& make_once(Make& make) {
    Cell& cell = own_cell();
    const std::lock_guard lock(cell.making);
    if (cell.value == nullptr) cell.value = make().release();
    return *cell.value;
  }

  std::atomic<Cell*> cell_ = new Cell;
};

}  // namespace inlay::detail
