#include "server/features/persistence/offsite_copies.hpp"

#include <chrono>
#include <utility>

#include "server/core/event_loop.hpp"
#include "server/core/info_report.hpp"
#include "server/features/persistence/failure_log.hpp"

namespace inlay::detail {
namespace {

constexpr std::chrono::minutes kOffsiteRetryDelay{1};
constexpr std::string_view kFailed = "The off-site copy of a backup failed, and is tried again";

}  // namespace

void OffsiteCopies::load_pending(const BackupFolder& folder) noexcept {
  if (!is_enabled()) return;
  try {
    folder_.emplace(folder);
    pending_ = folder.pending();
  } catch (const std::exception& error) {
    log_failure(engine_, kFailed, error);
  }
}

void OffsiteCopies::invalidate(const std::string& daily) {
  std::erase(pending_, daily);
  if (copying_ == daily) copying_.clear();
}

void OffsiteCopies::tick() noexcept {
  if (task_ && task_->finished()) finish() ? backoff_.clear() : backoff_.record_failure(engine_);
  if (task_ || pending_.empty() || backoff_.delays_retry(engine_, kOffsiteRetryDelay)) return;
  try {
    start();
  } catch (const std::exception& error) {
    log_failure(engine_, kFailed, error);
    backoff_.record_failure(engine_);
    backoff_.schedule_retry(engine_, kOffsiteRetryDelay);
  }
}

void OffsiteCopies::close() noexcept {
  if (task_) finish();
  try {
    while (!pending_.empty()) {
      start();
      if (!finish()) return;
    }
  } catch (const std::exception& error) {
    log_failure(engine_, kFailed, error);
  }
}

void OffsiteCopies::info(InfoReport& report) const {
  if (!is_enabled()) return;
  report.add("backup_offsite_pending", pending_.size());
  report.add("backup_offsite_status", backoff_ ? "err" : "ok");
}

void OffsiteCopies::start() {
  copying_ = pending_.front();
  task_ = std::make_unique<BackgroundTask>(
      [this, path = copying_] { engine_.services().on_daily_backup(path); },
      [this] { engine_.loop().wake(); });
}

// Waits for the callback, and returns whether it succeeded.
bool OffsiteCopies::finish() noexcept {
  try {
    std::exchange(task_, nullptr)->check();
    if (!copying_.empty()) folder_->clear_pending(copying_);
    std::erase(pending_, copying_);
    return true;
  } catch (const std::exception& error) {
    log_failure(engine_, kFailed, error);
  } catch (...) {
    engine_.log(Verbosity::warning, kFailed);
  }
  return false;
}

}  // namespace inlay::detail
