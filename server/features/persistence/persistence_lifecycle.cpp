// How persistence starts, applies new settings, and stops.

#include <stdexcept>
#include <utility>

#include "server/features/persistence/failure_log.hpp"
#include "server/features/persistence/persistence.hpp"
#include "server/features/persistence/precedence.hpp"
#include "server/features/persistence/recovery.hpp"
#include "server/features/persistence/release_check.hpp"

namespace inlay::detail {

void Persistence::open() {
  if (settings().appendonly && engine_.config().dir.empty())
    throw std::runtime_error(std::string(kAofNeedsDir));
  if (settings().appendonly || !settings().save.empty()) data_.claim();
  if (auto destination = backups_.claim_destination()) backups_.move_to(std::move(*destination));
}

void Persistence::start() {
  const bool writes_files = data_.is_claimed();
  if (!writes_files)
    loaded_aof_ = engine_.config().dir.empty() ? "" : Precedence(data_).aof_state();
  if (writes_files || !engine_.config().dir.empty()) {
    const RecoveredData recovered = recover_data(engine_, scripting_, data_);
    check_data_fits_release(engine_, scripting_);
    loaded_ = recovered.counts;
    if (settings().appendonly && recovered.source == DataSource::aof_folder) {
      aof_.resume();
    } else if (settings().appendonly) {
      aof_.open_folder();
      aof_.turn_on();
      run_now(Job::rewrite);
      const std::string replaced = data_.single_aof_path();
      if (data_.files().exists(replaced)) set_aside(engine_, data_.files(), replaced);
    }
    if (recovered.source != DataSource::nothing) {
      const bool is_snapshot = recovered.source == DataSource::snapshot;
      engine_.log(Verbosity::notice,
                  "Data loaded from " +
                      (is_snapshot ? data_.snapshot_path() : "the AOF in " + data_.path()));
    }
  }
  rewrites_ = {};
  last_save_ = engine_.clock().now();
  dirty_at_save_ = dirty_at_check_ = engine_.dirty();
  serving_ = was_loaded_ = true;
  if (writes_files) {
    engine_.journals().add(*this);
    backups_.tick();
    check_jobs();
  }
}

void Persistence::apply_config() {
  const bool turns_aof_on = settings().appendonly && !aof_.is_on();
  if (data_.dir_has_changed() && (aof_.is_on() || running_)) {
    throw std::runtime_error("dir cannot change while the AOF is on or a snapshot is written");
  }

  // All that can fail comes first.
  DataFolder::Location before = data_.location();
  std::optional<Backups::Destination> destination;
  try {
    if (data_.dir_has_changed()) data_.switch_to_new_dir();
    if (!settings().save.empty() && !data_.is_claimed()) data_.claim();
    if (auto claimed = backups_.claim_destination()) destination.emplace(std::move(*claimed));
    if (turns_aof_on && !is_running(Job::rewrite)) aof_.open_folder();
  } catch (...) {
    data_.restore(std::move(before));
    throw;
  }

  if (data_.path() != before.path) loaded_aof_.emplace();
  if (destination) backups_.move_to(std::move(*destination));
  backups_.tick();
  if (settings().appendonly != aof_.is_on()) {
    if (is_running(Job::rewrite)) cancel();
    rewrites_.backoff.clear();
    turns_aof_on ? aof_.turn_on() : aof_.turn_off();
  }
  check_jobs_soon();
}

bool Persistence::try_shut_down(ShutdownFlags flags) noexcept {
  if (!serving_) return true;
  cancel();
  check_jobs_soon();
  check_files();
  aof_.sync();
  backups_.prepare_to_stop();
  const std::exception_ptr failure = save_for_shutdown(flags);
  backups_.stop();
  if (failure && !flags.force) return false;

  shutdown_failure_ = failure;
  serving_ = false;
  aof_.close();
  return true;
}

// Returns the first failure.
std::exception_ptr Persistence::save_for_shutdown(ShutdownFlags flags) noexcept {
  const auto attempt = [this](auto step) -> std::exception_ptr {
    try {
      step();
      return nullptr;
    } catch (const std::exception& error) {
      log_failure(engine_, "The data could not be saved for the shutdown", error);
      return std::current_exception();
    }
  };
  const bool saves = flags.save || (!flags.nosave && !settings().save.empty());

  // A snapshot must not contain the partial writes of an interrupted script.
  if (engine_.admission().is_busy() || scripting_.was_killed_after_write()) {
    const bool is_logged = aof_.is_complete() && aof_.failure().empty();
    if (flags.nosave || is_logged || !(saves || aof_.is_on())) return nullptr;
    return attempt([] { throw std::runtime_error("a script is only half done"); });
  }

  // Each is tried even if the other fails, since either may be the only copy.
  std::exception_ptr unlogged = attempt([this] { make_aof_durable(); });
  if (flags.nosave) return nullptr;
  if (!saves && !backups_.wants_snapshot()) return unlogged;
  std::exception_ptr unsaved = attempt([this] { run_now(Job::save); });
  return unlogged || !saves ? unlogged : unsaved;
}

// Returns once the AOF, if it is on, holds all of the data durably.
void Persistence::make_aof_durable() {
  if (!aof_.is_on() || aof_.is_durable()) return;
  aof_.require_rewrite();
  run_now(Job::rewrite);
}

void Persistence::prepare_to_stop() noexcept {
  // The AOF is closed before a busy script is killed, so its partial writes never reach the file.
  if (!engine_.admission().is_busy() || settings().appendonly) try_shut_down({.force = true});
}

void Persistence::stop() noexcept {
  if (serving_) return;
  backups_.release();
  data_.release();
}

std::exception_ptr Persistence::join() noexcept {
  // After a start that failed, there was no shutdown.
  running_.reset();
  stop();
  if (was_loaded_) backups_.close();
  return shutdown_failure_;
}

}  // namespace inlay::detail
