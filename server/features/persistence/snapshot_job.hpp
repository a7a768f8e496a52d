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
#include <thread>

#include "storage/files/file_system.hpp"
#include "storage/rdb/snapshot.hpp"

namespace inlay::detail {

// One snapshot on its way to a file. Its owner walks the keyspace in slices, under the command
// lock; a thread behind a bounded queue compresses, writes and publishes. That thread never takes
// the command lock, so it is safe to wait for. Destroying an unfinished job cancels it, and leaves
// either the old file or the whole new one.
class SnapshotJob {
 public:
  struct Target {
    std::string path;
    SnapshotEncoder::Options encoding;
    // These run on the thread: once the file is whole but has yet to take its name, and once it is
    // durable. If one throws, the job has failed.
    std::function<void(File&)> before_publish;
    std::function<void()> then;
  };

  // The thread calls `wake` when `step` has become worth calling again, or the job has finished.
  SnapshotJob(Keyspace& keyspace, const SnapshotExtras& extras, FileSystem& files, Target target,
              std::function<void()> wake);
  SnapshotJob(const SnapshotJob&) = delete;
  SnapshotJob& operator=(const SnapshotJob&) = delete;
  ~SnapshotJob();

  // Walks one slice, if the queue has room. Returns whether to call again without a wake-up.
  bool step();
  void run_to_end();

  bool finished() const;
  // Of a finished job: the size of its file. Throws what made it fail.
  std::uint64_t result() const;

  std::uint64_t keys_saved() const { return keys_saved_; }
  std::uint64_t keys_total() const { return keys_total_; }

 private:
  enum class Feed : std::uint8_t { open, complete, cancelled };

  void end_feed(Feed how);
  std::optional<SnapshotChunk> take_chunk();
  void write_file();
  void work() noexcept;

  FileSystem& files_;
  Target target_;
  std::function<void()> wake_;
  std::optional<Snapshot> snapshot_;
  std::uint64_t keys_saved_ = 0;
  std::uint64_t keys_total_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<SnapshotChunk> queue_;
  std::size_t queued_bytes_ = 0;
  bool stalled_ = false;  // The walk waits for room in the queue.
  Feed feed_ = Feed::open;
  bool finished_ = false;
  std::uint64_t size_ = 0;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace inlay::detail
