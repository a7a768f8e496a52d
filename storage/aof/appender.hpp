#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "storage/aof/command_buffer.hpp"
#include "storage/files/file_system.hpp"

namespace inlay::detail {

// The open end of an AOF: a buffer, the file that it is written to, and a thread that syncs the
// file, which starts when first needed and sleeps while nothing is written. Used under the command
// lock.
class Appender {
 public:
  // Appends to a file that is durable up to its `size`. The thread calls `on_failure` when a sync
  // fails; it must neither throw nor take the command lock.
  Appender(std::unique_ptr<File> file, std::uint64_t size, std::function<void()> on_failure);
  Appender(const Appender&) = delete;
  Appender& operator=(const Appender&) = delete;
  // Neither writes nor syncs.
  ~Appender();

  CommandBuffer& buffer() { return buffer_; }
  const CommandBuffer& buffer() const { return buffer_; }

  // Writes the buffer's whole units. When it throws FileError they stay, and the next call writes
  // them over whatever part of them got to the file.
  void write();
  // Returns once all that was written is durable. Once a sync has failed, here or on the thread,
  // every later one throws the same FileError: the system may have dropped the data, and would not
  // say so twice. Any thread may call it.
  void sync();
  // Has the thread begin a sync within a second, and no sooner than a second after its last.
  void sync_in_background();

  std::uint64_t size() const { return written_; }
  bool synced() const { return synced_ == written_; }
  bool sync_has_failed() const { return failed_; }

 private:
  void keep_syncing() noexcept;

  std::unique_ptr<File> file_;
  CommandBuffer buffer_;
  std::function<void()> on_failure_;
  std::atomic<std::uint64_t> written_;
  std::atomic<std::uint64_t> synced_;

  std::mutex sync_mutex_;  // Of two syncs at once, only one might hear of a failure.
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<bool> sync_wanted_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace inlay::detail
