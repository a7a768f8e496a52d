#include "server/features/persistence/snapshot_job.hpp"

#include <new>
#include <utility>

#include "storage/files/staged_file.hpp"

namespace inlay::detail {
namespace {

constexpr std::size_t kMaxQueuedBytes = 4 << 20;

}  // namespace

SnapshotJob::SnapshotJob(Keyspace& keyspace, const SnapshotExtras& extras, FileSystem& files,
                         Target target, std::function<void()> wake)
    : files_(files),
      target_(std::move(target)),
      wake_(std::move(wake)),
      snapshot_(std::in_place, keyspace, extras),
      keys_total_(snapshot_->keys_total()),
      writer_([this] { write_file(); }, [this] { report_finished(); }) {}

SnapshotJob::~SnapshotJob() { end_walk(WalkState::cancelled); }

bool SnapshotJob::step() {
  if (!snapshot_) return false;
  if (const std::lock_guard lock(mutex_); finished_ || stalled_) return false;
  try {
    SnapshotChunk chunk = snapshot_->next();
    keys_saved_ = snapshot_->keys_saved();
    const std::lock_guard lock(mutex_);
    queued_bytes_ += chunk.bytes.size();
    queue_.push_back(std::move(chunk));
    stalled_ = queued_bytes_ >= kMaxQueuedBytes;
  } catch (const std::bad_alloc&) {
    walk_failure_ = std::current_exception();
    end_walk(WalkState::cancelled);
    return false;
  }
  changed_.notify_all();
  if (snapshot_->done()) end_walk(WalkState::complete);
  return snapshot_.has_value();
}

void SnapshotJob::run_to_end() {
  for (;;) {
    if (step()) continue;
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return finished_ || (snapshot_ && !stalled_); });
    if (finished_) return;
  }
}

bool SnapshotJob::finished() const {
  const std::lock_guard lock(mutex_);
  return finished_;
}

std::uint64_t SnapshotJob::result() {
  writer_.check();
  if (walk_failure_) std::rethrow_exception(walk_failure_);
  return size_;
}

void SnapshotJob::end_walk(WalkState how) {
  snapshot_.reset();
  {
    const std::lock_guard lock(mutex_);
    walk_state_ = how;
  }
  changed_.notify_all();
}

std::optional<SnapshotChunk> SnapshotJob::take_chunk() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !queue_.empty() || walk_state_ != WalkState::open; });
  if (queue_.empty() || walk_state_ == WalkState::cancelled) return std::nullopt;
  SnapshotChunk chunk = std::move(queue_.front());
  queue_.pop_front();
  queued_bytes_ -= chunk.bytes.size();
  if (stalled_ && queued_bytes_ <= kMaxQueuedBytes / 2) {
    stalled_ = false;
    lock.unlock();
    changed_.notify_all();
    wake_();
  }
  return chunk;
}

void SnapshotJob::write_file() {
  StagedFile file(files_, target_.path);
  SnapshotEncoder encoder(target_.encoding);
  while (const auto chunk = take_chunk()) {
    if (const std::string_view bytes = encoder.encode(*chunk); !bytes.empty()) file.append(bytes);
  }
  if (const std::lock_guard lock(mutex_); walk_state_ == WalkState::cancelled) return;
  file.append(encoder.finish());
  if (target_.before_publish) target_.before_publish(file.file());
  file.publish();
  size_ = file.size();
  if (target_.after_publish) target_.after_publish();
}

void SnapshotJob::report_finished() noexcept {
  {
    const std::lock_guard lock(mutex_);
    finished_ = true;
  }
  changed_.notify_all();
  wake_();
}

}  // namespace inlay::detail
