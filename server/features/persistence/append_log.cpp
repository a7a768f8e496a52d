#include "server/features/persistence/append_log.hpp"

#include <algorithm>
#include <new>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

#include "server/core/event_loop.hpp"
#include "server/core/latency_timer.hpp"
#include "server/features/persistence/failure_log.hpp"
#include "server/features/persistence/loading.hpp"
#include "server/features/persistence/precedence.hpp"

namespace inlay::detail {

void AppendLog::resume() {
  open_folder();
  FileSystem& files = data_.files();
  // The previous process may have been killed before it synced these files and folders.
  make_durable_folder(files, folder_->path());
  files.sync_folder(folder_->path());
  if (folder_->manifest()->increments.empty()) {
    const Manifest::Part increment = folder_->begin_generation().increments.front();
    folder_->create(increment);
    folder_->list(increment);
  }

  const Manifest& manifest = *folder_->manifest();
  for (const Manifest::Part& part : manifest.parts()) {
    const bool is_last = part == manifest.increments.back();
    auto file = files.open(folder_->path_of(part),
                           is_last ? FileSystem::Mode::update : FileSystem::Mode::read);
    file->sync();
    const std::uint64_t size = file->size();
    if (part == manifest.base) base_size_ = size;
    if (is_last) {
      append_to(std::move(file), size);
    } else {
      earlier_size_ += size;
    }
  }
  state_ = State::on;

  try {
    if (const Precedence precedence(data_); !precedence.is_recorded()) precedence.cover_snapshot();
  } catch (const FileError& error) {
    // A full disk must not keep the server from serving reads. The next save records it.
    log_failure(engine_, "The snapshot is not recorded as older than the AOF", error);
  }
}

void AppendLog::turn_off() noexcept {
  close();
  failure_.clear();
}

void AppendLog::close() noexcept {
  sync();
  appender_.reset();
  folder_.reset();
  state_ = State::off;
  has_unwritten_ = has_gap_ = false;
  base_size_ = earlier_size_ = 0;
}

void AppendLog::record(DbIndex db, Args effect) noexcept {
  if (has_gap_) return;
  try {
    CommandBuffer& buffer = appender_->buffer();
    if (engine_.settings<PersistenceSettings>().aof_timestamp_enabled) {
      buffer.add_timestamp(to_unix_ms(engine_.clock().now()) / 1000);
    }
    buffer.add(static_cast<std::size_t>(db), effect);
    has_unwritten_ = true;
  } catch (const std::exception& error) {
    record_gap(error);
  }
}

void AppendLog::end_open_unit() noexcept {
  if (has_gap_ || !appender_->buffer().unit_is_open()) return;
  try {
    appender_->buffer().end_unit();
    has_unwritten_ = true;
  } catch (const std::exception& error) {
    record_gap(error);
  }
}

void AppendLog::write(bool skip_sync) noexcept {
  has_unwritten_ = false;
  if (!write_buffer() || skip_sync) return;
  try {
    const FsyncPolicy policy = engine_.settings<PersistenceSettings>().appendfsync;
    if (policy == FsyncPolicy::always) {
      const LatencyTimer timer(engine_, "aof-fsync-always");
      appender_->sync();
    }
    if (policy == FsyncPolicy::everysec) appender_->sync_in_background();
  } catch (const std::exception& error) {
    record_gap(error);
  }
}

bool AppendLog::sync() noexcept {
  write_buffer();
  try {
    if (appender_) appender_->sync();
  } catch (const std::exception& error) {
    record_gap(error);
  }
  return is_durable();
}

bool AppendLog::is_durable() const {
  return state_ == State::on && failure_.empty() && buffered() == 0 &&
         !appender_->buffer().unit_is_open() && appender_->synced();
}

void AppendLog::require_rewrite() noexcept {
  sync();
  appender_.reset();
  state_ = State::needs_base;
  has_unwritten_ = has_gap_ = false;
}

void AppendLog::check_files(bool is_rewriting) {
  if (!is_complete() || has_gap_) return;
  std::vector<std::string> paths;
  if (!is_rewriting) {
    paths.push_back(folder_->manifest_path());
    for (const auto& part : folder_->manifest()->parts()) paths.push_back(folder_->path_of(part));
  }
  const auto lost = std::ranges::find_if_not(
      paths, [this](const std::string& path) { return data_.files().exists(path); });
  if (lost == paths.end() && !data_.is_gone()) return;
  record_gap(FileError(std::errc::no_such_file_or_directory, "find",
                       lost == paths.end() ? data_.path() : *lost));
}

void AppendLog::cover(SnapshotJob::Target& snapshot) {
  const Precedence precedence(data_);
  snapshot.before_publish = [precedence, appender = appender_](File& file) {
    // Otherwise a power loss could leave the AOF older than the snapshot.
    appender->sync();
    precedence.cover_snapshot(&file);
  };
  snapshot.after_publish = [precedence] { precedence.cover_snapshot(); };
  write_buffer();
}

SnapshotJob::Target AppendLog::begin_rewrite() {
  if (state_ == State::off) open_folder();
  // If the next increment reached the disk before this one, a power loss would leave a gap.
  if (state_ == State::on && !sync()) throw std::runtime_error(failure_);

  Manifest next = folder_->begin_generation();
  const Manifest::Part increment = next.increments.front();
  if (state_ == State::off) {
    next.increments.clear();
  } else {
    try {
      auto file = folder_->create(increment);
      if (state_ == State::on) folder_->list(increment);
      append_to(std::move(file), 0);
    } catch (...) {
      folder_->discard(increment);
      throw;
    }
    if (needs_base()) unlisted_increment_ = increment;
  }
  SnapshotJob::Target target{.path = folder_->path_of(*next.base),
                             .after_publish = [this, next] { folder_->replace(next); }};
  if (!is_complete()) {
    target.before_publish = [precedence = Precedence(data_)](File&) {
      precedence.cover_snapshot();
    };
  }
  return target;
}

void AppendLog::finish_rewrite(std::uint64_t base_size) noexcept {
  unlisted_increment_.reset();
  if (state_ == State::off) return;
  base_size_ = earlier_size_ = base_size;
  state_ = State::on;
  if (buffered() == 0 && !has_gap_) record_success();
}

void AppendLog::abandon_rewrite() noexcept {
  if (!unlisted_increment_) return;
  appender_.reset();
  folder_->discard(*unlisted_increment_);
  unlisted_increment_.reset();
}

bool AppendLog::needs_auto_rewrite() const {
  const auto& config = engine_.settings<PersistenceSettings>();
  if (state_ != State::on || !failure_.empty() || config.auto_aof_rewrite_percentage == 0 ||
      std::cmp_less_equal(size(), config.auto_aof_rewrite_min_size)) {
    return false;
  }
  const std::uint64_t percent = size() * 100 / std::max<std::uint64_t>(base_size_, 1);
  return std::cmp_greater_equal(percent, 100 + config.auto_aof_rewrite_percentage);
}

void AppendLog::open_folder() {
  // Without `dir`, an embedded server loads nothing at its next start, and the working folder
  // belongs to the application.
  if (engine_.config().dir.empty()) throw std::runtime_error(std::string(kAofNeedsDir));
  data_.claim();
  AofFolder folder = data_.aof();
  read_aof_folder(folder);
  folder_.emplace(std::move(folder));
}

void AppendLog::append_to(std::unique_ptr<File> file, std::uint64_t size) {
  auto next = std::make_shared<Appender>(std::move(file), size, [this] { engine_.loop().wake(); });
  earlier_size_ = this->size();
  appender_ = std::move(next);
}

bool AppendLog::write_buffer() noexcept {
  if (!appender_ || has_gap_) return false;
  try {
    if (appender_->sync_has_failed()) appender_->sync();
  } catch (const std::exception& error) {
    record_gap(error);
    return false;
  }
  try {
    const LatencyTimer timer(engine_, "aof-write");
    appender_->write();
  } catch (const std::exception& error) {
    record_failure(error);
    return false;
  }
  if (state_ == State::on) record_success();
  return true;
}

void AppendLog::record_gap(const std::exception& error) noexcept {
  has_gap_ = has_unwritten_ = true;
  record_failure(error);
}

void AppendLog::record_failure(const std::exception& error) noexcept {
  if (failure_.empty()) log_failure(engine_, "Writes are refused until the AOF works again", error);
  // Short enough to need no allocation.
  failure_ = "Out of memory";
  try {
    if (const auto* system = dynamic_cast<const std::system_error*>(&error)) {
      failure_ = system->code().message();
    }
  } catch (const std::bad_alloc&) {
  }
}

void AppendLog::record_success() noexcept {
  if (failure_.empty()) return;
  failure_.clear();
  engine_.log(Verbosity::warning, "The AOF works again, and writes are accepted");
}

}  // namespace inlay::detail
