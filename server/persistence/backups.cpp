#include "server/persistence/backups.hpp"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "server/engine/host.hpp"
#include "server/persistence/failure_log.hpp"

namespace inlay::detail {
namespace {

using Kind = BackupFolder::Kind;

constexpr std::chrono::minutes kRetryDelay{1};

std::size_t how_many_to_keep(const Config& config, Kind kind) {
  return kind == Kind::hourly ? config.backup_keep_hourly : config.backup_keep_daily;
}

}  // namespace

void Backups::follow_config() {
  const std::string& dir = engine_.config().backup_dir;
  std::string path = dir.empty() ? "" : dir == "." ? data_.path() : data_.path_of(dir);
  if (path == path_) return;

  std::unique_ptr<FolderLock> lock;
  if (!path.empty()) {
    data_.claim();
    if (path != data_.path()) lock = claim_folder(data_.files(), path);
  }
  if (wait_for_copy()) conclude_copy();
  folder_.reset();
  if (!path.empty()) folder_.emplace(data_.files(), path);
  path_ = std::move(path);
  lock_ = std::move(lock);
  done_for_.reset();
  setback_.clear();
}

void Backups::tick() {
  if (copy_ && copy_->finished()) conclude_copy();
  if (delivery_ && delivery_->finished()) conclude_delivery();
  if (delivery_due_ && !delivery_ && !undelivered_.empty()) {
    delivery_due_ = false;
    delivering_ = std::exchange(undelivered_, "");
    delivery_ = std::make_unique<BackgroundTask>(
        [this] { engine_.services().on_daily_backup(delivering_); },
        [this] { engine_.host().wake(); });
  }
  if (!folder_) return;
  engine_.wake_at(PreciseTime(this_hour() + std::chrono::hours(1)));
}

bool Backups::wants_snapshot() {
  if (!folder_ || copy_) return false;
  const Hour hour = this_hour();
  if (done_for_ == hour || setback_.holds_back(engine_, kRetryDelay)) return false;
  try {
    if (is_missing(Kind::hourly, hour) || is_missing(Kind::daily, hour)) return true;
    done_for_ = hour;
  } catch (const std::exception& error) {
    note_failure(error);
  }
  return false;
}

void Backups::snapshot_saved() noexcept {
  try {
    if (wants_snapshot()) start_copy(this_hour());
  } catch (const std::exception& error) {
    note_failure(error);
  }
}

bool Backups::wait_for_copy() {
  if (copy_) copy_->wait();
  return copy_ != nullptr;
}

void Backups::stop() noexcept {
  copy_.reset();
  lock_.reset();
}

std::string Backups::info() const {
  if (!folder_) return {};
  return fmt::format("backup_in_progress:{:d}\r\nbackup_last_time:{}\r\nbackup_last_status:{}\r\n",
                     copy_ || delivery_, last_backup_ ? to_unix_ms(*last_backup_) / 1000 : -1,
                     setback_ ? "err" : "ok");
}

Hour Backups::this_hour() const {
  return std::chrono::floor<std::chrono::hours>(engine_.clock().now());
}

bool Backups::is_missing(Kind kind, Hour hour) const {
  return how_many_to_keep(engine_.config(), kind) > 0 && !folder_->has(kind, hour);
}

void Backups::start_copy(Hour hour) {
  const auto keep_if_missing = [&](Kind kind) {
    return is_missing(kind, hour) ? how_many_to_keep(engine_.config(), kind) : 0;
  };
  // An open file stays the same snapshot, though a later save takes its name.
  const std::shared_ptr<File> snapshot =
      data_.files().open(data_.snapshot_path(), FileSystem::Mode::read);
  copy_for_ = hour;
  copy_ = std::make_unique<BackgroundTask>(
      [this, hour, snapshot, hourly = keep_if_missing(Kind::hourly),
       daily = keep_if_missing(Kind::daily)] {
        if (hourly > 0) {
          folder_->add(Kind::hourly, hour, *snapshot);
          folder_->prune(Kind::hourly, hour, hourly);
        }
        if (daily > 0) {
          folder_->add(Kind::daily, hour, *snapshot);
          new_daily_ = folder_->path_for(Kind::daily, hour);
          folder_->prune(Kind::daily, hour, daily);
        }
      },
      [this] { engine_.host().wake(); });
}

void Backups::conclude_copy() {
  try {
    std::exchange(copy_, nullptr)->check();
    done_for_ = copy_for_;
    last_backup_ = engine_.clock().now();
    setback_.clear();
    engine_.log(Verbosity::notice, "Backup saved in " + path_);
  } catch (const std::exception& error) {
    note_failure(error);
  }
  if (!new_daily_.empty() && engine_.services().on_daily_backup) undelivered_ = new_daily_;
  new_daily_.clear();
  delivery_due_ = !undelivered_.empty();
}

void Backups::conclude_delivery() {
  constexpr std::string_view kFailed =
      "The daily backup's callback failed, and is tried again later";
  try {
    return std::exchange(delivery_, nullptr)->check();
  } catch (const std::exception& error) {
    log_failure(engine_, kFailed, error);
  } catch (...) {
    engine_.log(Verbosity::warning, kFailed);
  }
  if (undelivered_.empty()) undelivered_ = delivering_;
}

void Backups::note_failure(const std::exception& error) noexcept {
  setback_.note(engine_);
  setback_.wake_after(engine_, kRetryDelay);
  log_failure(engine_, "The backup failed", error);
}

}  // namespace inlay::detail
