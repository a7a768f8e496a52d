#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "storage/keyspace/database.hpp"
#include "storage/keyspace/heap.hpp"

namespace inlay::detail {

// The number that SELECT takes.
enum class DbIndex : std::uint32_t {};

constexpr std::int64_t to_number(DbIndex index) { return static_cast<std::int64_t>(index); }

// How a running snapshot gets an unsaved entry before it is lost. It may be called in the middle of
// a change, so it reads the entry alone, not the table. A failure fails the snapshot.
class SnapshotHook {
 public:
  virtual ~SnapshotHook() = default;
  virtual void before_change(const Database& database, Entry& entry) noexcept = 0;
  // The entry goes, so the hook may keep its value by `take_collection`.
  virtual void before_removal(const Database& database, Entry& entry) noexcept = 0;

  // Whether `before_change` would take longer than a slice. If so, calls of `save_slice` between
  // commands get there without a pause.
  virtual bool is_slow_to_save(const Entry& entry) const noexcept = 0;
  virtual void save_slice(const Database& database, Entry& entry) noexcept = 0;
};

// A server's numbered databases. A snapshot shares ownership of those that it walks, so swapping
// and flushing only move pointers. What is too large to free at once waits here for `reclaim`.
// The heap must outlive the keyspace, and the keyspace its snapshots. Used under the command lock.
class Keyspace {
 public:
  Keyspace(Heap& heap, std::size_t database_count);
  Keyspace(const Keyspace&) = delete;
  Keyspace& operator=(const Keyspace&) = delete;
  ~Keyspace();

  Heap& heap() const { return heap_; }
  std::size_t database_count() const { return databases_.size(); }
  Database& operator[](DbIndex index) const { return *share(index); }
  const std::shared_ptr<Database>& share(DbIndex index) const {
    return databases_[static_cast<std::size_t>(index)];
  }
  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::uint32_t i = 0; i < databases_.size(); ++i) visit(DbIndex{i}, *databases_[i]);
  }

  void swap(DbIndex a, DbIndex b);
  // Puts an empty database in the place of one, or of each; `reclaim` frees the old. It returns the
  // number of their keys, or throws and changes nothing.
  std::size_t flush(std::optional<DbIndex> only);

  // Frees a value, now or by `reclaim`.
  void discard(Owned<> collection) noexcept;
  // Keeps a string that a command may still be reading until the next `reclaim` or `discard` of
  // one.
  void discard(OwnedBlock string) noexcept;
  // How many elements erasing this entry frees at once.
  static std::size_t elements_freed_with(const Entry& entry);
  // Frees about `elements` keys or elements. False when there is nothing more to do for now.
  bool reclaim(std::size_t elements) noexcept;
  // After each change. While anything waits to be freed, it frees as many bytes as the heap has
  // grown by since the last call, so that writers cannot outrun `reclaim`.
  void keep_pace() noexcept {
    if (has_garbage_) [[unlikely]] {
      reclaim_growth();
    }
  }
  // Frees all that it can, and gives the heap's surplus back.
  void reclaim_all() noexcept;
  // How many values and databases wait to be freed, those that a snapshot holds aside.
  std::size_t pending_reclaims() const;
  // How many values and keys of flushed databases have been freed that way.
  std::uint64_t reclaimed() const { return reclaimed_; }
  void reset_reclaimed() { reclaimed_ = 0; }
  bool may_have_garbage() const { return has_garbage_; }

  // Makes every entry unsaved. Epochs are reused, so a snapshot that ends without having marked
  // every entry of the live databases says so, and the keyspace mends that before they wrap.
  void begin_snapshot(SnapshotHook& hook);
  void end_snapshot(bool marked_every_entry) noexcept;
  Epoch epoch() const { return epoch_; }
  SnapshotHook* snapshot_hook() const { return snapshot_hook_; }

  // No timer is due before this, though the one that set it may be gone.
  UnixTime earliest_timer() const { return earliest_timer_; }
  void note_timer(UnixTime due) {
    if (due < earliest_timer_) earliest_timer_ = due;
  }
  void recompute_earliest_timer();
  // About how many keys and elements have ever been given a deadline. It only rises.
  std::uint64_t deadlines_given() const { return deadlines_given_; }
  void count_deadlines(std::size_t count) { deadlines_given_ += count; }

 private:
  void note_garbage() noexcept;
  [[gnu::noinline]] void reclaim_growth() noexcept;

  Heap& heap_;
  bool has_garbage_ = false;
  std::size_t used_at_last_change_ = 0;  // Kept only while there is garbage.
  std::uint64_t deadlines_given_ = 0;
  std::uint64_t reclaimed_ = 0;
  OwnedBlock dead_string_;
  std::vector<Owned<>> dead_values_;
  std::vector<std::shared_ptr<Database>> dead_databases_;
  std::vector<std::shared_ptr<Database>> databases_;
  SnapshotHook* snapshot_hook_ = nullptr;
  Epoch epoch_{};
  unsigned unfinished_snapshots_ = 0;
  UnixTime earliest_timer_ = UnixTime::max();
};

}  // namespace inlay::detail
