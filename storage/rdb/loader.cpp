#include "storage/rdb/loader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "storage/keyspace/keyspace.hpp"
#include "storage/rdb/reader.hpp"
#include "storage/rdb/value_reader.hpp"

namespace inlay::detail {
namespace {

// A table is reserved for no more keys than the input would hold at this size each.
constexpr std::uint64_t kBytesPerReservedKey = 8;
// A longer string goes straight to its key, which saves a copy.
constexpr std::size_t kLongestDelayedString = 1024;

struct Record {
  Database* database = nullptr;
  std::uint64_t offset = 0;
  std::string key;
  KeyHash hash{};
  Deadline deadline;
  std::string string;
  Owned<> collection;
};

// Inserts each key a few records late, when its bucket has had time to reach the cache.
class DelayedInserts {
 public:
  explicit DelayedInserts(std::uint32_t usage) : usage_(usage) {}

  // The record to fill, for `submit` or `insert`.
  Record& blank() { return ring_[submitted_ % ring_.size()]; }

  void submit(Record& record) {
    record.database->table().prefetch(record.hash);
    if (++submitted_ - inserted_ == ring_.size()) insert_oldest();
  }
  void flush() {
    while (inserted_ < submitted_) insert_oldest();
  }

  void insert(Record& record, std::string_view string) const {
    Slot slot = record.database->find(record.key, record.hash);
    if (slot.entry != nullptr) {
      throw RdbError(RdbError::Kind::damaged, record.offset, "a duplicate key");
    }
    if (record.collection) {
      record.database->put(slot, std::move(record.collection), record.deadline);
    } else {
      record.database->put(slot, string, record.deadline);
    }
    slot.entry->set_usage(usage_);
  }

 private:
  void insert_oldest() {
    Record& record = ring_[inserted_++ % ring_.size()];
    insert(record, record.string);
  }

  std::array<Record, 16> ring_;
  std::uint64_t submitted_ = 0;
  std::uint64_t inserted_ = 0;
  std::uint32_t usage_;
};

RdbVersion read_header(RdbReader& in) {
  const std::string_view header = in.raw(std::min<std::uint64_t>(kRdbHeaderSize, in.remaining()));
  const bool is_valkey = header.starts_with(kValkeyMagic);
  const char* end = header.data() + header.size();
  std::uint16_t number = 0;
  if (header.size() < kRdbHeaderSize || !starts_like_snapshot(header) ||
      std::from_chars(header.data() + (is_valkey ? kValkeyMagic : kRedisMagic).size(), end, number)
              .ptr != end ||
      number == 0) {
    throw RdbError(RdbError::Kind::damaged, 0, "no RDB header");
  }
  const RdbVersion version{number};
  if (!is_readable(version) || is_valkey != (version == RdbVersion::valkey_9)) {
    throw RdbError(RdbError::Kind::unsupported, 0, fmt::format("an unknown version ({})", header));
  }
  return version;
}

class Loader {
 public:
  // With no keyspace it only checks.
  Loader(const ByteSource& source, ValueTypes types, Keyspace* keyspace, const LoadOptions& options)
      : in_(source),
        version_(read_header(in_)),
        values_(in_, version_, types, options.limits),
        keyspace_(keyspace),
        now_(options.drop_expired_at),
        inserts_(options.usage),
        reservable_(source.size / kBytesPerReservedKey) {}

  LoadedSnapshot load() {
    select(0);
    for (RdbTag tag = in_.tag(); tag != RdbTag::end; tag = in_.tag()) read_record(tag);
    inserts_.flush();
    if (version_ >= RdbVersion::first_with_checksum) {
      const std::uint64_t computed = in_.checksum();
      const std::uint64_t stored = in_.word();
      if (stored != kNoChecksum && stored != computed) in_.damaged("a wrong checksum");
    }
    result_.bytes_consumed = in_.offset();
    return std::move(result_);
  }

 private:
  void read_record(RdbTag tag) {
    switch (tag) {
      case RdbTag::deadline_ms: return set_deadline(to_unix_ms(in_.time()));
      case RdbTag::deadline_seconds: return set_deadline(signed_little_endian(in_.raw(4)) * 1000);
      case RdbTag::select: return select(in_.length());
      case RdbTag::table_sizes: return reserve();
      case RdbTag::function: result_.functions.emplace_back(in_.string()); return;
      case RdbTag::aux: {
        std::string name(in_.string());
        result_.aux.emplace_back(std::move(name), in_.string());
        return;
      }
      // Hints for eviction and for a cluster's tables.
      case RdbTag::idle_time: in_.length(); return;
      case RdbTag::frequency: in_.byte(); return;
      case RdbTag::slot_sizes:
        for (int i = 0; i < 3; ++i) in_.length();
        return;
      case RdbTag::module_state: values_.refuse_module("the state");
      case RdbTag::function_prerelease: in_.unsupported("functions of a prerelease of Redis 7.0");
      case RdbTag::key_metadata:
        in_.unsupported(version_ == RdbVersion::valkey_9 ? "a cluster's unfinished slot import"
                                                         : "a module's metadata on a key");
      default: return read_key(tag);
    }
  }

  void set_deadline(std::int64_t ms) {
    deadline_ = ms == kRdbNone ? Deadline() : from_unix_ms(std::max<std::int64_t>(ms, 0));
  }

  void select(std::uint64_t number) {
    if (keyspace_ == nullptr) return;
    if (number >= keyspace_->database_count()) {
      in_.unsupported(
          fmt::format("database {} while `databases` is {}", number, keyspace_->database_count()));
    }
    database_ = &(*keyspace_)[static_cast<DbIndex>(number)];
  }

  void reserve() {
    const std::uint64_t keys = std::min(in_.length(), reservable_);
    in_.length();  // How many of them have deadlines.
    reservable_ -= keys;
    if (database_ != nullptr && keys > 0) database_->reserve(keys);
  }

  void read_key(RdbTag layout) {
    Record& record = inserts_.blank();
    record.offset = in_.offset() - 1;
    record.deadline = std::exchange(deadline_, std::nullopt);
    record.key = in_.string();
    if (!std::in_range<std::uint32_t>(record.key.size())) in_.unsupported("a key of 4 GiB");

    bool expired = now_ && record.deadline && *record.deadline < *now_;
    const bool wanted = database_ != nullptr && !expired;
    std::string_view string;
    if (layout == RdbTag::string) {
      string = in_.string();
    } else {
      auto collection = values_.read(layout, wanted ? &keyspace_->heap() : nullptr);
      // An empty collection is no key. Redis and Valkey pass over it too.
      if (!collection) return;
      record.collection = std::move(*collection);
      if (wanted && loses_every_element(record)) expired = true;
    }
    ++(expired ? result_.keys_expired : result_.keys_loaded);
    if (!wanted || expired) return;

    record.database = database_;
    record.hash = database_->table().hash(record.key);
    if (string.size() > kLongestDelayedString) return inserts_.insert(record, string);
    record.string = string;
    inserts_.submit(record);
  }

  // Drops the expired elements, and the collection if that is all of them.
  bool loses_every_element(Record& record) const {
    constexpr std::size_t kBatch = 1024;
    if (!now_ || !record.collection->next_deadline()) return false;
    while (!record.collection->remove_expired(*now_, kBatch).empty()) {
    }
    if (record.collection->size() == 0) record.collection.reset();
    return !record.collection;
  }

  RdbReader in_;
  RdbVersion version_;
  ValueReader values_;
  Keyspace* keyspace_;
  Database* database_ = nullptr;
  std::optional<UnixTime> now_;
  Deadline deadline_;  // Of the next key.
  DelayedInserts inserts_;
  std::uint64_t reservable_;
  LoadedSnapshot result_;
};

}  // namespace

ByteSource bytes_source(std::string_view bytes) {
  const auto read = [rest = bytes](std::span<char> buffer) mutable {
    const std::size_t size = rest.copy(buffer.data(), buffer.size());
    rest.remove_prefix(size);
    return size;
  };
  return {.read = read, .size = bytes.size()};
}

bool starts_like_snapshot(std::string_view start) {
  return start.starts_with(kRedisMagic) || start.starts_with(kValkeyMagic);
}

LoadedSnapshot load_snapshot(const ByteSource& source, ValueTypes types, Keyspace& keyspace,
                             const LoadOptions& options) {
  return Loader(source, types, &keyspace, options).load();
}

LoadedSnapshot verify_snapshot(const ByteSource& source, ValueTypes types) {
  return Loader(source, types, nullptr, {}).load();
}

}  // namespace inlay::detail
