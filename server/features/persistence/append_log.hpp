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
// A failed write keeps its bytes and is tried again. A failed sync, or an effect that could not be
// recorded, may have left a gap, so the log is given up and needs a base, as when it is first
// turned on: a rewrite then starts an increment that no manifest lists until that base is durable.
// Used under the command lock.
class AppendLog {
 public:
  AppendLog(Engine& engine, DataFolder& data);
  ~AppendLog();

  // Goes on with the log that was just loaded.
  void resume();
  // Reads the AOF's folder, or throws and changes nothing. No rewrite is running.
  void open_folder();
  // The folder has been opened, and no rewrite is running.
  void turn_on() noexcept { state_ = State::needs_base; }
  // No rewrite is running.
  void turn_off() noexcept;
  // As `turn_off`, but a failure stays on record, for the replies that have yet to leave.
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
  // Hands the whole units to the system, and syncs by the policy, unless `skip_sync`. A failure
  // shows in `failure`.
  void write(bool skip_sync) noexcept;
  // Writes and syncs now. Returns `is_durable`.
  bool sync() noexcept;
  // Whether all that was recorded would survive a power loss.
  bool is_durable() const;
  bool awaits_sync() const { return appender_ && !appender_->synced(); }
  // Why writes cannot be logged; empty while they can.
  const std::string& failure() const { return failure_; }
  // Whether the failure was one that no retry mends. The owner then cancels any rewrite, whose
  // increment is among the casualties, and calls `give_up`.
  bool has_gap() const { return has_gap_; }
  void give_up() noexcept;

  // Whether the files on disk hold all that was acknowledged.
  bool is_whole() const { return state_ == State::on; }
  // Fails the log, as a failed sync does, if one of its files has been deleted. The manifest is not
  // looked at while `is_rewriting`.
  void check_files(bool is_rewriting);
  // For a whole log: has a snapshot of this moment be recorded as one that the log covers.
  void cover(SnapshotJob::Target& snapshot);

  // Cuts the log between two units, and says where the snapshot of this moment goes. It works
  // with the log off, too. Unless it throws, one of the next two follows, once the job is gone.
  SnapshotJob::Target begin_rewrite();
  void finish_rewrite(std::uint64_t base_size) noexcept;
  void abandon_rewrite() noexcept;
  // By `auto-aof-rewrite-percentage` and `auto-aof-rewrite-min-size`.
  bool has_outgrown_its_base() const;

  std::uint64_t size() const { return earlier_size_ + (appender_ ? appender_->size() : 0); }
  std::uint64_t base_size() const { return base_size_; }
  std::size_t buffered() const { return appender_ ? appender_->buffer().whole_units().size() : 0; }

 private:
  enum class State : std::uint8_t { off, needs_base, on };

  void append_to(std::unique_ptr<File> file, std::uint64_t size);
  void end_open_unit() noexcept;
  bool write_buffer() noexcept;
  void record_gap(const std::exception& error) noexcept;
  void note_failure(const std::exception& error) noexcept;
  void note_success() noexcept;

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
