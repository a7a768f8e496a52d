#include "storage/aof/appender.hpp"

#include <chrono>
#include <utility>

#include "platform/quiet_thread.hpp"

namespace inlay::detail {

Appender::Appender(std::unique_ptr<File> file, std::uint64_t size, std::function<void()> on_failure)
    : file_(std::move(file)), on_failure_(std::move(on_failure)), written_(size), synced_(size) {}

Appender::~Appender() {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_one();
  thread_.join();
}

void Appender::write() {
  const std::string_view bytes = buffer_.whole_units();
  if (bytes.empty()) return;
  file_->write(written_, bytes);
  written_ += bytes.size();
  buffer_.drop_whole_units();
}

void Appender::sync() {
  const std::lock_guard lock(sync_mutex_);
  if (failure_) std::rethrow_exception(failure_);
  const std::uint64_t target = written_;
  if (target == synced_) return;
  try {
    file_->sync();
  } catch (...) {
    failure_ = std::current_exception();
    failed_ = true;
    throw;
  }
  synced_ = target;
}

void Appender::sync_in_background() {
  // The thread clears the flag before it reads the size, so a set flag covers all written so far.
  if (sync_wanted_ || synced()) return;
  if (!thread_.joinable()) thread_ = start_quiet_thread([this] { keep_syncing(); });
  {
    const std::lock_guard lock(mutex_);
    sync_wanted_ = true;
  }
  changed_.notify_one();
}

void Appender::keep_syncing() noexcept {
  std::unique_lock lock(mutex_);
  for (;;) {
    changed_.wait(lock, [this] { return sync_wanted_ || stopping_; });
    if (stopping_) return;
    sync_wanted_ = false;
    const auto next = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    lock.unlock();
    try {
      sync();
    } catch (...) {
      return on_failure_();
    }
    lock.lock();
    changed_.wait_until(lock, next, [this] { return stopping_; });
  }
}

}  // namespace inlay::detail
