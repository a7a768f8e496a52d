#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "server/features/persistence/background_task.hpp"
#include "storage/files/file_system.hpp"
#include "storage/rdb/snapshot.hpp"

namespace inlay::detail {

// Writes one snapshot to a file. Its owner walks the keyspace in slices, under the command
// lock; a thread behind a bounded queue compresses, writes and publishes. That thread never takes
// the command lock, so it is safe to wait for. Destroying an unfinished job cancels it, and leaves
// either the old file or the whole new one.
class SnapshotJob {
 public:
  struct Target {
    std::string path;
    SnapshotEncoder::Options encoding;
    // These run on the job's thread: before the finished file is renamed, and after the rename is
    // durable. If one throws, the job fails.
    std::function<void(File&)> before_publish;
    std::function<void()> after_publish;
  };

  // The thread calls `wake` when the queue has room again, or the job has finished.
  SnapshotJob(Keyspace& keyspace, const SnapshotExtras& extras, FileSystem& files, Target target,
              std::function<void()> wake);
  SnapshotJob(const SnapshotJob&) = delete;
  SnapshotJob& operator=(const SnapshotJob&) = delete;
  ~SnapshotJob();

  // Walks one slice, if the queue has room. Returns whether to call again without a wake-up.
  bool step();
  void run_to_end();

  bool finished() const;
  // Returns the size of a finished job's file, or throws what made the job fail.
  std::uint64_t result();

  std::uint64_t keys_saved() const { return keys_saved_; }
  std::uint64_t keys_total() const { return keys_total_; }

 private:
  enum class WalkState : std::uint8_t { open, complete, cancelled };

  void end_walk(WalkState how);
  std::optional<SnapshotChunk> take_chunk();
  void write_file();
  void report_finished() noexcept;

  FileSystem& files_;
  Target target_;
  std::function<void()> wake_;
  std::optional<Snapshot> snapshot_;
  std::uint64_t keys_saved_ = 0;
  std::uint64_t keys_total_;
  std::exception_ptr walk_failure_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<SnapshotChunk> queue_;
  std::size_t queued_bytes_ = 0;
  bool stalled_ = false;  // The walk waits for room in the queue.
  WalkState walk_state_ = WalkState::open;
  bool finished_ = false;
  std::uint64_t size_ = 0;
  BackgroundTask writer_;  // Last, so that its thread is joined before the rest is destroyed.
};

}  // namespace inlay::detail
