#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "server/core/engine.hpp"
#include "server/features/persistence/data_folder.hpp"
#include "server/features/persistence/snapshot_job.hpp"
#include "storage/aof/appender.hpp"
#include "storage/aof/folder.hpp"

namespace inlay::detail {

inline constexpr std::string_view kAofNeedsDir =
    "the AOF needs a `dir` to be kept in; `dir .` is the working folder";

// The AOF as the server uses it: effects go in, are written before their replies, and are synced as
// `appendfsync` says.
//
// A failed write keeps its bytes and is retried. A failed fsync, or an effect that could not be
// buffered, may leave a gap in the file. The AOF then needs a new base file, as it does when it is
// first turned on. That rewrite starts an increment which the manifest lists only once the base is
// durable.
//
class AppendLog {
 public:
  AppendLog(Engine& engine, DataFolder& data) : engine_(engine), data_(data) {}

  // Continues appending to the AOF that was just loaded.
  void resume();
  // Reads the AOF's folder, or throws and changes nothing. Call it while no rewrite is running.
  void open_folder();
  // Call it after `open_folder`, while no rewrite is running.
  void turn_on() noexcept { state_ = State::needs_base; }
  // Call it while no rewrite is running.
  void turn_off() noexcept;
  // Like `turn_off`, but keeps `failure`, so that unsent replies are not taken as committed.
  void close() noexcept;

  bool is_on() const { return state_ != State::off; }
  bool needs_base() const { return state_ == State::needs_base; }
  bool is_recording() const { return appender_ != nullptr; }

  [[gnu::noinline]] void record(DbIndex db, Args effect) noexcept;
  void end_unit() noexcept {
    if (appender_) end_open_unit();
  }
  // Whether `write` has anything to do.
  bool has_unwritten() const { return has_unwritten_ || !failure_.empty(); }
  // Writes the buffered complete commands and transactions, and syncs as `appendfsync` says unless
  // `skip_sync`. An error is reported through `failure`.
  void write(bool skip_sync) noexcept;
  // Writes and syncs now. Returns `is_durable`.
  bool sync() noexcept;
  // Whether all that was recorded would survive a power loss.
  bool is_durable() const;
  bool awaits_sync() const { return appender_ && !appender_->synced(); }
  // Why writes cannot be logged; empty while they can.
  const std::string& failure() const { return failure_; }
  // Whether the file may lack an effect, which no retry can fix. The caller must then cancel any
  // rewrite, whose increment has the same gap, and call `require_rewrite`.
  bool has_gap() const { return has_gap_; }
  void require_rewrite() noexcept;

  // Whether the files on disk hold all that was acknowledged.
  bool is_complete() const { return state_ == State::on; }
  // Records a gap if one of the AOF's files has been deleted. The manifest is not read while
  // `is_rewriting`.
  void check_files(bool is_rewriting);
  // Makes the snapshot job record that this AOF is at least as new as the snapshot. Requires
  // `is_complete`.
  void cover(SnapshotJob::Target& snapshot);

  // Starts a new increment, and returns where the new base file goes. It also works while the AOF
  // is off. Unless it throws, the caller must destroy the job and then call `finish_rewrite` or
  // `abandon_rewrite`.
  SnapshotJob::Target begin_rewrite();
  void finish_rewrite(std::uint64_t base_size) noexcept;
  void abandon_rewrite() noexcept;
  // By `auto-aof-rewrite-percentage` and `auto-aof-rewrite-min-size`.
  bool needs_auto_rewrite() const;

  std::uint64_t size() const { return earlier_size_ + (appender_ ? appender_->size() : 0); }
  std::uint64_t base_size() const { return base_size_; }
  std::size_t buffered() const { return appender_ ? appender_->buffer().whole_units().size() : 0; }

 private:
  enum class State : std::uint8_t { off, needs_base, on };

  void append_to(std::unique_ptr<File> file, std::uint64_t size);
  void end_open_unit() noexcept;
  bool write_buffer() noexcept;
  void record_gap(const std::exception& error) noexcept;
  void record_failure(const std::exception& error) noexcept;
  void record_success() noexcept;

  Engine& engine_;
  DataFolder& data_;
  State state_ = State::off;
  std::optional<AofFolder> folder_;     // During a rewrite, only the job's thread uses it.
  std::shared_ptr<Appender> appender_;  // A save's thread may sync it.
  std::optional<Manifest::Part> unlisted_increment_;
  bool has_unwritten_ = false;
  bool has_gap_ = false;
  std::string failure_;
  std::uint64_t base_size_ = 0;
  std::uint64_t earlier_size_ = 0;  // Of the files before the one that is appended to.
};

}  // namespace inlay::detail
