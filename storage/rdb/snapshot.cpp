#include "storage/rdb/snapshot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <list>
#include <new>
#include <optional>
#include <unordered_map>
#include <utility>

#include "storage/keyspace/keyspace.hpp"
#include "storage/rdb/value_writer.hpp"

namespace inlay::detail {
namespace {

// One slice: under a millisecond even if every element misses the cache.
constexpr Allowance kSlice = {.elements = 4096, .output_size = 256 * 1024};
// How many entries are on their way to the cache while the first of them is written.
constexpr std::size_t kBatchSize = 64;
// A larger value that is deleted while unsaved is kept for later slices, not copied.
constexpr std::size_t kMostCopiedElements = 128;
constexpr std::size_t kMostCopiedBytes = 64 * 1024;

bool is_large(const Entry& entry) {
  if (entry.is_string()) return entry.string().size() > kMostCopiedBytes;
  // The size of a value that may be empty does not count all that it holds.
  return entry.type().may_be_empty || entry.collection().size() > kMostCopiedElements ||
         entry.collection().memory_usage() > kMostCopiedBytes;
}

RdbVersion lowest_version(const Keyspace& keyspace) {
  RdbVersion version = RdbVersion::plain;
  keyspace.for_each([&](DbIndex, const Database& database) {
    version = std::max(version, database.lowest_rdb_version());
  });
  return version;
}

// A database as it was at the start.
struct Source {
  std::shared_ptr<Database> database;  // Until the walk has passed it.
  DbIndex index;
  std::size_t keys;
  std::size_t deadlines;
  std::size_t unsaved;
  bool announced = false;
};

// A run of records, kept in chunks of a slice's size so that no buffer grows large.
class Output {
 public:
  RdbWriter& writer() { return writer_; }
  bool empty() const { return full_.empty() && writer_.size() == 0; }
  bool has_full_chunk() const { return !full_.empty(); }

  void begin_record(Source& source, std::string_view key, Deadline deadline, RdbLayout layout) {
    if (selected_ != &source) select(source);
    if (deadline) {
      writer_.tag(RdbTag::deadline_ms);
      writer_.time(*deadline);
    }
    writer_.tag(layout.tag);
    writer_.string(key);
  }

  // Writes all that is left of the value.
  void complete(ValueWriter& value) {
    for (bool complete = false; !complete;) {
      Allowance allowance{.output_size = kSlice.output_size};
      complete = value.write(writer_, allowance);
      if (allowance.is_spent(writer_)) end_chunk();
    }
  }

  void append(Output& other) {
    if (other.empty()) return;
    end_chunk();
    full_.splice(full_.end(), other.full_);
    std::swap(writer_, other.writer_);
    selected_ = std::exchange(other.selected_, nullptr);
  }

  SnapshotChunk take() {
    if (full_.empty()) return writer_.take();
    SnapshotChunk chunk = std::move(full_.front());
    full_.pop_front();
    return chunk;
  }

  void end_chunk() { full_.push_back(writer_.take()); }

 private:
  void select(Source& source) {
    selected_ = &source;
    writer_.tag(RdbTag::select);
    writer_.length(to_number(source.index));
    if (std::exchange(source.announced, true)) return;
    writer_.tag(RdbTag::table_sizes);
    writer_.length(source.keys);
    writer_.length(source.deadlines);
  }

  std::list<SnapshotChunk> full_;
  RdbWriter writer_;
  const Source* selected_ = nullptr;
};

// The memory of a value whose key is gone.
struct KeptValue {
  Owned<> collection;
  OwnedBlock string;
};

// An unsaved key that was deleted, and left its value to the snapshot.
struct RemovedValue {
  Source* source;
  std::string key;
  Deadline deadline;
  ValueWriter value;
  KeptValue kept;
};

// The value whose record ends the output so far, unfinished. It is either still in its entry, which
// stays unsaved so that a change to it comes through the hook, or ours.
struct OpenValue {
  ValueWriter value;
  Source* source = nullptr;
  Entry* entry = nullptr;
  KeptValue kept;
};

}  // namespace

class Snapshot::Walk final : public SnapshotHook {
 public:
  Walk(Keyspace& keyspace, const SnapshotExtras& extras)
      : keyspace_(keyspace), target_(extras.target) {
    write_preamble(extras);
    keyspace.for_each([&](DbIndex index, const Database& database) {
      if (database.size() == 0) return;
      source_of_[&database] = &sources_.emplace_back(Source{.database = keyspace.share(index),
                                                            .index = index,
                                                            .keys = database.size(),
                                                            .deadlines = database.deadline_count(),
                                                            .unsaved = database.size()});
      total_ += database.size();
    });
    keyspace.begin_snapshot(*this);
  }
  Walk(const Walk&) = delete;
  Walk& operator=(const Walk&) = delete;

  ~Walk() override {
    keyspace_.end_snapshot(!failed_ && saved_ == total_);
    if (open_) discard(open_->kept);
    for (RemovedValue& removed : removed_values_) discard(removed.kept);
  }

  SnapshotChunk next() {
    // Until the slice is whole, its last record may not be.
    if (std::exchange(failed_, true)) throw std::bad_alloc();
    if (!output_.has_full_chunk()) work();
    failed_ = false;
    return output_.take();
  }

  bool done() const {
    return !failed_ && saved_ == total_ && !open_ && removed_values_.empty() && output_.empty();
  }
  std::uint64_t saved() const { return saved_; }
  std::uint64_t total() const { return total_; }

  [[gnu::noinline]] void before_change(const Database& database, Entry& entry) noexcept override {
    guarded([&] { save_now(*source_of_.at(&database), entry); });
  }

  [[gnu::noinline]] void before_removal(const Database& database, Entry& entry) noexcept override {
    if (!is_large(entry)) return before_change(database, entry);
    guarded([&] { take_over(*source_of_.at(&database), entry); });
  }

  bool is_slow_to_save(const Entry& entry) const noexcept override {
    if (failed_ || entry.epoch() == keyspace_.epoch()) return false;
    if (entry.is_string()) return entry.string().size() > kSlice.output_size;
    return std::cmp_greater(entry.collection().size(), kSlice.elements) ||
           entry.collection().memory_usage() > kSlice.output_size;
  }

  // If another value is open, that has to end first.
  void save_slice(const Database& database, Entry& entry) noexcept override {
    guarded([&] {
      if (!open_) {
        Source& source = *source_of_.at(&database);
        ValueWriter value(entry, target_);
        output_.begin_record(source, entry.key(), entry.deadline(), value.layout());
        open_ = OpenValue{.value = std::move(value), .source = &source, .entry = &entry};
      }
      Allowance allowance = kSlice;
      open_->value.write(output_.writer(), allowance) ? close() : output_.end_chunk();
    });
  }

 private:
  // The write that called the hook goes ahead whatever happens here.
  template <class Action>
  void guarded(Action&& action) noexcept {
    try {
      if (!failed_) action();
    } catch (const std::bad_alloc&) {
      failed_ = true;
    }
  }

  void write_preamble(const SnapshotExtras& extras) {
    RdbWriter& out = output_.writer();
    const RdbVersion version = std::min(lowest_version(keyspace_), target_.version);
    out.raw(fmt::format("{}{:04}", kRedisMagic, static_cast<unsigned>(version)));
    for (const auto& [name, value] : extras.aux) {
      out.tag(RdbTag::aux);
      out.string(name);
      out.string(value);
    }
    for (const std::string& source : extras.functions) {
      out.tag(RdbTag::function);
      out.string(source);
    }
  }

  void work() {
    Allowance allowance = kSlice;
    while (!allowance.is_spent(output_.writer()) && !output_.has_full_chunk()) {
      if (open_) {
        if (open_->value.write(output_.writer(), allowance)) close();
      } else if (!removed_values_.empty()) {
        start_removed_value();
      } else if (current_ == sources_.size()) {
        return;
      } else if (Source& source = sources_[current_]; source.unsaved > 0) {
        save_batch(source, allowance);
      } else {
        source.database.reset();
        ++current_;
        bucket_ = 0;
      }
    }
  }

  // Consecutive cursors name the buckets in the order of memory, round and round. A shrinking table
  // moves keys behind that walk, so it goes on until the count says that none is left.
  void save_batch(Source& source, Allowance& allowance) {
    const std::uint64_t first_bucket = bucket_;
    batch_.clear();
    for (std::size_t i = 0; i < kBatchSize && batch_.size() < kBatchSize; ++i) {
      --allowance.elements;
      source.database->table().scan(bucket_++, [&](Entry* entry) {
        prefetch_line(entry);
        prefetch_line(reinterpret_cast<const char*>(entry) + 47);  // The end of a small one.
        batch_.push_back(entry);
      });
    }
    for (const Entry* entry : batch_) entry->prefetch_value();
    for (Entry* entry : batch_) {
      if (entry->epoch() == keyspace_.epoch()) {
        --allowance.elements;
        continue;
      }
      ValueWriter value(*entry, target_);
      output_.begin_record(source, entry->key(), entry->deadline(), value.layout());
      if (value.write(output_.writer(), allowance)) {
        mark_saved(source, *entry);
      } else {
        open_ = OpenValue{.value = std::move(value), .source = &source, .entry = entry};
      }
      if (open_ || allowance.is_spent(output_.writer())) {
        bucket_ = first_bucket;
        return;
      }
    }
  }

  void mark_saved(Source& source, Entry& entry) {
    entry.set_epoch(keyspace_.epoch());
    --source.unsaved;
    ++saved_;
  }

  bool is_open(const Entry& entry) const { return open_ && open_->entry == &entry; }

  void save_now(Source& source, Entry& entry) {
    if (is_open(entry)) {
      output_.complete(open_->value);
      return close();
    }
    Output& output = open_ ? after_open_ : output_;
    ValueWriter value(entry, target_);
    output.begin_record(source, entry.key(), entry.deadline(), value.layout());
    output.complete(value);
    mark_saved(source, entry);
  }

  void take_over(Source& source, Entry& entry) {
    if (is_open(entry)) {
      open_->entry = nullptr;
      open_->kept = keep(entry);
    } else {
      removed_values_.push_back({.source = &source,
                                 .key = std::string(entry.key()),
                                 .deadline = entry.deadline(),
                                 .value = ValueWriter(entry, target_)});
      removed_values_.back().kept = keep(entry);
    }
    mark_saved(source, entry);
  }

  void start_removed_value() {
    RemovedValue& next = removed_values_.front();
    output_.begin_record(*next.source, next.key, next.deadline, next.value.layout());
    open_ = OpenValue{.value = std::move(next.value), .kept = std::move(next.kept)};
    removed_values_.pop_front();
  }

  void close() {
    if (open_->entry != nullptr) mark_saved(*open_->source, *open_->entry);
    discard(open_->kept);
    open_.reset();
    output_.append(after_open_);
  }

  KeptValue keep(Entry& entry) noexcept {
    if (entry.is_string()) return {.string = entry.take_long_string(keyspace_.heap())};
    return {.collection = entry.take_collection()};
  }

  void discard(KeptValue& kept) noexcept {
    if (kept.collection) keyspace_.discard(std::move(kept.collection));
  }

  Keyspace& keyspace_;
  RdbTarget target_;
  std::deque<Source> sources_;
  std::unordered_map<const Database*, Source*> source_of_;
  std::size_t current_ = 0;  // In `sources_`.
  std::uint64_t bucket_ = 0;
  std::vector<Entry*> batch_;

  Output output_;
  std::optional<OpenValue> open_;
  Output after_open_;  // A record is contiguous, so those saved in the middle of one wait here.
  std::deque<RemovedValue> removed_values_;

  std::uint64_t total_ = 0;
  std::uint64_t saved_ = 0;
  bool failed_ = false;
};

Snapshot::Snapshot(Keyspace& keyspace, const SnapshotExtras& extras)
    : walk_(std::make_unique<Walk>(keyspace, extras)) {}

Snapshot::~Snapshot() = default;

SnapshotChunk Snapshot::next() { return walk_->next(); }
bool Snapshot::done() const { return walk_->done(); }
std::uint64_t Snapshot::keys_saved() const { return walk_->saved(); }
std::uint64_t Snapshot::keys_total() const { return walk_->total(); }

}  // namespace inlay::detail
