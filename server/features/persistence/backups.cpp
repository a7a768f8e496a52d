#include "server/features/persistence/backups.hpp"

#include <chrono>
#include <utility>

#include "server/core/event_loop.hpp"
#include "server/core/info_report.hpp"
#include "server/features/persistence/failure_log.hpp"

namespace inlay::detail {
namespace {

using Kind = BackupFolder::Kind;

constexpr std::chrono::minutes kRetryDelay{1};

}  // namespace

std::optional<Backups::Destination> Backups::claim_destination() {
  const std::string& dir = engine_.settings<PersistenceSettings>().backup_dir;
  Destination next{.path = dir.empty() ? "" : dir == "." ? data_.path() : data_.path_of(dir)};
  if (next.path == path_) return std::nullopt;
  if (next.path.empty()) return next;
  data_.claim();
  if (next.path != data_.path()) next.lock = claim_folder(data_.files(), next.path);
  next.folder.emplace(data_.files(), next.path);
  return next;
}

void Backups::move_to(Destination destination) noexcept {
  if (wait_for_copy()) finish_copy();
  folder_.reset();
  if (destination.folder) folder_.emplace(std::move(*destination.folder));
  path_ = std::move(destination.path);
  lock_ = std::move(destination.lock);
  done_for_.reset();
  backoff_.clear();
  if (folder_) offsite_.load_pending(*folder_);
}

void Backups::tick() noexcept {
  if (copy_ && copy_->finished()) finish_copy();
  offsite_.tick();
  if (folder_) engine_.wake_at(PreciseTime(this_hour() + std::chrono::hours(1)));
}

bool Backups::wants_snapshot() {
  if (!folder_ || copy_) return false;
  const Hour hour = this_hour();
  if (done_for_ == hour || backoff_.delays_retry(engine_, kRetryDelay)) return false;
  try {
    if (is_missing(Kind::hourly, hour) || is_missing(Kind::daily, hour)) return true;
    done_for_ = hour;
  } catch (const std::exception& error) {
    record_failure(error);
  }
  return false;
}

void Backups::snapshot_saved(bool is_empty) noexcept {
  try {
    if (wants_snapshot()) start_copy(this_hour(), is_empty);
  } catch (const std::exception& error) {
    record_failure(error);
  }
}

bool Backups::wait_for_copy() {
  if (copy_) copy_->wait();
  return copy_ != nullptr;
}

void Backups::prepare_to_stop() noexcept {
  stop();
  done_for_.reset();
  backoff_.clear();
  is_stopping_ = true;
}

void Backups::stop() noexcept {
  if (wait_for_copy()) finish_copy();
  is_stopping_ = false;
}

void Backups::info(InfoReport& report) const {
  if (!folder_) return;
  report.add("backup_in_progress", int{copy_ || offsite_.is_running()});
  report.add("backup_last_time", last_backup_ ? to_unix_ms(*last_backup_) / 1000 : -1);
  report.add("backup_last_status", backoff_ ? "err" : "ok");
  offsite_.info(report);
}

Hour Backups::this_hour() const {
  return std::chrono::floor<std::chrono::hours>(engine_.clock().now());
}

std::size_t Backups::how_many_to_keep(Kind kind) const {
  const auto& settings = engine_.settings<PersistenceSettings>();
  return kind == Kind::hourly ? settings.backup_keep_hourly : settings.backup_keep_daily;
}

bool Backups::is_missing(Kind kind, Hour hour) const {
  if (how_many_to_keep(kind) == 0) return false;
  // A first run that is short would otherwise leave only the backups of its empty start.
  const std::string& empty = kind == Kind::hourly ? empty_hourly_ : empty_daily_;
  if (is_stopping_ && engine_.dirty() > 0 && folder_->path_for(kind, hour) == empty) return true;
  return !folder_->has(kind, hour);
}

void Backups::start_copy(Hour hour, bool is_empty) {
  const std::size_t hourly = is_missing(Kind::hourly, hour) ? how_many_to_keep(Kind::hourly) : 0;
  const std::size_t daily = is_missing(Kind::daily, hour) ? how_many_to_keep(Kind::daily) : 0;
  const std::string daily_path = folder_->path_for(Kind::daily, hour);
  if (hourly > 0) empty_hourly_ = is_empty ? folder_->path_for(Kind::hourly, hour) : "";
  if (daily > 0) {
    empty_daily_ = is_empty ? daily_path : "";
    offsite_.invalidate(daily_path);
  }
  // The open file keeps this snapshot's contents, even if a later save replaces it by name.
  const std::shared_ptr<File> snapshot =
      data_.files().open(data_.snapshot_path(), FileSystem::Mode::read);
  copy_for_ = hour;
  copy_ = std::make_unique<BackgroundTask>(
      [this, hour, snapshot, hourly, daily, daily_path] {
        if (hourly > 0) {
          folder_->add(Kind::hourly, hour, *snapshot, engine_.types());
          folder_->prune(Kind::hourly, hour, hourly);
        }
        if (daily > 0) {
          if (offsite_.is_enabled()) folder_->mark_pending(daily_path);
          folder_->add(Kind::daily, hour, *snapshot, engine_.types());
          folder_->prune(Kind::daily, hour, daily);
        }
      },
      [this] { engine_.loop().wake(); });
}

void Backups::finish_copy() noexcept {
  try {
    std::exchange(copy_, nullptr)->check();
    done_for_ = copy_for_;
    last_backup_ = engine_.clock().now();
    backoff_.clear();
    engine_.log(Verbosity::notice, "Backup saved in " + path_);
  } catch (const std::exception& error) {
    record_failure(error);
  }
  offsite_.load_pending(*folder_);
}

void Backups::record_failure(const std::exception& error) noexcept {
  backoff_.record_failure(engine_);
  backoff_.schedule_retry(engine_, kRetryDelay);
  log_failure(engine_, "The backup failed", error);
}

}  // namespace inlay::detail
